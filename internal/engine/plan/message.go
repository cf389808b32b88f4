package plan

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
)

// Some clients retry any error whose text has a status code or words such as
// "overloaded" in it. So a message that must not be retried gives no offsets,
// sizes or text from the upstream; the report has those.

// An advice is what a message says about one kind of fault.
type advice struct{ what, setting string }

var advices = map[core.FaultKind]advice{
	core.ConnectFailed:      {"the upstream could not be reached", "check the upstream setting"},
	core.HTTPError:          {"the upstream answered with an error", "raise attempts or add a fallback upstream"},
	core.CutStream:          {"the response was cut off", "raise attempts, or set eof_is_clean if this server never sends a finish"},
	core.Stall:              {"the upstream fell silent", "raise max_silence"},
	core.InBandError:        {"the upstream broke off with an error", "raise attempts or add a fallback upstream"},
	core.UnreadableEvent:    {"the upstream sent an unreadable event", "raise attempts"},
	core.AbnormalFinish:     {"the response ended abnormally", "raise attempts"},
	core.FinishWithoutCalls: {"the response announced a tool call and had none", "raise attempts"},
	core.MalformedSignal:    {"the provider reported a malformed call", "raise attempts"},
	core.SignedSplice:       {"a retry could not be joined to what was already shown", "set hold to turn"},
	core.Truncated:          {"the arguments stopped before their end", "raise attempts, or set repair for this tool if part of a call is safe to run"},
	core.Malformed:          {"the arguments were not valid JSON", "raise attempts"},
	core.NameMissing:        {"a tool call had no name", "raise attempts"},
	core.Runaway:            {"the arguments ran on as white space", "raise max_whitespace"},
	core.ServerParseError:   {"the server could not parse the model's tool call", "raise attempts"},
	core.TokenCap:           {"the output token limit was reached", "raise the request's token limit or set max_tokens_ceiling"},
	core.SchemaViolation:    {"the arguments did not fit the tool's schema", "set schema to retry to deliver such calls"},
	core.UnknownTool:        {"the model called a tool that is not declared", "set schema to retry to deliver such calls"},
	core.ToolChoice:         {"the model did not follow tool_choice", "set schema to retry to deliver such turns"},
	core.DeniedTool:         {"policy denies the tool", "remove its deny rule to allow it"},
	core.TextLeak:           {"the model wrote its call as text", "set leaks to promote"},
	core.EmptyTurn:          {"the model gave neither text nor a call", "raise attempts"},
	core.NotTheAPI:          {"the upstream answered with a page, not with its API", "check the upstream setting, and any login that stands before it"},
	core.NotApproved:        {"the program did not approve the calls", "none; its approval hook decides"},
	core.SchemaUnchecked:    {"the arguments could not be checked against the tool's schema in time", "simplify the schema, or set schema to retry to deliver such calls"},
	core.ParameterSwallowed: {"one argument swallowed another", "set schema to retry to deliver such calls"},
	core.TokenEndsValue:     {"an argument ended in template markup", "set schema to retry to deliver such calls"},
	core.Shutdown:           {"wholecall is shutting down", "raise drain"},
	core.Internal:           {"wholecall itself went wrong", "set hold to none to pass such turns unguarded, and report this"},
}

// Refusal says what broke, after how many attempts, whether trying again can help, and what to change.
func (s State) Refusal(fault core.Fault, retry bool, turnID string) string {
	a := advices[fault.Kind]
	switch {
	case fault.Kind == core.OverLimit:
		a = advice{"the turn passed the " + fault.Limit + " limit", "raise max_" + fault.Limit}
	case fault.Kind == core.NotTheAPI:
		a.what += "; " + plain(fault.Detail, " +")
	case fault.Kind == core.Shutdown || fault.Kind == core.NotApproved || !s.attemptsLeft():
	case s.Request.ServerMayAct || s.serverActed:
		a.setting = "none; a request that lets the server act is never sent twice"
	case s.bound():
		a.setting = "set hold to turn, so that such turns can be retried"
	case s.BudgetSpent:
		a.setting = "add a fallback upstream; this one has failed too often to be asked again"
	}
	if retry && fault.Detail != "" {
		a.what += ": " + fault.Detail
	}
	outlook := "Repeating the same request is unlikely to help; rephrase it or use another model"
	if retry {
		outlook = "Trying again may help"
	}
	return fmt.Sprintf("wholecall: %s after %s: %s (%s). %s. Setting: %s. Turn %s.",
		lost(fault.Tool), s.attemptCount(), a.what, fault.Kind, outlook, a.setting, turnID)
}

// CappedNote is the line that stands in for a capped turn's calls.
func (s State) CappedNote(fault core.Fault, turnID string) string {
	a := advices[core.TokenCap]
	return fmt.Sprintf("wholecall: %s after %s: %s (%s). A smaller call may help. Setting: %s. Turn %s.",
		lost(fault.Tool), s.attemptCount(), a.what, fault.Kind, a.setting, turnID)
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
	return text[:min(len(text), 64)]
}
