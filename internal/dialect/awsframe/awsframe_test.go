package awsframe

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"net/http"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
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
	sound := Append(nil, "chunk", []byte(`{"a":1}`))
	for bit := range 8 * len(sound) {
		frame := bytes.Clone(sound)
		frame[bit/8] ^= 1 << (bit % 8)
		var r Reader
		r.Read(sound) // so that the headers are known
		if _, _, failure := r.Read(frame[:Cut(frame)]); Cut(frame) == 0 || failure == nil || failure.Fault != core.UnreadableEvent {
			t.Errorf("bit %d: cut at %d, with failure %+v", bit, Cut(frame), failure)
		}
	}
}

func TestKnownHeadersAreNotDecodedAgain(t *testing.T) {
	var r Reader
	for _, name := range []string{"one", "two", "one"} {
		frame := Append(nil, name, []byte(`{"a":1}`))
		for _, want := range []string{name, "remembered"} {
			if got, payload, failure := r.Read(frame); got != want || string(payload) != `{"a":1}` || failure != nil {
				t.Errorf("%s is read as %s %s, with failure %+v; want %s", name, got, payload, failure, want)
			}
			r.name = "remembered" // which decoding would overwrite
		}
	}
}

func BenchmarkRead(b *testing.B) {
	var r Reader
	frame := Append(nil, "chunk", []byte(`{"a":1}`))
	b.ReportAllocs()
	for b.Loop() {
		r.Read(frame)
	}
}

func TestFramesThatAreNoEvents(t *testing.T) {
	for name, c := range map[string]struct {
		headers []byte
		fault   core.FaultKind
		class   core.Class
	}{
		"no message type": {headers(":event-type", "chunk"), core.UnreadableEvent, core.Cut},
		"no event type":   {headers(":message-type", "event"), core.UnreadableEvent, core.Cut},
		"throttling":      {headers(":message-type", "exception", ":exception-type", "throttlingException"), core.InBandError, core.Cut},
		"validation":      {headers(":message-type", "exception", ":exception-type", "validationException"), core.InBandError, core.Rejected},
		"unmodelled":      {headers(":message-type", "error", ":error-code", "AccessDeniedException"), core.InBandError, core.Rejected},
	} {
		_, _, failure := new(Reader).Read(seal(c.headers, []byte(`{"message":"no"}`)))
		if failure == nil || failure.Fault != c.fault || failure.Class != c.class {
			t.Errorf("%s: got %+v", name, failure)
		}
	}
}

func TestAProvidersExceptionIsSpelledAsEachPlaceNeeds(t *testing.T) {
	for given, want := range map[string]string{
		"accessDeniedException":                      "AccessDeniedException",
		"com.amazon.coral#AccessDeniedException":     "AccessDeniedException",
		"AccessDeniedException:http://example.test/": "AccessDeniedException",
		"no\r\nname": "ValidationException",
	} {
		f, h := core.Failure{Message: "no", Provider: rawjson.Object("__type", given)}, http.Header{}
		if ErrorBody(h, f); h.Get("X-Amzn-Errortype") != want {
			t.Errorf("%q: the header is %q, want %q", given, h.Get("X-Amzn-Errortype"), want)
		}
		if inStream := headers(":exception-type", string(want[0]|0x20)+want[1:]); !bytes.Contains(AppendFailure(nil, f), inStream) {
			t.Errorf("%q: the frame is %q", given, AppendFailure(nil, f))
		}
	}
}

func TestPaths(t *testing.T) {
	const path = "/base/model/arn%3Aaws%3Abedrock%3Aprofile%2Fm/converse"
	if model, action := SplitPath(path); model != "arn:aws:bedrock:profile/m" || action != "converse" {
		t.Errorf("got %q and %q", model, action)
	}
	if got := WithModel(path, "a/b"); got != "/base/model/a%2Fb/converse" {
		t.Errorf("got %q", got)
	}
}

// FuzzFrame seals its input, since a checksum would keep the fuzzer out of the headers.
func FuzzFrame(f *testing.F) {
	f.Add(headers(":message-type", "event", ":event-type", "chunk"), []byte(`{"bytes":"e30="}`))
	f.Add(headers(":message-type", "exception", ":exception-type", "validationException"), []byte(`{"message":"no"}`))
	f.Add(append(headers(":message-type", "error"), 1, 'n', 4, 0, 0, 0, 1), []byte{})
	f.Fuzz(func(t *testing.T, head, payload []byte) {
		var r Reader
		r.Read(payload[:Cut(payload)])

		frame := seal(head, payload)
		for n := range min(len(frame), 512) {
			if Cut(frame[:n]) != 0 {
				t.Fatalf("the first %d of %d bytes count as a frame", n, len(frame))
			}
		}
		if n := Cut(append(frame, payload...)); n != len(frame) {
			t.Fatalf("cut at %d, want %d", n, len(frame))
		}
		name, got, failure := r.Read(frame)
		if failure == nil && (name == "" || got != nil && !bytes.Equal(got, bytes.TrimSpace(payload))) {
			t.Fatalf("read event %q with payload %q", name, got)
		}
		if failure != nil {
			if _, _, again := r.Read(AppendFailure(nil, core.Failure{Message: "no", Provider: failure.Error})); again == nil || again.Reason != "no" {
				t.Fatalf("passed on, the failure reads as %+v", again)
			}
		}
	})
}
