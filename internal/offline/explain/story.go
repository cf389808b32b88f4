package explain

import (
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/offline/inspect"
)

// A Story is a report together with what its bytes say.
type Story struct {
	wholecall.Report // without its Wire

	WastedTokens int           `json:"wasted_tokens"`
	WastedTime   time.Duration `json:"wasted_ns"`
	SavedTokens  int           `json:"saved_tokens"` // by resuming

	Captured bool      `json:"captured"`
	Redacted bool      `json:"redacted,omitempty"`
	Received []Reading `json:"received,omitempty"` // one for each attempt
	Sent     *Reading  `json:"sent,omitempty"`

	marks []Mark // one for each fault
}

// A Reading is what one response body says.
type Reading struct {
	Bytes   int    `json:"bytes"`
	Clipped bool   `json:"clipped,omitempty"`
	Reason  string `json:"reason,omitempty"` // its finish reason or error message
	Text    string `json:"text,omitempty"`
	Calls   []Call `json:"calls,omitempty"`

	body   []byte
	result inspect.Result
}

// A Call is a tool call, with its arguments as they were on the wire.
type Call struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Read decodes the bytes of a turn, if they were kept.
func Read(r *wholecall.Report) Story {
	s := Story{Report: *r, Captured: r.Wire != nil}
	s.Wire = nil
	s.WastedTokens, s.WastedTime = r.Wasted()
	s.marks = make([]Mark, len(r.Faults))
	for _, a := range r.Attempts {
		s.SavedTokens += a.SavedTokens
	}
	if r.Wire == nil {
		return s
	}
	s.Redacted = r.Wire.Redacted
	for n, body := range r.Wire.Responses {
		// A body that cannot be decoded is shown as bytes, and the reason comes below.
		result, _ := inspect.Attempt(r, n)
		s.Received = append(s.Received, newReading(body, result))
		for i, f := range r.Faults {
			if f.Attempt == n+1 {
				s.marks[i] = Place(r, f, result)
			}
		}
	}
	result, err := inspect.Sent(r)
	if err != nil {
		s.Warnings = append([]string{err.Error()}, s.Warnings...)
	}
	s.Sent = new(newReading(r.Wire.Sent, result))
	return s
}

func newReading(body wholecall.Body, result inspect.Result) Reading {
	r := Reading{Bytes: len(body.Bytes), Clipped: body.Clipped, Reason: result.Reason, Text: result.Text, body: body.Bytes, result: result}
	for _, c := range result.Calls {
		r.Calls = append(r.Calls, Call{c.ID, c.Name, string(c.Raw)})
	}
	return r
}
