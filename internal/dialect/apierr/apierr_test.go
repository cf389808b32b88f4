package apierr

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// sort names what a turn does about an error.
func sort(end core.Ending) string {
	switch {
	case end.Class == core.Rejected:
		return "final"
	case end.Fault == core.ServerParseError:
		return "parse"
	}
	return "transient"
}

func TestRead(t *testing.T) {
	for _, c := range []struct {
		doc, sort, reason string
		status            int
	}{
		{`{"error":{"code":503,"message":"busy"}}`, "transient", "busy", 503},
		{`{"error":{"code":"429","message":"slow down"}}`, "transient", "slow down", 429},
		{`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, "transient", "Overloaded", 0},
		{`{"error":{"code":"never_seen","message":"?"}}`, "final", "?", 0},
		{`{"error":{"code":1301,"message":"no status"}}`, "transient", "no status", 0},
		{`{"error":{"type":"invalid_request_error","code":500,"message":"mislabelled"}}`, "transient", "mislabelled", 0},
		{`{"error":"runner died"}`, "transient", "runner died", 0},
		{`{"error_message":" lost\n"}`, "transient", "lost", 0},
		{`{"Message":"throttled"}`, "transient", "throttled", 0},
		{`{"error":{"code":400,"message":"bad"}}`, "parse", "bad", 0},
		{`{"error":{"type":"BadRequestError","code":400,"message":"'name'"}}`, "parse", "'name'", 0},
		{`{"error":{"type":"InternalServerError","code":500,"message":"list index out of range"}}`, "parse", "list index out of range", 500},
		{`{"error":{"type":"BadRequestError","code":400,"message":"context too long"}}`, "final", "context too long", 400},
		{`{"error":{"code":400,"message":"max_tokens is at most 4096"}}`, "final", "max_tokens is at most 4096", 400},
		{`{"error":{"type":"never_seen","code":400,"message":"bad"}}`, "final", "bad", 400},
		{`{"error":{"code":403,"message":"no"}}`, "final", "no", 403},
		{`{"error":{"code":1301,"message":"may hold sensitive content"}}`, "final", "may hold sensitive content", 0},
		{`{"error":{"status":"INVALID_ARGUMENT","message":"bad"}}`, "final", "bad", 0},
		{`{"error":{"code":"context_length_exceeded","message":"long"}}`, "final", "long", 0},
		{`{"error":{"type":"insufficient_quota","code":429,"message":"pay"}}`, "final", "pay", 429},
		{`{"object":"error","type":"BadRequestError","message":"bad"}`, "final", "bad", 0},
		{`{"error":{"code":"tool_use_failed","type":"invalid_request_error","status_code":400,"message":"x"}}`, "parse", "x", 400},
		{`{"error":"Error parsing tool call: x"}`, "parse", "Error parsing tool call: x", 0},
	} {
		end := Read(rawjson.Value(c.doc))
		if sort(end) != c.sort || end.Reason != c.reason || end.Status != c.status || string(end.Error) != c.doc {
			t.Errorf("%s: got %s, %q, status %d, error %s", c.doc, sort(end), end.Reason, end.Status, end.Error)
		}
	}
}

func TestReadHTTP(t *testing.T) {
	for _, c := range []struct {
		status             int
		body, sort, reason string
	}{
		{502, "<html>Bad gateway</html>\n", "transient", "<html>Bad gateway</html>"},
		{503, "", "transient", ""},
		{500, `{"error":{"code":400,"message":"the status counts"}}`, "transient", "the status counts"},
		{400, `[{"error":{"code":400,"message":"in a list"}}]`, "final", "in a list"},
		{422, `{"detail":[{"msg":"x"}]}`, "final", `[{"msg":"x"}]`},
		{500, `{"error":"invalid tool call arguments"}`, "parse", "invalid tool call arguments"},
		{400, `{"error":"invalid tool call arguments"}`, "final", "invalid tool call arguments"},
		{500, `{"error":{"message":"Failed to parse input at pos 3"}}`, "parse", "Failed to parse input at pos 3"},
		{500, `{"error":{"message":"Failed to parse tool call arguments"}}`, "final", "Failed to parse tool call arguments"},
	} {
		if end := ReadHTTP(c.status, []byte(c.body)); sort(end) != c.sort || end.Reason != c.reason || end.Status != c.status {
			t.Errorf("%d %s: got %s, %q, status %d", c.status, c.body, sort(end), end.Reason, end.Status)
		}
	}
}

func TestNamesDecide(t *testing.T) {
	for want, names := range map[string]string{
		"transient": `server_error rate_limit_exceeded slow_down server_is_overloaded flex_unavailable vector_store_timeout connection_failed
			internal_error api_error timeout_error server provider_overloaded UNAVAILABLE INTERNAL RESOURCE_EXHAUSTED DEADLINE_EXCEEDED
			throttlingException modelStreamErrorException internalServerException InternalServerError shard_timed_out load_balancer_timeout unreachable_backend None unmapped`,
		"final": `invalid_prompt bio_policy data_residency_mismatch misalignment_policy_violation insufficient_quota credit_balance_exhausted
			usage_not_included project_spend_limit_exceeded linked_organization_billing_unavailable context_length_exceeded image_fetch_timeout
			validationException invalid_timeout quota_exceeded`,
	} {
		for name := range strings.FieldsSeq(names) {
			for _, doc := range []rawjson.Value{
				rawjson.Object("type", "error", "code", name, "message", "m"),
				rawjson.Object("type", "error", "error", rawjson.Object("type", name, "message", "m")),
				rawjson.Object("error", rawjson.Object("code", 502, "metadata", rawjson.Object("error_type", name))),
				rawjson.Object("message", "m", "__type", name),
			} {
				for _, end := range []core.Ending{Read(doc), ReadHTTP(429, doc), ReadHTTP(503, doc)} {
					if sort(end) != want || string(end.Error) != string(doc) {
						t.Errorf("status %d, %s: got %s, error %s", end.Status, doc, sort(end), end.Error)
					}
				}
			}
		}
	}
}

func TestWhatOutweighsAName(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, sort string
	}{
		{429, `{"error":{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}}`, "final"},
		{429, `{"error":{"type":"tokens","code":"rate_limit_exceeded"}}`, "transient"},
		{429, `{"error":{"status":"RESOURCE_EXHAUSTED","message":"You exceeded your current quota, check your plan and billing details."}}`, "transient"},
		{429, `{"error":{"code":"1302","message":"Too fast"}}`, "transient"},
		{429, `{"error":{"code":"1113","message":"Insufficient balance"}}`, "final"},
		{502, `{"error":{"code":502,"metadata":{"raw":"{\"error\":{\"code\":\"cyber_policy\"}}"}}}`, "final"},
		{502, `{"error":{"code":502,"metadata":{"raw":"{\"error\":{\"code\":\"odd\"}}"}}}`, "transient"},
		{429, `{"error":{"code":"never_seen"}}`, "final"},
		{500, `{"error":{"code":"never_seen"}}`, "final"},
		{504, `{"error":{"code":"never_seen"}}`, "transient"},
		{503, `{"error":{"code":"never_seen","message":"The prompt was flagged."}}`, "final"},
		{429, `{"error":{"code":"never_seen","message":"Try again in 2s."}}`, "transient"},
		{429, `{"error":{"code":"insufficient_quota","message":"Try again in 2s."}}`, "final"},
		{429, `{"error":{"code":"quota_exceeded","message":"Try again in 9h."}}`, "final"},
		{429, `{"code":"token_quota_exceeded","type":"too_many_tokens_error","message":"Tokens per minute limit exceeded"}`, "transient"},
		{429, `{"code":"token_quota_exceeded","type":"too_many_tokens_error","message":"Tokens per day limit exceeded"}`, "final"},
		{429, `{"code":"Some resource has been exhausted","error":"Too many requests."}`, "transient"},
		{429, `{"code":"Some resource has been exhausted","error":"Your team has reached its monthly spending limit."}`, "final"},
		{401, `{"error":{"type":"api_error"}}`, "final"},
		{403, "<html>Forbidden</html>", "final"},
		{404, "", "final"},
		{429, "slow down", "transient"},
		{503, "<html>See our usage policy</html>", "transient"},
	} {
		if got := sort(ReadHTTP(c.status, []byte(c.body))); got != c.sort {
			t.Errorf("%d %s: got %s", c.status, c.body, got)
		}
	}
}

func TestParsersAreKnownByKind(t *testing.T) {
	for _, message := range []string{
		"The model produced output that does not match the expected peg-gemma4 format",
		"Invalid diff: now finding less tool calls!",
		"XML syntax error on line 2: unexpected EOF",
		"failed to parse JSON: invalid character '}'",
		"empty function name",
		"incomplete GLM tool call: no closing tag",
		"failed to parse XML: EOF",
		"mismatched arg_key and arg_value counts: 2 keys, 1 values",
		"failed to parse Laguna JSON tool call: EOF",
		"tool 'grep' not found",
		"unexpected end of JSON input",
		"invalid character ']' after object key:value pair",
		"Unexpected token 12 while expecting start token 200006",
		"unexpected tokens remaining in message header",
	} {
		doc := rawjson.Object("error", message)
		for _, end := range []core.Ending{Read(doc), ReadHTTP(500, doc), ReadHTTP(500, []byte(message))} {
			if sort(end) != "parse" || end.Cures != nil {
				t.Errorf("%q: got %s, cures %v", message, sort(end), end.Cures)
			}
		}
	}
	for message, want := range map[string]string{
		"1 validation error for list[function-wrap[f]]\n  Invalid JSON: EOF while parsing a string": "parse",
		"Expecting ',' delimiter: line 1 column 54":                                                 "final",
		"unexpected end of JSON input":                                                              "final",
	} {
		if got := sort(ReadHTTP(400, rawjson.Object("message", message, "type", "BadRequestError"))); got != want {
			t.Errorf("400 %q: got %s", message, got)
		}
	}
}

func TestLongReasonIsClippedBetweenCharacters(t *testing.T) {
	reason := ReadHTTP(500, []byte(strings.Repeat("€", maxReason))).Reason
	if want := strings.Repeat("€", maxReason/3) + "…"; reason != want || !utf8.ValidString(reason) {
		t.Errorf("got %q", reason)
	}
}

func TestTransient(t *testing.T) {
	for status, want := range map[int]bool{400: false, 401: false, 404: false, 408: true, 409: true, 422: false, 429: true, 500: true, 529: true} {
		if core.Transient(status) != want {
			t.Errorf("%d: want %v", status, want)
		}
	}
}
