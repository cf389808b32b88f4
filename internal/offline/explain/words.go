package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/turn"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/text/termtext"
)

var meanings = map[wholecall.Outcome]string{
	wholecall.Clean:     "passed on as it came",
	wholecall.Mended:    "set right without changing its meaning",
	wholecall.Retried:   "delivered whole by a later attempt",
	wholecall.Flagged:   "delivered with a known fault",
	wholecall.Repaired:  "a truncated call was closed, which changes its meaning",
	wholecall.Refused:   "no call was delivered",
	wholecall.Failed:    "the provider's own error was passed on",
	wholecall.Abandoned: "the client left before the end",
}

// recoveries say how a retried turn was delivered, by the change to its last request.
var recoveries = map[string]string{
	turn.ChangeCure:     "the provider rejected the request, and took it once it was cured",
	turn.ChangeContinue: "what had been shown was kept, and a later attempt went on from there",
	turn.ChangeResume:   "the provider went on from the exact place where it had stopped",
}

// meaning says what became of a turn, in a clause.
func (s Story) meaning() string {
	if n := len(s.Attempts); s.Outcome == wholecall.Retried && n > 0 && !s.Attempts[n-1].Discarded {
		return cmp.Or(recoveries[s.Attempts[n-1].Change], meanings[s.Outcome])
	}
	return meanings[s.Outcome]
}

var changes = map[string]string{
	turn.ChangeFeedback:   "The model was asked again, and told what had been wrong.",
	turn.ChangeCap:        "The model was asked again, with a higher token limit.",
	turn.ChangeCure:       "The request was sent again with a cure for what had been rejected.",
	turn.ChangeContinue:   "The model was asked to go on from the blocks that were finished.",
	turn.ChangeUnstreamed: "The reply was asked for as one document, in case the server damages calls as it streams them.",
	turn.ChangeResume:     "The provider was asked to resume the attempt before.",
}

// change says how an attempt's request differed from the client's, if it did.
func change(a wholecall.Attempt) []string {
	if a.Change == "" {
		return nil
	}
	return []string{cmp.Or(changes[a.Change], "The request was changed ("+a.Change+").")}
}

// ending says how an attempt's response ended. Its Reason is a finish reason or a message.
func ending(a wholecall.Attempt, findings []Finding) string {
	var finish, message string
	has := func(kind string) bool {
		return slices.ContainsFunc(findings, func(f Finding) bool { return f.Kind == kind })
	}
	switch {
	case a.Reason == "":
	case a.Status/100 == 2 && !has(wholecall.FaultInBandError) && !strings.Contains(a.Reason, " "):
		finish = " The provider's finish reason was " + strconv.Quote(termtext.Clip(a.Reason, longest)) + "."
	case !slices.ContainsFunc(findings, func(f Finding) bool { return strings.Contains(f.Detail, a.Reason) }):
		message = " The reason given was: " + termtext.Clip(a.Reason, longest)
	}
	switch {
	case a.Status == 0:
		return "No response came." + message
	case a.Status/100 != 2:
		return "The upstream answered with an error." + message
	case a.Ending == judge.EndClean:
		return "The reply came to a proper end."
	case a.Ending == judge.EndCapped:
		return "The reply reached its token limit."
	case a.Ending == judge.EndFinal:
		return "The provider stopped the reply." + finish + message
	case has(wholecall.FaultRunaway) || has(wholecall.FaultLimit):
		return "wholecall stopped reading the reply."
	case finish != "":
		return "The reply was not complete, although it said that it had ended." + finish
	}
	return "The reply broke off before its end." + message
}

var culprits = map[wholecall.Origin]string{
	wholecall.FromProvider: "the provider, a gateway or the network",
	wholecall.FromModel:    "the model",
	wholecall.FromClient:   "the client",
	wholecall.FromGuard:    "wholecall or one of its limits",
}

func (s Story) summary() (lines []string) {
	var whose []string
	for _, f := range s.Faults {
		origin := journal.Origin(&s.Report, f)
		whose = addName(whose, cmp.Or(culprits[origin], string(origin)))
	}
	if len(whose) > 0 {
		lines = append(lines, "Whose fault: "+strings.Join(whose, "; "))
	}
	discarded, estimated := 0, false
	for _, a := range s.Attempts {
		if a.Discarded {
			discarded, estimated = discarded+1, estimated || a.Estimated
		}
	}
	cost := "no attempt was discarded"
	if discarded > 0 {
		cost = fmt.Sprintf("%s%s and %s in %s", about(estimated), count(s.WastedTokens, "token"), duration(s.WastedTime), count(discarded, "discarded attempt"))
	}
	lines = append(lines, "Cost: "+cost)
	if s.SavedTokens > 0 {
		lines = append(lines, "Resuming saved "+count(s.SavedTokens, "token")+", which did not have to be written again")
	}
	return lines
}

func about(estimated bool) string {
	if estimated {
		return "about "
	}
	return ""
}

func (s Story) notes() (lines []string) {
	if slices.Contains(s.FaultKinds(), wholecall.FaultFiltered) { // other refusals have their advice in the message
		lines = append(lines, "The provider's content filter stopped the reply, so its calls were withheld. "+
			"No setting changes that, and the same request is likely to be stopped again. Rephrase it, or use another model.")
	}
	for _, warning := range s.Warnings {
		lines = append(lines, "Warning: "+termtext.Clip(warning, longest))
	}
	if s.Redacted {
		lines = append(lines, "A credential in these bytes was overwritten with asterisks.")
	}
	if !s.Captured && len(s.Attempts) > 0 && s.Warnings == nil { // a warning says why bytes were let go
		lines = append(lines, "The bytes of this turn were not kept, since --capture did not cover it at the time.")
	}
	return lines
}
