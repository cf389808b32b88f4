package audit

import (
	"bytes"
	"slices"
	"strings"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect"
	"github.com/wholecall/wholecall/internal/offline/inspect"
)

// compareCalls requires that the calls sent are those that attempt n made, in order.
func (a *auditor) compareCalls(n int, made, sent []inspect.Call) {
	made = slices.DeleteFunc(byChoice(made), func(c inspect.Call) bool { return c.Repeated })
	sent = byChoice(sent)

	var ids []string
	for len(made) > 0 || len(sent) > 0 {
		paired := len(made) == len(sent) || len(made) > 0 && len(sent) > 0 && made[0].Name == sent[0].Name && sameArguments(made[0], sent[0])
		switch {
		case paired:
			a.compareCall(n, made[0], sent[0], slices.Contains(ids, made[0].ID))
			ids, made, sent = append(ids, made[0].ID), made[1:], sent[1:]
		case len(made) > len(sent):
			a.find(DroppedCall, "attempt %d made a call to %s that was not sent", n+1, made[0].Name)
			made = made[1:]
		default:
			a.find(AddedCall, "a call to %s was sent that attempt %d did not make", sent[0].Name, n+1)
			sent = sent[1:]
		}
	}
}

func (a *auditor) compareCall(n int, made, sent inspect.Call, idTaken bool) {
	if !a.isCurrent() && made.RawName == sent.RawName { // its edition may not have known today's mends
		made.Name = sent.Name
		if args.Equal(made.Raw, sent.Raw) {
			made.Args = sent.Raw
		}
	}
	switch {
	case made.Name != sent.Name:
		a.find(WrongTool, "attempt %d called %s, but the call was sent to %s", n+1, made.Name, sent.Name)
	case made.Choice != sent.Choice || !sameArguments(made, sent):
		a.find(ChangedValue, "the arguments sent to %s are not those of attempt %d", sent.Name, n+1)
	case !a.isSameID(made.ID, sent.ID) && made.ID != "" && !idTaken:
		a.find(ChangedID, "attempt %d called %s with the id %s, but it was sent with %s", n+1, made.Name, made.ID, sent.ID)
	}
}

// isSameID allows for a later attempt's call, whose id may also carry that of the stored reply.
func (a *auditor) isSameID(made, sent string) bool {
	_, restores := dialect.Named(a.Dialect).Dialect.(core.Restorer)
	return made == sent || restores && len(a.Attempts) > 1 && strings.HasPrefix(sent, made)
}

func sameArguments(made, sent inspect.Call) bool {
	return made.FreeForm == sent.FreeForm && (bytes.Equal(made.Args, sent.Raw) || !made.FreeForm && args.Equal(made.Args, sent.Raw))
}

// byChoice returns a copy in which the calls of each choice stand together.
func byChoice(calls []inspect.Call) []inspect.Call {
	return slices.SortedStableFunc(slices.Values(calls), func(a, b inspect.Call) int { return a.Choice - b.Choice })
}

// checkListed requires that the record lists the calls that were sent.
func (a *auditor) checkListed(sent []inspect.Call) {
	listed := slices.Clone(a.Calls)
	for _, c := range sent {
		i := slices.IndexFunc(listed, func(l wholecall.Call) bool { return sameName(l.Name, c.Name) })
		if i < 0 {
			a.find(WrongOutcome, "a call to %s was sent that the record does not list", c.Name)
			return
		}
		listed = slices.Delete(listed, i, i+1)
	}
	if len(listed) > 0 {
		a.find(WrongOutcome, "the record lists a call to %s that was not sent", listed[0].Name)
	}
}

// sameName allows for a record's shortening of long names and replacing of invalid bytes.
func sameName(listed, sent string) bool {
	plain := strings.NewReplacer("\uFFFD", "")
	listed, sent = plain.Replace(strings.ToValidUTF8(listed, "")), plain.Replace(strings.ToValidUTF8(sent, ""))
	start, shortened := strings.CutSuffix(listed, "…")
	return listed == sent || shortened && strings.HasPrefix(sent, start)
}
