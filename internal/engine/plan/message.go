package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
)

// Some clients retry any error whose text has a status code or words such as
// "overloaded" in it. So a message that must not be retried gives no offsets,
// sizes or text from the upstream; the report has those.

// An advice is what a message says about one kind of fault.
type advice struct {
	what    string
	passing bool   // a further attempt may not have the fault
	setting string // what else may help
}

const deliverSlips = "set schema to retry to deliver such calls"

var advices = map[core.FaultKind]advice{
	core.ConnectFailed:      {"the upstream could not be reached", false, "check the upstream setting"},
	core.HTTPError:          {"the upstream answered with an error", true, "add a fallback upstream"},
	core.CutStream:          {"the response was cut off", true, ""},
	core.Stall:              {"the upstream fell silent", false, "raise max_silence"},
	core.InBandError:        {"the upstream broke off with an error", true, "add a fallback upstream"},
	core.UnreadableEvent:    {"the upstream sent an unreadable event", true, ""},
	core.AbnormalFinish:     {"the response ended abnormally", true, ""},
	core.FinishWithoutCalls: {"the response announced a tool call and had none", true, ""},
	core.MalformedSignal:    {"the provider reported a malformed call", true, ""},
	core.SignedSplice:       {"a retry could not be joined to what was already shown", false, "set hold to turn"},
	core.StartedOver:        {"the response seems to start over, so that a call would run twice", true, ""},
	core.Truncated:          {"the arguments stopped before their end", true, "set repair for this tool if part of a call is safe to run"},
	core.Malformed:          {"the arguments had no sure reading", true, ""},
	core.NameMissing:        {"a tool call had no name", true, ""},
	core.Runaway:            {"the arguments ran on as white space", false, "raise max_whitespace"},
	core.ServerParseError:   {"the server could not parse the model's tool call", true, ""},
	core.TokenCap:           {"the output token limit was reached", false, ""},
	core.SchemaViolation:    {"the arguments did not fit the tool's schema", false, deliverSlips},
	core.UnknownTool:        {"the model called a tool that is not declared", false, deliverSlips},
	core.ToolChoice:         {"the model did not follow tool_choice", false, "set schema to retry to deliver such turns"},
	core.DeniedTool:         {"policy denies the tool", false, "remove its deny rule to allow it"},
	core.TextLeak:           {"the model wrote its call as text", false, "set leaks to promote"},
	core.EmptyTurn:          {"the model gave neither text nor a call", true, ""},
	core.NotTheAPI:          {"the upstream answered with a page, not with its API", false, "check the upstream setting, and any login that stands before it"},
	core.NotApproved:        {"the program did not approve the calls", false, "none; its approval hook decides"},
	core.SchemaUnchecked:    {"the arguments took too many steps to check against the tool's schema", false, "simplify the schema, or " + deliverSlips},
	core.ParameterSwallowed: {"one argument swallowed another", false, "set schema to flag to deliver such calls"},
	core.TokenEndsValue:     {"an argument ended in template markup", false, deliverSlips},
	core.Shutdown:           {"wholecall is shutting down", false, "raise drain"},
	core.Internal:           {"wholecall itself went wrong", false, "set hold to none to pass such turns unguarded, and report this"},
}

// statusPrefix starts the detail of an HTTP error.
var statusPrefix = regexp.MustCompile(`^HTTP \d+: `)

// Refusal says what broke, after how many attempts, whether trying again can help, and what to change.
func (s State) Refusal(fault core.Fault, retry bool, turnID string) string {
	what := cmp.Or(advices[fault.Kind].what, "the response was faulty")
	switch {
	case fault.Kind == core.OverLimit:
		what = "the turn passed the " + fault.Limit + " limit"
	case fault.Kind == core.NotTheAPI:
		what += "; " + plain(fault.Detail, " +")
	case fault.Kind == core.ServerParseError && !retry:
		what += `, and said "` + plain(statusPrefix.ReplaceAllString(fault.Detail, ""), " ',()") + `"`
	}
	outlook := "Repeating the same request is unlikely to help; rephrase it or use another model"
	if retry {
		outlook = "Trying again may help"
	}
	if retry && fault.Detail != "" {
		what += ": " + fault.Detail
	}
	return fmt.Sprintf("wholecall: %s after %s: %s (%s). %s. Setting: %s. Turn %s.",
		lost(fault.Tool), s.attemptCount(), what, fault.Kind, outlook, s.setting(fault), turnID)
}

// setting names only what could have changed the way in which this turn ended.
func (s State) setting(fault core.Fault) string {
	a := advices[fault.Kind]
	switch {
	case fault.Kind == core.OverLimit:
		return "raise max_" + fault.Limit
	case s.Previewed:
		return "set hold to calls, so that such turns can be retried"
	case fault.Kind == core.TokenCap:
		return s.capSetting()
	case !a.passing && !fault.Kind.Transport():
		return cmp.Or(a.setting, "none")
	case s.actedOn() || s.Request.ServerMayAct && s.attemptsLeft():
		return "none; a request that lets the server act is never sent twice"
	case s.Signed() || s.Forgotten:
		return "set hold to turn, so that such turns can be retried"
	case s.BudgetSpent && s.attemptsLeft():
		return "add a fallback upstream; this one has failed too often to be asked again"
	}
	var settings []string
	if a.passing && !s.attemptsLeft() {
		settings = append(settings, "raise attempts")
	}
	if a.setting != "" {
		settings = append(settings, a.setting)
	}
	if fault.Kind == core.CutStream && s.endedSilently && (fault.Call == 0 || s.silentEnds > s.cuts) {
		settings = append(settings, "set eof_is_clean if this server never sends a finish")
	}
	return cmp.Or(strings.Join(settings, ", or "), "none")
}

func (s State) capSetting() string {
	switch {
	case s.Request.Cap == 0 || s.capRejected:
		return "none; the limit is the model's own"
	case s.higherCap() < 2*s.Request.Cap:
		return "raise the request's token limit or max_tokens_ceiling"
	}
	return "raise the request's token limit"
}

// CappedNote is the line that stands in for a capped turn's calls.
func (s State) CappedNote(fault core.Fault, turnID string) string {
	return fmt.Sprintf("wholecall: %s after %s: %s (%s). A smaller call may help. Setting: %s. Turn %s.",
		lost(fault.Tool), s.attemptCount(), advices[core.TokenCap].what, fault.Kind, s.capSetting(), turnID)
}

func (s State) attemptCount() string {
	if s.attempts > 1 {
		return fmt.Sprintf("%d attempts", s.attempts)
	}
	if s.Lessons.IsRetry {
		return "1 more attempt"
	}
	return "1 attempt"
}

// lost names the call.
func lost(tool string) string {
	if tool == "" {
		return "no tool call was delivered"
	}
	return "the call to " + cmp.Or(plain(tool, ""), "a tool") + " was withheld"
}

// plain returns the start of a text that the model or the upstream chose, in plain characters and those listed.
func plain(text, also string) string {
	text = strings.Map(func(r rune) rune {
		if (r < '-' || r > 'z' || strings.ContainsRune("<>`\\", r)) && !strings.ContainsRune(also, r) {
			return -1
		}
		return r
	}, text)
	return text[:min(len(text), 128)]
}
