package audit_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/offline/audit"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

func wantFinding(t *testing.T, name string, r *wholecall.Report, kinds ...audit.Kind) {
	t.Helper()
	got := audit.Turn(r).Findings
	if !slices.ContainsFunc(got, func(f audit.Finding) bool { return slices.Contains(kinds, f.Kind) && f.Turn == r.ID }) {
		t.Errorf("%s: want %v, got %+v", name, kinds, got)
	}
}

// What the client got is swapped for a response, well-formed unless that is the
// damage, in which the model said something else.
func TestDamagedDeliveries(t *testing.T) {
	changed, renamed := secondCall, secondCall
	changed.Args, renamed.Name = `{"path":"c.txt","tags":["x"],"content":"one \"é\" 🙂\ntwo, and some more"}`, "erase"
	third := wholecalltest.Call{ID: "call_third", Name: "erase", Args: `{"all":true}`}

	for _, request := range forms() {
		t.Run(fmt.Sprintf("%s,stream=%t", request.Dialect, request.Stream), func(t *testing.T) {
			honest := play(t, faulty(wholecalltest.Sequence(wholecalltest.CutStream)), wholecall.Policy{}, request)
			if got := audit.Turn(honest); honest.Outcome != wholecall.Retried || got.Findings != nil || got.Gaps != nil {
				t.Fatalf("the honest turn is %s: %+v", honest.Outcome, got)
			}
			sending := func(body []byte) *wholecall.Report {
				r, wire := *honest, *honest.Wire
				wire.Sent.Bytes, r.Wire = body, &wire
				return &r
			}
			whole := direct(t, calling(firstCall, secondCall), request)
			if got := audit.Turn(sending(whole)); got.Findings != nil {
				t.Fatalf("the swap alone is taken for damage: %+v", got)
			}

			wantFinding(t, "a changed value", sending(direct(t, calling(firstCall, changed), request)), audit.ChangedValue)
			wantFinding(t, "a dropped call", sending(direct(t, calling(secondCall), request)), audit.DroppedCall)
			wantFinding(t, "no call", sending(direct(t, calling(), request)), audit.DroppedCall)
			wantFinding(t, "an added call", sending(direct(t, calling(firstCall, secondCall, third), request)), audit.AddedCall)
			wantFinding(t, "a wrong tool", sending(direct(t, calling(firstCall, renamed), request)), audit.WrongTool)
			wantFinding(t, "another order", sending(direct(t, calling(secondCall, firstCall), request)), audit.ChangedValue)
			wantFinding(t, "a missing finish", sending(whole[:len(whole)*2/3]), audit.MissingFinish)

			// Where arguments travel as an object, a cut one can only be a shorter value.
			cut, want := calling(firstCall, wholecalltest.Call{ID: secondCall.ID, Name: "write", Args: `{"path":"b.txt","tags":["x"],"content":"one"}`}), audit.ChangedValue
			if slices.Contains(wholecalltest.Truncated.Dialects(request.Stream), request.Dialect) {
				cut, want = faulty(wholecalltest.Repeat(wholecalltest.Truncated)), audit.BrokenCall
			}
			wantFinding(t, "a cut argument", sending(direct(t, cut, request)), want)
		})
	}
}

// direct returns an upstream's own response.
func direct(t *testing.T, u *wholecalltest.Upstream, r client.Request) []byte {
	t.Helper()
	server := u.Start()
	defer server.Close()
	reply, err := r.Do(t.Context(), nil, server.URL)
	if err != nil {
		t.Fatal(err)
	}
	return reply.Raw
}

