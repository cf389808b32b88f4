package fault

import (
	"cmp"
	"net/http"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

var overloaded = provider.Failure{Status: http.StatusServiceUnavailable, Message: "The server is overloaded. Try again later."}

var deliveryFaults = []Fault{
	{Name: "cut-stream", Explain: "the socket drops in the middle of a call",
		scope: everywhere, Delivery: Delivery{Mishap: Drop, At: provider.InCall}},
	{Name: "clean-eof", Explain: "the body ends cleanly in the middle of a call",
		scope: everywhere, Delivery: Delivery{Mishap: End, At: provider.InCall}},
	{Name: "cut-between-calls", Explain: "the body ends after the first call, which is whole",
		Calls: 1, scope: streamed(provider.Dialects...), Delivery: Delivery{Mishap: End, At: provider.AfterFirstCall}},
	{Name: "cut-before-args", Explain: "the body ends after a call's name",
		Calls: 1, scope: fragments, Delivery: Delivery{Mishap: End, At: provider.BeforeArgs}},
	{Name: "cut-in-text", Explain: "the socket drops in the text before the calls",
		scope: streamed(provider.Dialects...), Delivery: Delivery{Mishap: Drop, At: provider.InText},
		edit: func(_ *provider.Request, r *provider.Reply) bool { return r.Text != "" }},
	{Name: "cut-in-reasoning", Explain: "the socket drops in shown reasoning, before its signature",
		scope: streamed(provider.Dialects...), Delivery: Delivery{Mishap: Drop, At: provider.InReasoning},
		edit: always(func(r *provider.Reply) { r.Reasoning = cmp.Or(r.Reasoning, "Let me think about what is needed here.") })},
	{Name: "cut-anywhere", Explain: "the socket drops at a point that differs with each request",
		scope: streamed(provider.Dialects...), Delivery: Delivery{Mishap: Drop, At: provider.Anywhere}},
	{Name: "connect-failed", Explain: "the socket closes before any response",
		scope: everywhere, Delivery: Delivery{Mishap: Hangup}},
	{Name: "stall", Explain: "the stream goes silent in a call until the client gives up",
		scope: everywhere, Delivery: Delivery{Mishap: Stall, At: provider.InCall}},
	{Name: "unreadable-event", Explain: "one event of a call loses its second half",
		Calls: 1, scope: streamed(provider.Dialects...), Delivery: Delivery{Mishap: Garble, At: provider.InCall}},
	{Name: "in-band-error", Explain: "HTTP 200, then an overload error in the middle of a call",
		scope:    scope{provider.Dialects, []string{provider.Chat}},
		Delivery: Delivery{Mishap: Interrupt, At: provider.InCall, Failure: overloaded}},
	{Name: "permanent-error", Explain: "HTTP 200, then an invalid-request error inside a call",
		scope: streamed(provider.Chat, provider.Responses, provider.Anthropic, provider.Gemini, provider.Bedrock, provider.Interactions),
		Delivery: Delivery{Mishap: Interrupt, At: provider.InCall,
			Failure: provider.Failure{Status: http.StatusBadRequest, Code: "invalid_prompt", Message: "The prompt was rejected."}}},
	{Name: "parser-exception", Explain: "HTTP 200, then a parser's exception with the code 400",
		Calls: 1, scope: chatStream, Delivery: Delivery{Mishap: Interrupt, At: provider.InCall,
			Failure: provider.Failure{Status: http.StatusBadRequest, Exception: true, Message: "substring not found"}}},
	{Name: "http-error", Explain: "HTTP 503",
		scope: everywhere, Delivery: Delivery{Mishap: Refuse, Failure: overloaded}},
	{Name: "rate-limited", Explain: "HTTP 429, with Retry-After: 1",
		scope: everywhere, Delivery: Delivery{Mishap: Refuse,
			Failure: provider.Failure{Status: http.StatusTooManyRequests, Message: "Rate limit reached."}}},
	{Name: "server-parse-error", Explain: "HTTP 500: the server could not parse its own model's call",
		Calls: 1, scope: both(provider.Chat, provider.Ollama), Delivery: Delivery{Mishap: Refuse, Failure: provider.Failure{
			Status: http.StatusInternalServerError, Code: "tool_use_failed",
			Message: "error parsing tool call: unexpected end of JSON input"}}},
}

var endingFaults = []Fault{
	{Name: "capped", Explain: "the token limit cuts a call, and the finish reason says so",
		Calls: 1, scope: everywhere, edit: stopsShort(provider.Length)},
	{Name: "capped-disguised", Explain: "the token limit cuts a call; only the usage shows it",
		Calls: 1, scope: everywhere, edit: cappedInDisguise},
	{Name: "capped-valid", Explain: "the token limit cuts a call, and the server closes the JSON",
		Calls: 1, scope: everywhere, edit: cappedAndClosed},
	{Name: "filtered", Explain: "a content filter stops the turn in a call",
		Calls: 1, scope: both(provider.Chat, provider.Responses, provider.Anthropic, provider.Gemini, provider.Bedrock), edit: stopsShort(provider.Filter)},
	{Name: "abnormal-finish", Explain: "a call is cut, with the finish reason abort or OTHER",
		Calls: 1, scope: both(provider.Chat, provider.Gemini), edit: stopsShort(provider.Aborted)},
	{Name: "malformed-call-signal", Explain: "no call, and the finish MALFORMED_FUNCTION_CALL or its like",
		Calls: 1, scope: both(provider.Gemini, provider.Bedrock), edit: losesCalls(provider.MalformedCall)},
	{Name: "finish-without-calls", Explain: "the finish reason announces calls that never came",
		Calls: 1, scope: both(provider.Chat, provider.Anthropic, provider.Bedrock), edit: losesCalls(provider.ToolCalls)},
}

// cutShort halves the last call. Where arguments travel as an object, the server has closed it.
func cutShort(req *provider.Request, r *provider.Reply) {
	c := r.Last()
	asText := Fault{scope: argumentText}
	switch {
	case c.FreeForm:
		c.Fragments = r.Split(firstHalf(c.Args))
	case asText.Inject(req, r):
		c.Fragments = r.Split(partial(c.Args))
	default:
		c.Fragments = r.Split(closed(c.Args))
	}
}

func stopsShort(finish provider.Finish) func(*provider.Request, *provider.Reply) bool {
	return func(req *provider.Request, r *provider.Reply) bool {
		cutShort(req, r)
		r.Finish = finish
		if finish == provider.Length && req.Cap > 0 {
			r.OutputTokens = req.Cap
		}
		return true
	}
}

func cappedInDisguise(req *provider.Request, r *provider.Reply) bool {
	if req.Cap == 0 {
		return false
	}
	cutShort(req, r)
	r.OutputTokens = req.Cap
	return true
}

func cappedAndClosed(req *provider.Request, r *provider.Reply) bool {
	c := r.Last()
	if c.FreeForm {
		return false
	}
	stopsShort(provider.Length)(req, r)
	c.Fragments = r.Split(closed(c.Args))
	return true
}

func losesCalls(finish provider.Finish) func(*provider.Request, *provider.Reply) bool {
	return func(_ *provider.Request, r *provider.Reply) bool {
		r.Calls, r.Finish = nil, finish
		return true
	}
}
