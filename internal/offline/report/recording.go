package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// format rises when a release could not play the recordings of the next.
const format = 1

// A Recording is the part of a report that the mock plays.
type Recording struct {
	Format  int    `json:"wholecall_report"`
	Dialect string `json:"dialect"`
	Model   string `json:"model"`
	Stream  bool   `json:"stream"`
	Verdict string `json:"verdict"`

	// Cured is set if the provider rejected the client's request until it was cured. That request is not recorded.
	Cured bool `json:"cured,omitempty"`

	Rules     Rules      `json:"rules"`
	Responses []Response `json:"responses"`
}

// Rules holds the tools and settings of a turn, and none of its bytes.
type Rules struct {
	wholecall.Wire

	// These hide the fields of the same names.
	Responses *struct{} `json:"responses,omitempty"`
	Sent      *struct{} `json:"sent,omitempty"`
}

// A Response is the answer to one attempt.
type Response struct {
	Status      int    `json:"status"` // 0 if none came
	ContentType string `json:"content_type,omitempty"`
	Cap         int    `json:"cap,omitempty"` // of its request
	Broken      bool   `json:"broken,omitempty"`
	Stalled     bool   `json:"stalled,omitempty"`
	EOFIsClean  bool   `json:"eof_is_clean,omitempty"`

	// The body is text or else binary.
	Text   []string `json:"text,omitempty"`
	Binary []byte   `json:"base64,omitempty"`
}

// Body returns the response's bytes.
func (r Response) Body() []byte { return append([]byte(strings.Join(r.Text, "")), r.Binary...) }

// Verdict sums a turn up in one line: its outcome, and the faults of its responses.
func Verdict(turn *wholecall.Report) string {
	var kinds []string
	for _, f := range turn.Faults {
		if f.Attempt > 0 && !slices.Contains(kinds, f.Kind) {
			kinds = append(kinds, f.Kind)
		}
	}
	if kinds == nil {
		return string(turn.Outcome)
	}
	return fmt.Sprintf("%s (%s)", turn.Outcome, strings.Join(kinds, ", "))
}

func newRecording(turn *wholecall.Report) Recording {
	rec := Recording{Format: format, Dialect: turn.Dialect, Model: turn.Model, Stream: turn.Stream, Verdict: Verdict(turn), Rules: Rules{Wire: *turn.Wire}}
	rec.Rules.Wire.Responses = nil
	for n, a := range turn.Attempts {
		body := turn.Wire.Responses[n]
		response := Response{
			Status: a.Status, ContentType: body.ContentType, Cap: a.Cap,
			Broken: body.Broken, Stalled: hasFault(turn, n, wholecall.FaultStall), EOFIsClean: body.EOFIsClean,
		}
		switch {
		case len(body.Bytes) == 0:
		case utf8.Valid(body.Bytes) && !frame.IsAWS(body.Bytes):
			response.Text = slices.DeleteFunc(strings.SplitAfter(string(body.Bytes), "\n\n"), func(s string) bool { return s == "" })
		default:
			response.Binary = body.Bytes
		}
		rec.Responses, rec.Cured = append(rec.Responses, response), rec.Cured || a.Change == "cure"
	}
	return rec
}

var recordingStart = regexp.MustCompile(`\{\s*"wholecall_report":`)

// Read finds the recording in a report, or in any text that it was pasted into.
func Read(file []byte) (*Recording, error) {
	starts := recordingStart.FindAllIndex(file, -1)
	if starts == nil {
		return nil, errors.New("it holds no recording; 'wholecall report ID' makes a file that does")
	}
	rec := new(Recording)
	// The last one counts, since the events that are quoted before it may hold any text.
	switch err := json.NewDecoder(bytes.NewReader(file[starts[len(starts)-1][0]:])).Decode(rec); {
	case err != nil:
		return nil, fmt.Errorf("its recording is damaged or cut short: %w", err)
	case rec.Format != format:
		return nil, fmt.Errorf("its recording has format %d, and this wholecall plays format %d", rec.Format, format)
	case len(rec.Responses) == 0:
		return nil, errors.New("its recording has no response")
	}
	for i, r := range rec.Responses {
		if r.Status != 0 && (r.Status < 200 || r.Status > 999) {
			return nil, fmt.Errorf("response %d of its recording has the status %d", i+1, r.Status)
		}
	}
	return rec, nil
}
