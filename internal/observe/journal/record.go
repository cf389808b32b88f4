package journal

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/wholecall/wholecall"
)

const (
	maxIDLength = 128

	// window bounds the memory of compression. Streams repeat themselves from one
	// event to the next, so a larger one gains little.
	window = 256 << 10

	// maxWireBytes bounds what a damaged record can unpack to.
	maxWireBytes = 1 << 30

	// rowOverhead stands for a row's header and index entries.
	rowOverhead = 256
)

// A record is a report in the form in which it is stored.
type record struct {
	id      string
	start   int64
	shares  []share
	labels  string
	summary string
	wire    []byte
}

// A summary is a report without its Wire, as JSON holds it.
type summary struct {
	*wholecall.Report
	Rules blameRules `json:"blame_rules"` // by which it was added to the totals
}

// rowSize estimates the bytes that a turn takes in the database.
func rowSize(labels, summary string, wireBytes int) int64 {
	return int64(rowOverhead + len(labels) + len(summary) + wireBytes)
}

// A packer makes records. The zero value is ready, and holds no memory until it meets a Wire.
type packer struct{ zstd *zstd.Encoder }

// pack leaves out a Wire that would take more than maxWire bytes.
func (p *packer) pack(r *wholecall.Report, maxWire int64) (record, error) {
	if r.ID == "" || len(r.ID) > maxIDLength || labelName(r.ID) != r.ID {
		return record{}, errors.New("the turn has no usable id")
	}
	rec := record{id: r.ID, start: nanos(r.Start), shares: sharesOf(r, currentRules)}
	rec.labels = labelText(rec.shares)
	if r.Wire != nil {
		wire, err := p.compress(r.Wire)
		if err != nil {
			return record{}, err
		}
		if int64(len(wire)) > maxWire {
			r = withoutWire(r, "they would take too much of the journal's size")
		} else {
			bare := *r
			bare.Wire, r, rec.wire = nil, &bare, wire
		}
	}
	text, err := json.Marshal(summary{r, currentRules})
	rec.summary = string(text)
	return rec, err
}

// compress uses gob, which keeps every byte of every field. JSON would rewrite schemas, and its base64 would
// hide repetition from zstd. Gob finds fields by name, even those that have since moved into an embedded struct.
func (p *packer) compress(w *wholecall.Wire) (_ []byte, err error) {
	if p.zstd == nil {
		p.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest),
			zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window), zstd.WithLowerEncoderMem(true))
		if err != nil {
			return nil, err
		}
	}
	var out bytes.Buffer
	p.zstd.Reset(&out)
	defer p.zstd.Reset(nil) // let go of out
	err = errors.Join(gob.NewEncoder(p.zstd).Encode(w), p.zstd.Close())
	return out.Bytes(), err
}

// withoutWire returns a copy of r that says why its bytes are missing.
func withoutWire(r *wholecall.Report, why string) *wholecall.Report {
	bare := *r
	bare.Wire = nil
	bare.Warnings = append(slices.Clip(r.Warnings), "the turn's bytes were not kept: "+why)
	return &bare
}

// A DamageError says that a turn is in the journal but cannot be read.
type DamageError struct {
	ID    string
	Cause error
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("the record of turn %s is damaged: %v", labelName(e.ID), e.Cause)
}

func unpackSummary(id string, text []byte) (summary, error) {
	s := summary{Report: new(wholecall.Report)}
	if err := json.Unmarshal(text, &s); err != nil {
		return summary{}, &DamageError{id, err}
	}
	if s.ID != id {
		return summary{}, &DamageError{id, errors.New("it holds another turn's report")}
	}
	return s, nil
}

// storedShares returns what a stored turn added to the totals. A damaged one gives nothing: that is for an audit to report.
func storedShares(id string, text []byte) []share {
	s, err := unpackSummary(id, text)
	if err != nil {
		return nil
	}
	return sharesOf(s.Report, s.Rules)
}

func unpackWire(id string, packed []byte) (*wholecall.Wire, error) {
	unzip, err := zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1),
		zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(32*window))
	if err != nil {
		return nil, &DamageError{id, err}
	}
	defer unzip.Close()
	w, plain := new(wholecall.Wire), io.LimitReader(unzip, maxWireBytes)
	if err := gob.NewDecoder(plain).Decode(w); err != nil {
		return nil, &DamageError{id, err}
	}
	// The checksum comes last.
	if _, err := io.Copy(io.Discard, plain); err != nil {
		return nil, &DamageError{id, err}
	}
	return w, nil
}

// endOfTime is later than every stored time, and leaves room to round up.
const endOfTime = math.MaxInt64 / 2

// nanos returns t as it is stored, within the years 1970 to 2116.
func nanos(t time.Time) int64 {
	return min(max(int64(t.Sub(time.Unix(0, 0))), 0), endOfTime-1)
}
