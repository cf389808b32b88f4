// Package apierr reads providers' error objects. Gateways pass one provider's
// errors through another's API, so all dialects share one reading.
package apierr

import (
	"net/http"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// permanent holds the codes and types, in lower case, of errors that a retry cannot cure.
var permanent = map[string]bool{
	"authentication_error": true, "billing_error": true, "bad_request": true, "badrequesterror": true,
	"content_filter": true, "content_policy_violation": true, "context_length_exceeded": true,
	"cyber_policy": true, "exceed_context_size_error": true, "failed_precondition": true,
	"insufficient_quota": true, "invalid_api_key": true, "invalid_argument": true, "invalid_image": true,
	"invalid_prompt": true, "invalid_request": true, "invalid_request_error": true, "model_not_found": true,
	"not_found": true, "not_found_error": true, "permission_denied": true, "permission_error": true,
	"request_too_large": true, "unauthenticated": true, "usage_not_included": true,
}

const maxReason = 500

// Read classifies an error that came inside a 2xx reply. doc is the error itself
// or an object with an "error" key. An error that is not known to be permanent is transient.
func Read(doc rawjson.Value) core.Ending { return read(doc, 0) }

// ReadHTTP reads the body of an HTTP error, which need not be JSON.
func ReadHTTP(status int, body []byte) core.Ending {
	doc, ok := rawjson.Parse(body)
	if !ok {
		return core.Ending{Reason: clip(string(body)), Status: status}
	}
	return read(doc.First().Or(doc), status) // Gemini may wrap it in an array
}

func read(doc rawjson.Value, status int) core.Ending {
	inner := doc.Get("error").Or(doc)
	message := inner.Get("message").Or(inner.Get("Message")).Or(inner.Get("error_message")).Or(inner.Get("detail")).Or(inner)
	reason := string(message)
	if message.IsString() {
		reason = message.Text()
	}
	end := core.Ending{Fault: core.InBandError, Reason: clip(reason), Error: slices.Clone(doc), Status: status}

	var names []string
	for _, key := range []string{"code", "type", "status", "status_code"} {
		if n := inner.Get(key).IntOr(0); n >= 400 && n < 600 && end.Status == 0 {
			end.Status = n
		}
		names = append(names, strings.ToLower(inner.Get(key).Text()))
	}
	switch {
	case slices.Contains(names, "tool_use_failed") || badModelOutput(reason, end.Status):
		end.Fault = core.ServerParseError
	case slices.Contains(names, "insufficient_quota"): // comes with status 429
		end.Class = core.Rejected
	case end.Status != 0 && core.Transient(end.Status):
	case end.Status != 0 || slices.ContainsFunc(names, func(name string) bool { return permanent[name] }):
		end.Class = core.Rejected
	}
	return end
}

// badModelOutput reports whether a server says that it could not parse the model's call.
// Complaints about the history look alike, and no retry cures those: llama.cpp's
// "Failed to parse tool call arguments", and Ollama's last phrase under status 400.
func badModelOutput(message string, status int) bool {
	message = strings.ToLower(message)
	return strings.Contains(message, "error parsing tool call") ||
		strings.Contains(message, "failed to parse input at pos") ||
		strings.Contains(message, "invalid sequence as part of tooluse") ||
		strings.Contains(message, "invalid tool call arguments") && status != http.StatusBadRequest
}

func clip(text string) string {
	if text = strings.TrimSpace(text); len(text) > maxReason {
		return strings.ToValidUTF8(text[:maxReason], "") + "…"
	}
	return text
}
