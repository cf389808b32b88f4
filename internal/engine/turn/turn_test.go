package turn_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/chat"
	"github.com/wholecall/wholecall/internal/e2e/replay"
	"github.com/wholecall/wholecall/internal/engine/plan"
	"github.com/wholecall/wholecall/internal/engine/turn"
	"github.com/wholecall/wholecall/policy"
)

// setup is a Chat request with one tool, find, whose arguments have a schema.
func setup(t *testing.T, schema string) turn.Setup {
	return replay.Setup(t, chat.Dialect{}, "/v1/chat/completions",
		`{"model":"m","stream":true,"messages":[],"tools":[{"type":"function","function":{"name":"find","parameters":`+schema+`}}]}`)
}

func chunk(delta, finish string) string {
	return `data: {"id":"c","choices":[{"index":0,"delta":` + delta + `,"finish_reason":` + finish + "}]}\n\n"
}

// calling is a whole reply whose one call comes in these fragments.
func calling(fragments ...string) []byte {
	reply := []byte(chunk(`{"role":"assistant","tool_calls":[{"index":0,"id":"call_1","function":{"name":"find"}}]}`, "null"))
	for _, fragment := range fragments {
		reply = append(reply, chunk(fmt.Sprintf(`{"tool_calls":[{"index":0,"function":{"arguments":%q}}]}`, fragment), "null")...)
	}
	return append(reply, chunk("{}", `"tool_calls"`)+"data: [DONE]\n\n"...)
}

func answer(one *turn.Turn, reply []byte) plan.Step {
	one.Begin("")
	one.Feed(reply)
	return one.End(io.EOF)
}

func TestACheckThatRunsOutOfTimeIsAFault(t *testing.T) {
	for mode, want := range map[policy.SchemaMode]string{policy.SchemaEnforce: turn.Refused, policy.SchemaRetry: turn.Flagged} {
		s := setup(t, `{"properties":{"q":{"pattern":"^(?=a)(a+)+$"}}}`)
		s.Policy.Schema = mode
		sent, record := replay.Play(s, false, calling(`{"q":"`+strings.Repeat("a", 64)+`!"}`))
		faults := record.Attempts[0].Faults
		if record.Outcome != want || len(record.Attempts) != 1 || len(faults) != 1 || faults[0].Kind != core.SchemaUnchecked {
			t.Errorf("%s: %+v", mode, record)
		}
		if bytes.Contains(sent, []byte("aaa!")) != (want == turn.Flagged) {
			t.Errorf("%s: the client got %s", mode, sent)
		}
	}
}

func TestLongSnapshotsAreNotAllKept(t *testing.T) {
	arguments := `{"q":"` + strings.Repeat("0123456789", 400) + `"}`
	var snapshots []string
	for n := 8; n <= len(arguments); n += 8 {
		snapshots = append(snapshots, arguments[:n])
	}
	s := setup(t, `{}`)
	s.Policy.Limits.Held = 100 << 10 // a tenth of what arrives
	_, record := replay.Play(s, false, calling(snapshots...))
	if record.Outcome != turn.Mended || string(record.Calls[0].Args) != arguments {
		t.Errorf("the turn is %s: %s", record.Outcome, record.Message)
	}

	// Once the earlier ones are gone, a fragment that is no snapshot leaves no sure reading.
	broken := append(slices.Clone(snapshots[:len(snapshots)-1]), `"}`)
	if _, record := replay.Play(s, false, calling(broken...)); record.Outcome != turn.Refused {
		t.Errorf("broken snapshots are %s", record.Outcome)
	}
}

func TestLongHeldTextIsChargedByItsContent(t *testing.T) {
	var reply, want []byte
	for i := range 30_000 {
		want = fmt.Appendf(want, "%d,", i)
		reply = append(reply, chunk(fmt.Sprintf(`{"content":"%d,"}`, i), "null")...)
	}
	s := setup(t, `{}`)
	s.Policy.Hold, s.Policy.Limits.Held = policy.HoldTurn, 2<<20 // its frames take more
	sent, record := replay.Play(s, false, append(reply, chunk("{}", `"stop"`)+"data: [DONE]\n\n"...))
	if got := replay.Judge(s, sent, len(sent)).Text; record.Outcome != turn.Clean || !bytes.Equal(got, want) {
		t.Errorf("the turn is %s, with %d of %d bytes", record.Outcome, len(got), len(want))
	}
}

func TestNothingIsReleasedBeforeApproval(t *testing.T) {
	s := setup(t, `{}`)
	s.Policy.Approve = func(context.Context, []policy.PendingCall) error { return nil }
	one, _ := turn.Start(s)
	if step := answer(one, calling(`{"q":"secret"}`)); step.Action != plan.Approve || string(step.Verdict.Calls[0].Args) != `{"q":"secret"}` {
		t.Fatalf("the first step is %+v", step)
	}
	if step := one.Approved(errors.New("look elsewhere")); step.Action != plan.Ask || !bytes.Contains(one.Outgoing.Body, []byte("look elsewhere")) {
		t.Fatalf("a denial leads to %+v", step)
	}
	if step := answer(one, calling(`{"q":"public"}`)); step.Action != plan.Approve || len(one.Take()) > 0 {
		t.Fatalf("the correction leads to %+v", step)
	}
	one.Approved(nil)
	if sent := string(one.Take()); one.Record.Outcome != turn.Retried || !strings.Contains(sent, "public") || strings.Contains(sent, "secret") {
		t.Errorf("the turn is %s, and the client got %s", one.Record.Outcome, sent)
	}
}

func TestADeniedStandbyIsNotDelivered(t *testing.T) {
	s := setup(t, `{"required":["q"]}`)
	s.Policy.Approve = func(context.Context, []policy.PendingCall) error { return nil }
	one, _ := turn.Start(s)
	step := plan.Step{Action: plan.Ask}
	for step.Action == plan.Ask || step.Action == plan.Approve {
		if step.Action == plan.Ask {
			step = answer(one, calling(`{"other":1}`))
		} else {
			step = one.Approved(errors.New("no"))
		}
	}
	if step.Action != plan.Refuse || !strings.Contains(one.Answer.Failure.Message, "not-approved") {
		t.Errorf("the turn ends with %+v", step)
	}
}

func TestAClientThatHidesErrorsGetsTheMessageAsText(t *testing.T) {
	cut := []byte(chunk(`{"role":"assistant","content":"Looking."}`, "null"))
	for hides, want := range map[core.Client]bool{{}: false, {HidesPassingErrors: true}: true, {HidesErrors: true}: true} {
		s := setup(t, `{}`)
		s.Request.Client = hides
		sent, _ := replay.Play(s, false, cut)
		if v := replay.Judge(s, sent, len(sent)); bytes.Contains(v.Text, []byte("wholecall:")) != want || v.End.Error == nil {
			t.Errorf("%+v: the client got %s", hides, sent)
		}
	}
}

func TestASpentBudgetLeavesTheRetryToAFallbackOrTheClient(t *testing.T) {
	for fallbacks, want := range []plan.Action{plan.Refuse, plan.Ask} {
		s := setup(t, `{}`)
		s.Upstreams = make([]plan.Upstream, 1+fallbacks)
		one, _ := turn.Start(s)
		one.BudgetSpent = true
		step := answer(one, calling(`{"q":1}`)[:150])
		if step.Action != want || step.Upstream == 0 && !step.Retry {
			t.Errorf("with %d fallbacks the step is %+v", fallbacks, step)
		}
	}
}
