package audit_test

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/offline/audit"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

var policies = map[string]wholecall.Policy{
	"default":     {Attempts: 2},
	"hold turn":   {Attempts: 2, Hold: wholecall.HoldTurn, MaxTokensCeiling: 4000, Schema: wholecall.SchemaEnforce},
	"hold ends":   {Attempts: 2, Hold: wholecall.HoldEnds},
	"hold none":   {Hold: wholecall.HoldNone},
	"one attempt": {Attempts: 1, OnSpent: wholecall.SpentNote, Schema: wholecall.SchemaFlag},
	"repair":      {Attempts: 2, Leaks: wholecall.LeaksPromote, Tools: []wholecall.ToolRule{{Match: "*", Repair: wholecall.RepairLastResort}}},
}

// Every named fault, passing and lasting, in every dialect and under each policy, goes
// through the real proxy into a real journal, which must audit without a finding.
func TestHonestJournal(t *testing.T) {
	j, err := journal.Open(t.Context(), filepath.Join(t.TempDir(), "journal.db"), journal.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer j.Close()

	var stories sync.Map // by turn id
	var group sync.WaitGroup
	running := make(chan struct{}, 32) // most of a turn's time is a pause before a retry
	take := func(story string, policy wholecall.Policy, play func(*testing.T) *wholecall.Report) {
		running <- struct{}{}
		group.Go(func() {
			defer func() { <-running }()
			t.Run(story, func(t *testing.T) {
				r := play(t)
				stories.Store(r.ID, story)
				j.Observe(r)
				if gaps := audit.Turn(r).Gaps; len(gaps) > 0 && gaps[0] != audit.Previewed && policy.Hold != wholecall.HoldNone && !slices.Contains(r.FaultKinds(), "limit") {
					t.Errorf("gaps %v, with faults %v", gaps, r.FaultKinds())
				}
			})
		})
	}
	turns := 0
	for _, request := range append(forms(), variants...) {
		for _, fault := range append(wholecalltest.Faults(), wholecalltest.Healthy) {
			if fault != wholecalltest.Healthy && !slices.Contains(fault.Dialects(request.Stream), request.Dialect) {
				continue
			}
			for name, policy := range policies {
				if fault == wholecalltest.Stall {
					policy.Limits.Silence = 500 * time.Millisecond
				}
				schedules := map[string]wholecalltest.Schedule{"always": wholecalltest.Repeat(fault)}
				if name == "default" {
					schedules["once"] = wholecalltest.Sequence(fault)
				}
				for when, schedule := range schedules {
					turns++
					take(fmt.Sprintf("%s,%s,stream=%t,%s,%s,%s", request.Dialect, request.Variant, request.Stream, fault, when, name), policy,
						func(t *testing.T) *wholecall.Report { return play(t, faulty(schedule), policy, request) })
				}
			}
		}
	}
	group.Wait()

	if err := j.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	summary, err := audit.All(j.All(t.Context(), journal.Filter{}), func(int) {})
	if err != nil || summary.Turns != turns {
		t.Fatalf("audited %d of %d turns: %v", summary.Turns, turns, err)
	}
	for _, f := range summary.Findings {
		story, _ := stories.Load(f.Turn)
		t.Errorf("%s: %s: %s", story, f.Kind, f.Detail)
	}
	stats, err := j.Stats(t.Context(), time.Time{}, time.Time{})
	if err != nil || len(stats.Outcomes) != 7 {
		t.Errorf("the turns should have every outcome but abandoned: %v, %v", stats.Outcomes, err)
	}
	t.Logf("%d turns: %d verified, gaps %v", summary.Turns, summary.Verified, summary.Gaps)
}

func TestUnusualTurnsAreVerified(t *testing.T) {
	server := calling(firstCall).Start()
	defer server.Close()
	for _, request := range forms() {
		thinking := request
		thinking.Thinking = true
		reasoner := &wholecalltest.Upstream{Faults: wholecalltest.Sequence(wholecalltest.Truncated), Model: func(*wholecalltest.Request) wholecalltest.Turn {
			return wholecalltest.Turn{Reasoning: "Let me think.", Calls: []wholecalltest.Call{firstCall}}
		}}
		deny := wholecall.Policy{Tools: []wholecall.ToolRule{{Match: "write", Deny: true}}}
		unauthorized := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no such key", http.StatusUnauthorized) })
		standby := faulty(wholecalltest.Sequence(wholecalltest.SchemaViolation, wholecalltest.CutStream, wholecalltest.CutStream))
		earlier, err := request.Do(t.Context(), nil, server.URL)
		if err != nil {
			t.Fatal(err)
		}
		unanswered := request
		unanswered.Steps = []client.Step{{Reply: earlier, Say: "Go on."}}
		for name, r := range map[string]*wholecall.Report{
			"healed history":     play(t, calling(secondCall), wholecall.Policy{}, unanswered),
			"no calls":           play(t, calling(), wholecall.Policy{}, request),
			"no arguments":       play(t, calling(wholecalltest.Call{Name: "erase", Args: "{}"}), wholecall.Policy{}, request),
			"signed":             play(t, reasoner, wholecall.Policy{}, thinking),
			"denied":             play(t, calling(firstCall), deny, request),
			"HTTP error":         play(t, unauthorized, wholecall.Policy{}, request),
			"an earlier attempt": play(t, standby, wholecall.Policy{}, request),
		} {
			if got := audit.Turn(r); got.Findings != nil || got.Gaps != nil {
				t.Errorf("%s, stream=%t, %s: %+v", request.Dialect, request.Stream, name, got)
			}
		}
	}
}

func TestToolsInNamespaces(t *testing.T) {
	const open = `"tools":[{"type":"function","name":"open","parameters":{"type":"object"}}]`
	address, reports := startProxy(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"id":"resp_1","object":"response","status":"completed","output":[
			{"type":"function_call","id":"fc_1","call_id":"call_1","status":"completed","namespace":"mail","name":"open","arguments":"{\"n\":1}"}]}`)
	}), wholecall.Policy{})
	response, err := http.Post(address+"/v1/responses", "application/json", strings.NewReader(`{"model":"m","input":"Go.","tools":[
		{"type":"namespace","name":"mail",`+open+`},{"type":"namespace","name":"files",`+open+`}]}`))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	r := <-reports
	if got := audit.Turn(r); len(r.Calls) != 1 || got.Findings != nil {
		t.Fatalf("the honest turn delivers %v: %+v", r.Calls, got)
	}
	r.Wire.Sent.Bytes = []byte(strings.ReplaceAll(string(r.Wire.Sent.Bytes), `"mail"`, `"files"`))
	wantFinding(t, "another namespace", r, audit.WrongTool)
}

func TestGapsAreNamed(t *testing.T) {
	altered := func(change func(*wholecall.Report)) *wholecall.Report {
		r := play(t, calling(firstCall), wholecall.Policy{}, chat)
		change(r)
		return r
	}
	clip := func(b *wholecall.Body) { b.Bytes, b.Clipped = b.Bytes[:len(b.Bytes)/2], true }
	echo := calling(wholecalltest.Call{Name: "write", Args: `{"path":"key","content":"` + upstreamKey + `"}`})
	echo.Fragment = 4
	long := calling(wholecalltest.Call{Name: "write", Args: `{"path":"a","content":"` + strings.Repeat("x", 9000) + `"}`})

	for _, test := range []struct {
		want   audit.Gap
		report *wholecall.Report
	}{
		{audit.NotCaptured, altered(func(r *wholecall.Report) { r.Wire = nil })},
		{audit.UnknownDialect, altered(func(r *wholecall.Report) { r.Dialect = "future" })},
		{audit.Clipped, altered(func(r *wholecall.Report) { clip(&r.Wire.Sent) })},
		{audit.Clipped, altered(func(r *wholecall.Report) { clip(&r.Wire.Responses[0]) })},
		{audit.Redacted, play(t, echo, wholecall.Policy{}, chat)},
		{audit.CutShort, play(t, long, wholecall.Policy{Limits: wholecall.Limits{Held: 4096}}, chat)},
		{audit.NotHeld, play(t, faulty(wholecalltest.Repeat(wholecalltest.Truncated)), wholecall.Policy{Hold: wholecall.HoldNone}, chat)},
		{audit.ClientGone, hangUp(t)},
	} {
		if got := audit.Turn(test.report); len(got.Findings) > 0 || !slices.Equal(got.Gaps, []audit.Gap{test.want}) || test.want.Explain() == "" {
			t.Errorf("want only the gap %s, got %+v", test.want, got)
		}
	}
}

// hangUp returns the report of a turn whose client left while a call was held.
func hangUp(t *testing.T) *wholecall.Report {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	address, reports := startProxy(t, &wholecalltest.Upstream{Model: func(*wholecalltest.Request) wholecalltest.Turn {
		time.AfterFunc(50*time.Millisecond, cancel)
		return wholecalltest.Turn{Text: "Here it comes.", Calls: []wholecalltest.Call{firstCall}, Resume: make(chan struct{})}
	}}, wholecall.Policy{})
	if reply, err := chat.Do(ctx, nil, address); err == nil && reply.Finished {
		t.Fatal("the turn finished")
	}
	return <-reports
}