func TestFalseRecords(t *testing.T) {
	once, always := wholecalltest.Sequence, wholecalltest.Repeat
	repair := wholecall.Policy{Tools: []wholecall.ToolRule{{Match: "*", Repair: wholecall.RepairFirst}}}
	replace := func(b *wholecall.Body, old, replacement string) {
		b.Bytes = bytes.ReplaceAll(b.Bytes, []byte(old), []byte(replacement))
	}
	type report = wholecall.Report

	for name, test := range map[string]struct {
		faults wholecalltest.Schedule
		policy wholecall.Policy
		forge  func(*report)
		want   audit.Kind
	}{
		"an edit left out":            {faults: once(wholecalltest.TrailingComma), want: audit.UnrecordedEdit, forge: func(r *report) { r.Faults = nil }},
		"a repair left out":           {faults: once(wholecalltest.Truncated), policy: repair, want: audit.UnrecordedEdit, forge: func(r *report) { r.Faults = r.Faults[:1] }},
		"a repair not allowed":        {faults: once(wholecalltest.Truncated), policy: repair, want: audit.ForbiddenCall, forge: func(r *report) { r.Wire.Rules = nil }},
		"a repair called a mend":      {faults: once(wholecalltest.Truncated), policy: repair, want: audit.WrongOutcome, forge: func(r *report) { r.Outcome = wholecall.Mended }},
		"a fault left out":            {faults: once(wholecalltest.Truncated), want: audit.WrongVerdict, forge: func(r *report) { r.Faults = nil }},
		"a fault made up":             {want: audit.WrongVerdict, forge: func(r *report) { r.Faults = []wholecall.Fault{{Kind: "malformed", Attempt: 1, Call: 1}} }},
		"a cut called clean":          {faults: once(wholecalltest.CutStream), want: audit.WrongVerdict, forge: func(r *report) { r.Attempts[0].Ending = "clean" }},
		"a retry called clean":        {faults: once(wholecalltest.CutStream), want: audit.WrongOutcome, forge: func(r *report) { r.Outcome = wholecall.Clean }},
		"a slip called a retry":       {faults: always(wholecalltest.SchemaViolation), want: audit.WrongOutcome, forge: func(r *report) { r.Outcome = wholecall.Retried }},
		"a slip under enforce":        {faults: always(wholecalltest.SchemaViolation), want: audit.ForbiddenCall, forge: func(r *report) { r.Wire.Schema = wholecall.SchemaEnforce }},
		"a denied tool":               {want: audit.ForbiddenCall, forge: func(r *report) { r.Wire.Rules = []wholecall.ToolRule{{Match: "write", Deny: true}} }},
		"a refusal with calls":        {want: audit.ForbiddenCall, forge: func(r *report) { r.Outcome, r.Calls = wholecall.Refused, nil }},
		"a refusal that lists a call": {want: audit.WrongOutcome, forge: func(r *report) { r.Outcome, r.Wire = wholecall.Refused, nil }},
		"a refusal called a retry":    {faults: always(wholecalltest.Truncated), want: audit.WrongOutcome, forge: func(r *report) { r.Outcome = wholecall.Retried }},
		"a refusal that breaks off": {faults: always(wholecalltest.Truncated), want: audit.MissingFinish, forge: func(r *report) {
			r.Wire.Sent.Bytes, _, _ = bytes.Cut(r.Wire.Sent.Bytes, []byte(`data: {"error"`))
		}},
		"a needless refusal": {faults: always(wholecalltest.Truncated), want: audit.WrongOutcome, forge: func(r *report) {
			r.Wire.Responses[2].Bytes = direct(t, calling(firstCall), chat)
		}},
		"the wrong attempt": {faults: once(wholecalltest.Truncated), want: audit.ForbiddenCall, forge: func(r *report) {
			r.Attempts[0].Discarded, r.Attempts[1].Discarded = false, true
		}},
		"a call left off the list": {want: audit.WrongOutcome, forge: func(r *report) { r.Calls = r.Calls[:1] }},
		"a changed id":             {want: audit.ChangedID, forge: func(r *report) { replace(&r.Wire.Sent, firstCall.ID, "call_other") }},
		"no finish reason":         {want: audit.MissingFinish, forge: func(r *report) { replace(&r.Wire.Sent, `"finish_reason":"tool_calls"`, `"finish_reason":null`) }},
		"no terminator":            {want: audit.MissingFinish, forge: func(r *report) { replace(&r.Wire.Sent, "data: [DONE]\n\n", "") }},
		"a lost response":          {faults: once(wholecalltest.CutStream), want: audit.DamagedRecord, forge: func(r *report) { r.Wire.Responses = r.Wire.Responses[1:] }},
		"a changed HTTP error":     {faults: always(wholecalltest.RateLimited), want: audit.ChangedBytes, forge: func(r *report) { replace(&r.Wire.Sent, "error", "oops") }},
		"a change under hold none": {policy: wholecall.Policy{Hold: wholecall.HoldNone}, want: audit.ChangedBytes, forge: func(r *report) { replace(&r.Wire.Sent, "write", "erase") }},
		"damage behind a false redaction": {want: audit.ChangedValue, forge: func(r *report) {
			replace(&r.Wire.Sent, "a.txt", "z.txt")
			r.Wire.Redacted = true
		}},
		"damage behind a hang-up": {want: audit.ChangedValue, forge: func(r *report) {
			replace(&r.Wire.Sent, "a.txt", "z.txt")
			r.Status = wholecall.StatusClientGone
		}},
	} {
		r := play(t, faulty(test.faults), test.policy, chat)
		if got := audit.Turn(r); got.Findings != nil {
			t.Errorf("%s: before it is forged: %+v", name, got)
		}
		test.forge(r)
		wantFinding(t, name, r, test.want)
	}
}

func TestSummary(t *testing.T) {
	verified := play(t, calling(firstCall), wholecall.Policy{}, chat)
	outage := errors.New("the database is down")
	done := 0
	got, err := audit.All(func(yield func(*wholecall.Report, error) bool) {
		yield(verified, nil)
		yield(&wholecall.Report{ID: "bare"}, nil)
		for range 1003 {
			yield(nil, &journal.DamageError{ID: "rotten", Cause: errors.New("bad checksum")})
		}
		yield(nil, outage)
	}, func(n int) { done = n })

	if !errors.Is(err, outage) || done != 1005 || got.Verified != 1 || got.Unverified != 1 || got.Failed != 1003 {
		t.Errorf("after %d turns: %d verified, %d unverified, %d failed, %v", done, got.Verified, got.Unverified, got.Failed, err)
	}
	if len(got.Findings) != 1000 || got.Unlisted != 3 || got.Findings[0].Kind != audit.DamagedRecord || got.Gaps[audit.NotCaptured].Example != "bare" {
		t.Errorf("%d findings and %d unlisted; gaps %v", len(got.Findings), got.Unlisted, got.Gaps)
	}
}
