package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/observe/journal"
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
}

// A reading is what one body says.
type reading struct {
	Bytes   int        `json:"bytes"`
	Clipped bool       `json:"clipped,omitempty"`
	Problem string     `json:"problem,omitempty"`
	Text    []part     `json:"text,omitempty"`
	Calls   []callView `json:"calls,omitempty"`
}

type callView struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Bytes     int    `json:"bytes"`
	Arguments []part `json:"arguments"`
}

func (s Sources) report(r *http.Request) (*wholecall.Report, error) {
	if s.Journal == nil {
		return nil, &refusal{http.StatusNotFound, "The journal is off, so past turns are not kept."}
	}
	report, err := s.Journal.Get(r.Context(), r.PathValue("id"))
	switch {
	case errors.Is(err, journal.ErrNotFound):
		return nil, &refusal{http.StatusNotFound, "The journal has no such turn. It may have expired, or not have ended yet."}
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
	d := detail{Turn: *report}
	d.Turn.Wire = nil
	d.WastedTokens, d.WastedTime = report.Wasted()
	if report.Wire == nil {
		return d, nil
	}
	for n, body := range report.Wire.Responses {
		result, err := inspect.Attempt(report, n)
		d.Responses = append(d.Responses, read(body, result, err))
	}
	result, err := inspect.Sent(report)
	d.Sent, d.Redacted = new(read(report.Wire.Sent, result, err)), report.Wire.Redacted
	return d, nil
}

func read(body wholecall.Body, result inspect.Result, err error) reading {
	out := reading{Bytes: len(body.Bytes), Clipped: body.Clipped}
	if err != nil {
		out.Problem = "This body cannot be decoded: " + err.Error() + "."
		return out
	}
	out.Text = clip([]byte(result.Text))
	for i, call := range result.Calls {
		out.Calls = append(out.Calls, callView{
			ID: call.ID, Name: call.Name, Bytes: len(call.Raw), Arguments: excerpt(call.Raw, damage(result, i)),
		})
	}
	return out
}

// damage finds what to highlight in the arguments of result.Calls[i].
func damage(result inspect.Result, i int) mark {
	call := result.Calls[i]
	// A stream that breaks off after a whole call has not cut that call.
	if result.Ending != "clean" && (call.FreeForm && i == len(result.Calls)-1 || !call.FreeForm && !json.Valid(call.Raw)) {
		return cutMark(call.Raw)
	}
	var mended mark
	for _, fault := range result.Faults {
		if fault.Call != i+1 {
			continue
		}
		switch m := place(fault, call.Raw); {
		case m.kind != "" && !fault.Mended:
			return m
		case mended.kind == "":
			mended = m
		}
	}
	return mended
}

// place returns the bytes of args that a fault points at, if it points at any.
func place(fault wholecall.Fault, args []byte) mark {
	if fault.Kind == string(core.Truncated) {
		return cutMark(args)
	}
	if m := valueMark(args, fault.Path); m.kind != "" {
		return m
	}
	if fault.Offset > 0 || fault.Kind == string(core.Malformed) {
		return mark{damagePart, fault.Offset, fault.Offset + 1}
	}
	return mark{}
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
