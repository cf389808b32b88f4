package fault

import (
	"net/http"

	"github.com/wholecall/wholecall/internal/mock/wire"
)

var overloaded = wire.Failure{Status: http.StatusServiceUnavailable, Message: "The server is overloaded. Try again later."}

var deliveryFaults = []Fault{
	{Name: "cut-stream", Explain: "the socket drops in the middle of a call",
		scope: everywhere, Delivery: Delivery{Mishap: Drop, At: wire.InCall}},
	{Name: "clean-eof", Explain: "the body ends cleanly in the middle of a call",
		scope: everywhere, Delivery: Delivery{Mishap: End, At: wire.InCall}},
	{Name: "cut-between-calls", Explain: "the body ends after the first call, which is whole",
		Calls: 1, scope: streamed(wire.Dialects...), Delivery: Delivery{Mishap: End, At: wire.AfterFirstCall}},
	{Name: "cut-before-args", Explain: "the body ends after a call's name",
		Calls: 1, scope: fragments, Delivery: Delivery{Mishap: End, At: wire.BeforeArgs}},
	{Name: "cut-in-text", Explain: "the socket drops in the text before the calls",
		scope: streamed(wire.Dialects...), Delivery: Delivery{Mishap: Drop, At: wire.InText},
		edit: func(_ *wire.Request, r *wire.Reply) bool { return r.Text != "" }},
	{Name: "connect-failed", Explain: "the socket closes before any response",
		scope: everywhere, Delivery: Delivery{Mishap: Hangup}},
	{Name: "stall", Explain: "the stream goes silent in a call until the client gives up",
		scope: everywhere, Delivery: Delivery{Mishap: Stall, At: wire.InCall}},
	{Name: "unreadable-event", Explain: "one event of a call loses its second half",
		Calls: 1, scope: streamed(wire.Dialects...), Delivery: Delivery{Mishap: Garble, At: wire.InCall}},
	{Name: "in-band-error", Explain: "HTTP 200, then an overload error in the middle of a call",
		scope:    scope{wire.Dialects, []string{wire.Chat}},
		Delivery: Delivery{Mishap: Interrupt, At: wire.InCall, Failure: overloaded}},
	{Name: "permanent-error", Explain: "HTTP 200, then an invalid-request error inside a call",
		scope: streamed(wire.Chat, wire.Responses, wire.Anthropic, wire.Gemini, wire.Bedrock),
		Delivery: Delivery{Mishap: Interrupt, At: wire.InCall,
			Failure: wire.Failure{Status: http.StatusBadRequest, Message: "The prompt was rejected."}}},
	{Name: "http-error", Explain: "HTTP 503",
		scope: everywhere, Delivery: Delivery{Mishap: Refuse, Failure: overloaded}},
	{Name: "rate-limited", Explain: "HTTP 429, with Retry-After: 1",
		scope: everywhere, Delivery: Delivery{Mishap: Refuse,
			Failure: wire.Failure{Status: http.StatusTooManyRequests, Message: "Rate limit reached."}}},
	{Name: "server-parse-error", Explain: "HTTP 500: the server could not parse its own model's call",
		Calls: 1, scope: both(wire.Chat, wire.Ollama), Delivery: Delivery{Mishap: Refuse, Failure: wire.Failure{
			Status: http.StatusInternalServerError, Code: "tool_use_failed",
			Message: "error parsing tool call: unexpected end of JSON input"}}},
}

var endingFaults = []Fault{
	{Name: "capped", Explain: "the token limit cuts a call, and the finish reason says so",
		Calls: 1, scope: everywhere, edit: stopsShort(wire.Length)},
	{Name: "capped-disguised", Explain: "the token limit cuts a call; only the usage shows it",
		Calls: 1, scope: everywhere, edit: cappedInDisguise},
	{Name: "capped-valid", Explain: "the token limit cuts a call, and the server closes the JSON",
		Calls: 1, scope: everywhere, edit: cappedAndClosed},
	{Name: "filtered", Explain: "a content filter stops the turn in a call",
		Calls: 1, scope: both(wire.Chat, wire.Responses, wire.Anthropic, wire.Gemini, wire.Bedrock), edit: stopsShort(wire.Filter)},
	{Name: "abnormal-finish", Explain: "a call is cut, with the finish reason abort or OTHER",
		Calls: 1, scope: both(wire.Chat, wire.Gemini), edit: stopsShort(wire.Aborted)},
	{Name: "malformed-call-signal", Explain: "no call, and the finish MALFORMED_FUNCTION_CALL or its like",
		Calls: 1, scope: both(wire.Gemini, wire.Bedrock), edit: losesCalls(wire.MalformedCall)},
	{Name: "finish-without-calls", Explain: "the finish reason announces calls that never came",
		Calls: 1, scope: both(wire.Chat, wire.Anthropic, wire.Bedrock), edit: losesCalls(wire.ToolCalls)},
}

// cutShort halves the last call. Where arguments travel as an object, the server has closed it.
func cutShort(req *wire.Request, r *wire.Reply) {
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

func stopsShort(finish wire.Finish) func(*wire.Request, *wire.Reply) bool {
	return func(req *wire.Request, r *wire.Reply) bool {
		cutShort(req, r)
		r.Finish = finish
		if finish == wire.Length && req.Cap > 0 {
			r.OutputTokens = req.Cap
		}
		return true
	}
}

func cappedInDisguise(req *wire.Request, r *wire.Reply) bool {
	if req.Cap == 0 {
		return false
	}
	cutShort(req, r)
	r.OutputTokens = req.Cap
	return true
}

func cappedAndClosed(req *wire.Request, r *wire.Reply) bool {
	c := r.Last()
	if c.FreeForm {
		return false
	}
	stopsShort(wire.Length)(req, r)
	c.Fragments = r.Split(closed(c.Args))
	return true
}

func losesCalls(finish wire.Finish) func(*wire.Request, *wire.Reply) bool {
	return func(_ *wire.Request, r *wire.Reply) bool {
		r.Calls, r.Finish = nil, finish
		return true
	}
}
