package web

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/offline/explain"
)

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
	return explain.Read(report).Tell(), nil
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
