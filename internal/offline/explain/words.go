package explain

import (
	"cmp"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/engine/turn"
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

// Meaning says what became of a turn, in a clause.
func Meaning(r *wholecall.Report) string {
	if n := len(r.Attempts); r.Outcome == wholecall.Retried && n > 0 && !r.Attempts[n-1].Discarded {
		return cmp.Or(recoveries[r.Attempts[n-1].Change], meanings[r.Outcome])
	}
	return meanings[r.Outcome]
}

var changes = map[string]string{
	turn.ChangeFeedback: "asked again with feedback on what was wrong",
	turn.ChangeCap:      "asked again with a higher token limit",
	turn.ChangeCure:     "asked with a cured request",
	turn.ChangeContinue: "asked to go on from the blocks that were finished",
	turn.ChangeResume:   "resumed the attempt before; the two are shown joined",
}

// Change says how an attempt's request differed from the client's, in a clause. It is empty if it did not.
func Change(a wholecall.Attempt) string {
	if a.Change == "" {
		return ""
	}
	return cmp.Or(changes[a.Change], "request changed ("+a.Change+")")
}
