package frame

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"testing"
)

// seal puts right lengths and checksums around any headers and payload.
func seal(headers, payload []byte) []byte {
	frame := binary.BigEndian.AppendUint32(nil, uint32(minFrame+len(headers)+len(payload)))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(headers)))
	frame = binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame))
	frame = append(append(frame, headers...), payload...)
	return binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame))
}

func headers(namesAndValues ...string) (out []byte) {
	for i := 0; i < len(namesAndValues); i += 2 {
		name, value := namesAndValues[i], namesAndValues[i+1]
		out = append(append(append(out, byte(len(name))), name...), 7, 0, byte(len(value)))
		out = append(out, value...)
	}
	return out
}

func TestNoFlippedBitGoesUnnoticed(t *testing.T) {
	sound := AppendAWS(nil, "chunk", []byte(`{"a":1}`))
	for bit := range 8 * len(sound) {
		raw := bytes.Clone(sound)
		raw[bit/8] ^= 1 << (bit % 8)
		var a AWS
		if _, err := a.Open(sound); err != nil { // so that the headers are known
			t.Fatal(err)
		}
		n := a.Split(raw)
		if _, err := a.Open(raw[:n]); n == 0 || err == nil {
			t.Errorf("bit %d: split at %d, with the error %v", bit, n, err)
		}
	}
}

func TestKnownHeadersAreNotDecodedAgain(t *testing.T) {
	var a AWS
	for _, name := range []string{"one", "two", "one"} {
		raw := AppendAWS(nil, name, []byte(`{"a":1}`))
		for _, want := range []string{name, "remembered"} {
			if f, err := a.Open(raw); f.Name != want || string(f.Data) != `{"a":1}` || err != nil {
				t.Errorf("%s is read as %s %s, with the error %v; want %s", name, f.Name, f.Data, err, want)
			}
			a.name = "remembered" // which decoding would overwrite
		}
	}
}

func TestAWSFramesThatAreNoEvents(t *testing.T) {
	for want, head := range map[string][]byte{
		"throttlingException": headers(":message-type", "exception", ":exception-type", "throttlingException"),
		"Denied":              headers(":message-type", "error", ":error-code", "Denied", ":error-message", "no"),
	} {
		if f, err := new(AWS).Open(seal(head, []byte(`{"message":"no"}`))); err != nil || f.Kind != Failure || f.Name != want || !f.Data.Get("message").Is("no") {
			t.Errorf("%s: got %+v, %v", want, f, err)
		}
	}
	for _, head := range [][]byte{headers(":event-type", "chunk"), headers(":message-type", "event")} {
		if _, err := new(AWS).Open(seal(head, []byte(`{}`))); err == nil {
			t.Errorf("%q is taken for an event", head)
		}
	}
}

func BenchmarkAWS(b *testing.B) {
	var a AWS
	raw := AppendAWS(nil, "chunk", []byte(`{"a":1}`))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := a.Open(raw); err != nil {
			b.Fatal(err)
		}
	}
}

// FuzzAWS seals its input, since a checksum would keep the fuzzer out of the headers.
func FuzzAWS(f *testing.F) {
	f.Add(headers(":message-type", "event", ":event-type", "chunk"), []byte(`{"bytes":"e30="}`))
	f.Add(headers(":message-type", "exception", ":exception-type", "validationException"), []byte(`{"message":"no"}`))
	f.Add(append(headers(":message-type", "error"), 1, 'n', 4, 0, 0, 0, 1), []byte{})
	f.Fuzz(func(t *testing.T, head, payload []byte) {
		var a AWS
		raw := seal(head, payload)
		for n := range min(len(raw), 512) {
			if a.Split(raw[:n]) != 0 {
				t.Fatalf("the first %d of %d bytes count as a frame", n, len(raw))
			}
		}
		if n := a.Split(append(raw, payload...)); n != len(raw) {
			t.Fatalf("split at %d, want %d", n, len(raw))
		}
		if got, err := a.Open(raw); err == nil && got.Kind == Object && (got.Name == "" || !bytes.Equal(got.Data, bytes.TrimSpace(payload))) {
			t.Fatalf("read the event %q with the payload %q", got.Name, got.Data)
		}
	})
}
