package probe

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/offline/inspect"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// The faults that only a probe can see, since it knows what was asked for.
const (
	wrongValue      = "wrong-value"      // valid JSON, but not the value that was dictated
	wrongCalls      = "wrong-calls"      // too few, too many, or to another tool
	noCall          = "no-call"          // words in place of the call
	cappedDisguised = "capped-disguised" // the limit cut a call, and the finish reason hides it
	offProtocol     = "off-protocol"     // the calls are there, but a plain client misreads them

	// eitherOrigin is for a fault that may be the model's copying or the server's parsing.
	eitherOrigin = "model or provider"
)

// A got says what a client ended up with.
type got uint8

const (
	gotNothing got = iota // no call that it could run
	gotWrong              // a call that it could run, and that was not dictated
	gotRight
)

// A trial is one graded turn.
type trial struct {
	job
	without, with got
	faults        []Finding // of the first response, each kind once
	spent         Spending

	status   int  // of the first response
	finished bool // it had a finish reason
	unending bool // the stream had the right calls, and closed in good order without a finish
}

var capReason = regexp.MustCompile(`(?i)length|max_?(output_)?tokens`)

func grade(j job, guarded *client.Reply, turn *wholecall.Report) trial {
	first, body := turn.Attempts[0], turn.Wire.Responses[0]
	t := trial{job: j, status: first.Status}
	for _, a := range turn.Attempts {
		t.spent = t.spent.plus(Spending{1, a.InputTokens, a.OutputTokens})
	}
	if j.poisoned {
		t.without, t.with = accepted(first.Status), accepted(guarded.Status)
		return t
	}

	plain := &client.Reply{}
	if first.Status/100 == 2 {
		plain = client.Read(turn.Dialect, j.stream, body.ContentType, body.Bytes)
	}
	t.without, t.with = j.outcome(plain), j.outcome(guarded)
	if j.cap > 0 && turn.Outcome == wholecall.Retried && turn.Attempts[len(turn.Attempts)-1].Change == "feedback" &&
		slices.Contains(turn.FaultKinds(), wholecall.FaultCapped) {
		t.with = gotRight // the cut call was withheld, and the model wrote a smaller one as it was asked to
	}
	if j.settings != (Settings{}) { // faults are found under the default settings
		return t
	}
	t.finished = plain.Reason != ""
	t.unending = j.stream && !body.Broken && !t.finished && plain.Error == "" && j.mismatch(plain.Calls) == nil

	admitsCap := capReason.MatchString(first.Reason)
	for _, f := range turn.Faults {
		switch {
		case f.Attempt != 1, f.Kind == wholecall.FaultCapped && j.cap > 0 && admitsCap:
		case f.Kind == wholecall.FaultCapped && !admitsCap:
			t.add(Finding{Kind: cappedDisguised, Origin: "provider", Example: fmt.Sprintf("the usage reached the limit, yet the finish reason is %q", first.Reason)})
		default:
			t.add(Finding{Kind: f.Kind, Origin: string(f.Origin), Example: f.Detail})
		}
	}
	if j.cap == 0 || !admitsCap {
		t.compare(turn, plain)
	}
	return t
}

func accepted(status int) got {
	if status == http.StatusOK {
		return gotRight
	}
	return gotNothing
}

func (t *trial) add(f Finding) {
	if !t.has(f.Kind) {
		t.faults = append(t.faults, f)
	}
}

func (t *trial) has(kind string) bool {
	return slices.ContainsFunc(t.faults, func(f Finding) bool { return f.Kind == kind })
}

// compare looks for what the guard cannot see in the first response.
func (t *trial) compare(turn *wholecall.Report, plain *client.Reply) {
	first := turn.Attempts[0]
	result, _ := inspect.Attempt(turn, 0) // every turn is captured
	var calls []client.Call
	for _, c := range result.Calls {
		if !c.Repeated {
			calls = append(calls, client.Call{Name: c.Name, Args: string(c.Args)})
		}
	}
	found := t.mismatch(calls)
	switch {
	case result.Whole && len(calls) == 0 && capReason.MatchString(first.Reason):
		t.add(Finding{Kind: wholecall.FaultCapped, Origin: "model", Example: "the limit was reached before any call; a model that thinks needs a higher --max-tokens"})
	case result.Whole && found != nil:
		for _, f := range found {
			f.Example = cmp.Or(f.Example, fmt.Sprintf("it said %q", result.Text))
			t.add(f)
		}
	case t.has(wholecall.FaultSchema) && len(found) > 0 && found[0].Kind == wrongValue: // say how the schema came to be broken
		for _, f := range found {
			if f.Kind != wrongValue {
				t.add(f)
			}
		}
	case plain.Code == float64(http.StatusBadRequest): // the request had been accepted, so it is not the cause
		t.add(Finding{Kind: parserException, Origin: "provider", Example: plain.Error})
	case len(t.faults) > 0 || t.without == gotRight:
	case first.Status/100 != 2:
		t.add(Finding{Kind: wholecall.FaultHTTPError, Origin: "provider", Example: fmt.Sprintf("HTTP %d: %s", first.Status, first.Reason)})
	default:
		t.add(Finding{Kind: offProtocol, Origin: "provider", Example: cmp.Or(strings.Join(plain.Flaws, "; "), "a client that decodes each event alone reads other calls")})
	}
}

// outcome grades what a client read. Under a cap that must cut the call, it is right to have none to run, and to know why.
func (j job) outcome(reply *client.Reply) got {
	runnable := slices.DeleteFunc(slices.Clone(reply.Calls), func(c client.Call) bool { return !c.Valid() })
	switch {
	case reply.Finished && j.mismatch(reply.Calls) == nil:
		return gotRight
	case reply.Finished && j.cap > 0 && len(reply.Calls) == 0 && capReason.MatchString(reply.Reason):
		return gotRight
	case reply.Finished && j.extra(runnable) != nil:
		return gotWrong
	}
	return gotNothing
}

// extra returns a call that was not dictated, or not that often. Their order is free.
func (j job) extra(calls []client.Call) *client.Call {
	wanted := slices.Clone(j.calls)
	for _, c := range calls {
		at := slices.IndexFunc(wanted, func(w client.Call) bool {
			return w.Name == c.Name && args.Equal([]byte(w.Args), []byte(cmp.Or(c.Args, "{}")))
		})
		if at < 0 {
			return &c
		}
		wanted = slices.Delete(wanted, at, at+1)
	}
	return nil
}

// mismatch says how calls differ from those dictated, or returns nil.
func (j job) mismatch(calls []client.Call) []Finding {
	switch extra := j.extra(calls); {
	case len(calls) == 0:
		return []Finding{{Kind: noCall, Origin: eitherOrigin}}
	case len(calls) != len(j.calls):
		example := fmt.Sprintf("%d asked for, and %d made", len(j.calls), len(calls))
		found := []Finding{{Kind: wrongCalls, Origin: eitherOrigin, Example: example}}
		if len(calls) < len(j.calls) {
			found = append(found, Finding{Kind: callDropped, Origin: eitherOrigin, Example: example})
		}
		return found
	case extra == nil:
		return nil
	case extra.Name != j.calls[0].Name:
		return []Finding{{Kind: wrongCalls, Origin: eitherOrigin, Example: fmt.Sprintf("a call to %q", extra.Name)}}
	default:
		got, _ := rawjson.Parse([]byte(extra.Args))
		return differences(rawjson.Value(j.calls[slices.Index(calls, *extra)].Args), got)
	}
}
