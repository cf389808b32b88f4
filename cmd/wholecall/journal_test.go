package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

func TestJournalCommands(t *testing.T) {
	runScripts(t, "journal", map[string]func(*testscript.TestScript, bool, []string){"record": recordTurn, "recordmany": recordManyTurns})
}

// recordTurn is 'record FILE ID [WORD...]'. It takes a turn through a real proxy. A word
// is the next attempt's fault, or "hostile" for text that would act on a terminal,
// or "forged" to change the bytes sent after the fact.
func recordTurn(ts *testscript.TestScript, _ bool, words []string) {
	model, content := "small-model", "one, two, three and some more"
	if slices.Contains(words, "hostile") {
		model, content = "m\x1b[2J\u202e", "\u009b2J\u202e and some more"
	}
	var faults []wholecalltest.Fault
	for _, word := range words[2:] {
		if fault := wholecalltest.Fault(word); fault.Explain() != "" {
			faults = append(faults, fault)
		}
	}
	upstream := (&wholecalltest.Upstream{Faults: wholecalltest.Sequence(faults...), Model: func(*wholecalltest.Request) wholecalltest.Turn {
		return wholecalltest.Turn{Text: "I am " + model, Calls: []wholecalltest.Call{{Name: "write", Args: `{"path":"a.txt","content":"` + content + `"}`}}}
	}}).Start()
	defer upstream.Close()
	base, err := url.Parse(upstream.URL)
	ts.Check(err)
	proxy, err := wholecall.NewProxy(wholecall.Route{Upstreams: []wholecall.Upstream{{URL: base, Name: "local"}}})
	ts.Check(err)
	reports := make(chan wholecall.Report, 1)
	proxy.Capture, proxy.Observer = wholecall.Capture{Faults: true}, wholecall.ObserverFunc(func(r *wholecall.Report) { reports <- *r })
	front := httptest.NewServer(proxy)
	defer front.Close()

	_, err = client.Request{Dialect: "chat", Stream: true, Model: model, Tools: []client.Tool{
		{Name: "write", Schema: []byte(`{"type":"object","required":["path"],"properties":{"path":{"type":"string"}}}`)},
	}}.Do(context.Background(), nil, front.URL)
	ts.Check(err)
	r := <-reports
	r.ID = words[1]
	if slices.Contains(words, "forged") {
		r.Wire.Sent.Bytes = bytes.ReplaceAll(r.Wire.Sent.Bytes, []byte("a.txt"), []byte("z.txt"))
	}
	storeTurns(ts, words[0], &r)
}

// recordManyTurns is 'recordmany FILE COUNT'.
func recordManyTurns(ts *testscript.TestScript, _ bool, words []string) {
	count, err := strconv.Atoi(words[1])
	ts.Check(err)
	var reports []*wholecall.Report
	for n := range count {
		reports = append(reports, &wholecall.Report{ID: fmt.Sprint("turn", n), Start: time.Now(), Outcome: wholecall.Clean})
	}
	storeTurns(ts, words[0], reports...)
}

// storeTurns leaves the journal open until the script ends, as a running proxy would.
func storeTurns(ts *testscript.TestScript, file string, reports ...*wholecall.Report) {
	j, err := journal.Open(context.Background(), ts.MkAbs(file), journal.Options{})
	ts.Check(err)
	ts.Defer(func() { ts.Check(j.Close()) })
	for _, r := range reports {
		j.Observe(r)
	}
	ts.Check(j.Flush(context.Background()))
}

func TestMomentFlag(t *testing.T) {
	for text, want := range map[string]time.Time{
		"2026-03-01":                time.Date(2026, 3, 1, 0, 0, 0, 0, time.Local),
		"2026-03-01 14:30":          time.Date(2026, 3, 1, 14, 30, 0, 0, time.Local),
		"2026-03-01t14:30:05.5z":    time.Date(2026, 3, 1, 14, 30, 5, 5e8, time.UTC),
		"2026-03-01T14:30:00+02:00": time.Date(2026, 3, 1, 12, 30, 0, 0, time.UTC),
	} {
		var got momentFlag
		if err := got.Set(text); err != nil || !got.Equal(want) {
			t.Errorf("%q is %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]time.Duration{"90m": 90 * time.Minute, "2d": 48 * time.Hour, "1d12h": 36 * time.Hour, "0.5d": 12 * time.Hour} {
		if got, ok := parseAge(text); !ok || got != want {
			t.Errorf("%q is %v", text, got)
		}
	}
	for text := range strings.SplitSeq(",d,-1h,-1d,nand,1e9d,yesterday,2026-13-01", ",") {
		if new(momentFlag).Set(text) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
