package main

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

func wholeReply(j *job) *client.Reply {
	reply := &client.Reply{Text: j.turn.Text, Finished: true}
	for i, call := range j.turn.Calls {
		reply.Calls = append(reply.Calls, client.Call{ID: string(rune('a' + i)), Name: call.Name, Args: call.Args})
	}
	return reply
}

func TestEachOutcomeIsCounted(t *testing.T) {
	refusal := func(_ *job, r *client.Reply) { *r = client.Reply{Error: "wholecall: withheld"} }
	for _, c := range []struct {
		name    string
		fault   wholecalltest.Fault
		lasting bool
		change  func(*job, *client.Reply)
		want    outcome
	}{
		{"whole", "", false, func(*job, *client.Reply) {}, delivered},
		{"doubled", "", false, func(_ *job, r *client.Reply) { r.Calls = append(r.Calls, r.Calls[1]) }, wrong},
		{"doubled in the other's place", wholecalltest.Restart, false, func(_ *job, r *client.Reply) { r.Calls[0].Args = r.Calls[1].Args }, wrong},
		{"another turn's", "", false, func(_ *job, r *client.Reply) { r.Calls = wholeReply(newJob(8, "chat", true, 2)).Calls }, wrong},
		{"one of two", wholecalltest.CutStream, true, func(_ *job, r *client.Reply) { r.Calls = r.Calls[:1] }, wrong},
		{"cut short", wholecalltest.Truncated, true, func(_ *job, r *client.Reply) { r.Calls[1].Args = r.Calls[1].Args[:9] }, wrong},
		{"one id twice", "", false, func(_ *job, r *client.Reply) { r.Calls[1].ID = r.Calls[0].ID }, wrong},
		{"error after the calls", wholecalltest.CutStream, true, func(_ *job, r *client.Reply) { r.Finished = false }, failed},
		{"lost in silence", wholecalltest.CutStream, true, func(_ *job, r *client.Reply) { r.Calls = nil }, failed},
		{"needless retry", "", false, func(j *job, _ *client.Reply) { j.attempts.Store(2) }, failed},
		{"another client's key", "", false, func(j *job, _ *client.Reply) { j.crossed.Store(true) }, failed},
		{"healthy but refused", "", false, refusal, failed},
		{"refused too soon", wholecalltest.CutStream, false, refusal, failed},
		{"refused with cause", wholecalltest.CutStream, true, refusal, refused},
	} {
		j := newJob(7, "chat", true, 2)
		j.fault, j.lasting = c.fault, c.lasting
		j.injected.Store(c.fault != wholecalltest.Healthy)
		reply := wholeReply(j)
		c.change(j, reply)
		var tally tally
		tally.judge(j, reply)
		if bad := c.want == wrong || c.want == failed; tally.counts[c.want] != 1 || (tally.err() != nil) != bad {
			t.Errorf("%s: %v, error %v", c.name, &tally, tally.err())
		}
	}
}

func TestARefusalMustBeQuickAndNamed(t *testing.T) {
	in := input{limits: []string{"max_calls"}, wait: time.Second}
	for _, c := range []struct {
		reply client.Reply
		took  time.Duration
		want  string // in the error
	}{
		{client.Reply{Error: "raise max_calls."}, 2 * time.Second, ""},
		{client.Reply{Error: "raise max_calls."}, 3 * time.Second, "took 3.0 s"},
		{client.Reply{Error: "raise max_calls.", Calls: make([]client.Call, 1)}, 0, "1 calls"},
		{client.Reply{Error: "raise attempts"}, 0, "not refused by max_calls"},
		{client.Reply{Finished: true}, 0, "not refused by max_calls"},
		{client.Reply{Broken: errors.New("connection reset")}, 0, "connection reset"},
	} {
		var res result
		res.add(in, &c.reply, c.took)
		if err := res.err(in, time.Second); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v after %v: got %v, want %q", c.reply, c.took, err, c.want)
		}
	}
}
