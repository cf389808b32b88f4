package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/schema"
	"github.com/wholecall/wholecall/policy"
)

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

func (d dice) setup() Setup {
	p := policy.Policy{
		Attempts: 1 + d.IntN(4), Schema: pick(d, "", policy.SchemaEnforce, policy.SchemaFlag), KeepMaxTokens: d.oneIn(4),
		MaxTokensCeiling: pick(d, 0, 150), Tools: []policy.ToolRule{{Match: "erase", Deny: true}},
	}.WithDefaults()
	if d.oneIn(3) {
		p.Approve = func(context.Context, []policy.PendingCall) error { return nil }
	}
	r := &core.Request{Stream: d.oneIn(2), Cap: pick(d, 0, 100), ServerMayAct: d.oneIn(5), BodySigned: d.oneIn(8), ParserMaySlip: d.oneIn(2)}
	r.Tools = core.Tools{{Name: "write", Schema: []byte(`{"required":["path"]}`)}, {Name: "erase"}}
	r.Storage = pick(d, core.AtClient, core.AtClient, core.ByReplyID, core.InThread, core.InConversation)
	return Setup{Request: r, Policy: &p, Upstreams: make([]Upstream, 1+d.IntN(3)), Lessons: Lessons{IsRetry: d.oneIn(8)}}
}

func (d dice) reply() *core.Reply {
	switch d.IntN(8) {
	case 0:
		return &core.Reply{Stop: core.Stop{NoResponse: true, Unsent: d.oneIn(2), Err: io.ErrUnexpectedEOF}}
	case 1:
		return &core.Reply{Stop: core.Stop{Status: pick(d, 429, 500, 503), RetryAfter: pick(d, 0, time.Minute)}}
	case 2:
		end := core.Ending{Class: core.Rejected, Reason: pick(d, "no", "only streams"), MaxCap: pick(d, 0, 120), AlreadyStored: d.oneIn(3)}
		return &core.Reply{Stop: core.Stop{Status: 400}, Ending: end}
	}
	reply := &core.Reply{Output: 1, Stop: core.Stop{Err: io.EOF}}
	reply.Ending.Class = pick(d, core.Clean, core.Clean, core.Clean, core.Cut, core.Capped, core.Silent, core.Unknown, core.Filtered)
	reply.Ending.Doubts = pick(d, nil, nil, core.FaultKinds{core.IndexGap}, core.FaultKinds{core.StartedOver})
	for i := range d.IntN(3) {
		draft := &core.Draft{ID: fmt.Sprint(i), Name: pick(d, "write", "write", "write", "erase"), Text: []byte(pick(d, `{"path":1}`, `{"other":1}`, `{"pa`))}
		reply.Blocks = append(reply.Blocks, core.Block{Kind: core.CallPart, Draft: draft})
	}
	return reply
}

// Whatever the replies and the facts, a turn ends soon, delivers only what it may, and sends nothing twice that could act twice.
func TestNoTurnBreaksThePromise(t *testing.T) {
	var schemas schema.Cache
	for seed := range uint64(20_000) {
		d := dice{rand.New(rand.NewPCG(seed, 22))}
		setup := d.setup()
		step, s := Start(setup)
		var accepted, upstream int
		var replies, beforeDenial []*core.Reply
		for requests := 1; step.Asks() || step.Action == Approve; {
			var v *judge.Verdict
			if step.Action == Approve {
				if d.oneIn(2) {
					break
				}
				v, beforeDenial = judge.TurnedDown(step.Verdict, errors.New("no")), replies
			} else {
				if why := forbiddenRequest(setup, step, requests, accepted); why != "" || step.Upstream < upstream {
					t.Fatalf("seed %d: %s: %+v", seed, cmp.Or(why, "it goes back to an earlier upstream"), step)
				}
				reply := d.reply()
				if reply.Stop.Accepted() {
					accepted++
				}
				v, replies, upstream, requests = judge.Reply(reply, s.Rules(&schemas)), append(replies, reply), step.Upstream, requests+1
			}
			facts := Facts{Open: d.oneIn(2), Shown: new(core.Reply), Fits: true, StandbyFits: !d.oneIn(5), BudgetSpent: d.oneIn(6)}
			facts.CanFollow = func(*judge.Verdict, *core.Feedback) bool { return true }
			if d.oneIn(2) {
				facts.Cure = new(core.Cure)
			}
			step, s = Next(s, v, facts)
			if step.Action == Approve || step.Action == Deliver {
				checkDelivery(t, seed, step, setup.Policy, beforeDenial)
			}
		}
	}
}

// forbiddenRequest says why a step must not be the turn's nth request, after some that were accepted.
func forbiddenRequest(setup Setup, step Step, n, accepted int) string {
	r, p, change := setup.Request, setup.Policy, step.Change
	switch {
	case n > p.Attempts+2*maxCures+1 || accepted >= p.Attempts || accepted > 0 && setup.Lessons.IsRetry:
		return "too many requests"
	case accepted > 0 && step.Follow == nil && (r.ServerMayAct || r.Storage == core.InConversation):
		return "a request that the server may have acted on is sent again"
	case r.BodySigned && (change.Feedback != nil || change.Cap > 0 || change.Unstreamed || step.Follow != nil || step.Cures != nil):
		return "a signed body is changed"
	case change.Cap > min(2*r.Cap, cmp.Or(p.MaxTokensCeiling, 2*r.Cap)) || change.Cap > 0 && p.KeepMaxTokens:
		return "the cap is too high"
	case step.Upstream >= len(setup.Upstreams) || step.Wait > maxRetryAfter:
		return "no such upstream, or too long a wait"
	}
	return ""
}

func checkDelivery(t *testing.T, seed uint64, step Step, p *policy.Policy, beforeDenial []*core.Reply) {
	t.Helper()
	v := step.Verdict
	for _, c := range v.Released() {
		isSlip := string(c.Args) != `{"path":1}`
		if c.Args == nil || c.Name == "erase" || isSlip && p.Schema == policy.SchemaEnforce || p.Approve != nil && step.Action == Deliver {
			t.Fatalf("seed %d: the call %s %s goes out", seed, c.Name, c.Args)
		}
		for _, earlier := range beforeDenial {
			if earlier == v.Reply {
				t.Fatalf("seed %d: a call from before a denial comes back", seed)
			}
		}
	}
}
