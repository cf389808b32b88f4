package web

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/offline/explain"
	"github.com/wholecall/wholecall/internal/offline/inspect"
)

// A detail is one turn with its bodies decoded.
type detail struct {
	Turn         wholecall.Report `json:"turn"` // without its Wire
	WastedTokens int              `json:"wasted_tokens"`
	WastedTime   time.Duration    `json:"wasted_ns"`
	Responses    []reading        `json:"responses,omitempty"`
	Sent         *reading         `json:"sent,omitempty"`
	Redacted     bool             `json:"redacted,omitempty"`

	SavedTokens int                `json:"saved_tokens"`
	Meaning     string             `json:"meaning"`
	Changes     []string           `json:"changes,omitempty"` // one for each attempt
	Origins     []wholecall.Origin `json:"origins,omitempty"` // one for each fault
}

// A reading is what one body says.
type reading struct {
	Bytes   int        `json:"bytes"`
	Clipped bool       `json:"clipped,omitempty"`
	Problem string     `json:"problem,omitempty"`
	Text    []part     `json:"text,omitempty"`
	Calls   []callView `json:"calls,omitempty"`

	EndFault string `json:"end_fault,omitempty"` // the label of a mark where the body stops
}

type callView struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Bytes     int    `json:"bytes"`
	Arguments []part `json:"arguments"`
	RawName   string `json:"raw_name"` // as it came

	// The labels of marks on the whole call, on its id and on its name.
	Fault     string `json:"fault,omitempty"`
	IDFault   string `json:"id_fault,omitempty"`
	NameFault string `json:"name_fault,omitempty"`
}

func (s Sources) report(r *http.Request) (*wholecall.Report, error) {
	if s.Journal == nil {
		return nil, &refusal{http.StatusNotFound, "The journal is off, so past turns are not kept."}
	}
	report, err := s.Journal.Get(r.Context(), r.PathValue("id"))
	switch {
	case errors.Is(err, journal.ErrNotFound):
		return nil, &refusal{http.StatusNotFound, "The journal has no such turn. Check the id; the turn may also have expired, or not have ended yet."}
	case errors.Is(err, journal.ErrAmbiguous):
		return nil, &refusal{http.StatusBadRequest, "More than one turn's id starts that way. Give more of it."}
	}
	return report, err
}

func (s Sources) detail(r *http.Request) (any, error) {
	report, err := s.report(r)
	if err != nil {
		return nil, err
	}
	d := detail{Turn: *report, SavedTokens: explain.SavedTokens(report), Meaning: explain.Meaning(report)}
	d.Turn.Wire = nil
	d.WastedTokens, d.WastedTime = report.Wasted()
	for _, attempt := range report.Attempts {
		d.Changes = append(d.Changes, explain.Change(attempt))
	}
	for _, fault := range report.Faults {
		d.Origins = append(d.Origins, journal.Origin(report, fault))
	}
	if report.Wire == nil {
		return d, nil
	}
	for n, body := range report.Wire.Responses {
		result, err := inspect.Attempt(report, n)
		faults := slices.DeleteFunc(slices.Clone(report.Faults), func(f wholecall.Fault) bool { return f.Attempt != n+1 })
		d.Responses = append(d.Responses, read(body, result, err, place(report, faults, result)))
	}
	result, err := inspect.Sent(report)
	inCalls := slices.DeleteFunc(result.Faults, func(f wholecall.Fault) bool { return f.Call == 0 }) // the rest is our own error
	d.Sent, d.Redacted = new(read(report.Wire.Sent, result, err, place(report, inCalls, result))), report.Wire.Redacted
	return d, nil
}

// A spot is an area of a response. call counts from 1, and is 0 outside the calls.
type spot struct {
	area explain.Area
	call int
}

// place sorts faults by where they are in a response.
func place(report *wholecall.Report, faults []wholecall.Fault, response inspect.Result) map[spot][]mark {
	marks := make(map[spot][]mark)
	for _, fault := range faults {
		m := explain.Place(report, fault, response)
		at := spot{m.Area, m.Call}
		marks[at] = append(marks[at], newMark(fault.Kind, m))
	}
	return marks
}

func read(body wholecall.Body, result inspect.Result, err error, marks map[spot][]mark) reading {
	out := reading{Bytes: len(body.Bytes), Clipped: body.Clipped}
	if err != nil {
		out.Problem = "This body cannot be decoded: " + err.Error() + "."
		return out
	}
	label := func(area explain.Area, call int) (label string) {
		for _, m := range marks[spot{area, call}] {
			label = addFault(label, m.fault)
		}
		return label
	}
	out.Text, out.EndFault = excerpt([]byte(result.Text), marks[spot{area: explain.InText}]), label(explain.AtEnd, 0)
	for i, call := range result.Calls {
		out.Calls = append(out.Calls, callView{
			ID: call.ID, Name: call.Name, RawName: call.RawName, Bytes: len(call.Raw), Arguments: excerpt(call.Raw, marks[spot{explain.InArguments, i + 1}]),
			Fault: label(explain.InCall, i+1), IDFault: label(explain.InID, i+1), NameFault: label(explain.InName, i+1),
		})
	}
	return out
}

// serveRaw sends a body as it was on the wire: as a download of plain text, whatever it claimed to be.
func (s Sources) serveRaw(w http.ResponseWriter, r *http.Request) {
	report, err := s.report(r)
	if err != nil {
		writeError(w, err)
		return
	}
	body, name, ok := findBody(report, r.PathValue("body"))
	if !ok {
		writeError(w, &refusal{http.StatusNotFound, "The journal has no such bytes for this turn."})
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Disposition", fmt.Sprintf("attachment; filename=%q", report.ID+"-"+name+".txt"))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
}

// findBody returns the body that which names: "sent", or an attempt counted from 1.
func findBody(report *wholecall.Report, which string) (body []byte, name string, ok bool) {
	if report.Wire == nil {
		return nil, "", false
	}
	if which == "sent" {
		return report.Wire.Sent.Bytes, which, true
	}
	n, err := strconv.Atoi(which)
	if err != nil || n < 1 || n > len(report.Wire.Responses) {
		return nil, "", false
	}
	return report.Wire.Responses[n-1].Bytes, "attempt-" + strconv.Itoa(n), true
}
