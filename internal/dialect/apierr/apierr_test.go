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
		return "permanent"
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
		{`{"error":{"code":"never_seen","message":"?"}}`, "transient", "?", 0},
		{`{"error":{"code":1301,"message":"no status"}}`, "transient", "no status", 0},
		{`{"error":{"type":"invalid_request_error","code":500,"message":"mislabelled"}}`, "transient", "mislabelled", 500},
		{`{"error":"runner died"}`, "transient", "runner died", 0},
		{`{"error_message":" lost\n"}`, "transient", "lost", 0},
		{`{"Message":"throttled"}`, "transient", "throttled", 0},
		{`{"error":{"code":400,"message":"bad"}}`, "permanent", "bad", 400},
		{`{"error":{"status":"INVALID_ARGUMENT","message":"bad"}}`, "permanent", "bad", 0},
		{`{"error":{"code":"context_length_exceeded","message":"long"}}`, "permanent", "long", 0},
		{`{"error":{"type":"insufficient_quota","code":429,"message":"pay"}}`, "permanent", "pay", 429},
		{`{"object":"error","type":"BadRequestError","message":"bad"}`, "permanent", "bad", 0},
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
		{400, `[{"error":{"code":400,"message":"in a list"}}]`, "permanent", "in a list"},
		{422, `{"detail":[{"msg":"x"}]}`, "permanent", `[{"msg":"x"}]`},
		{500, `{"error":"invalid tool call arguments"}`, "parse", "invalid tool call arguments"},
		{400, `{"error":"invalid tool call arguments"}`, "permanent", "invalid tool call arguments"},
		{500, `{"error":{"message":"Failed to parse input at pos 3"}}`, "parse", "Failed to parse input at pos 3"},
		{500, `{"error":{"message":"Failed to parse tool call arguments"}}`, "transient", "Failed to parse tool call arguments"},
	} {
		if end := ReadHTTP(c.status, []byte(c.body)); sort(end) != c.sort || end.Reason != c.reason || end.Status != c.status {
			t.Errorf("%d %s: got %s, %q, status %d", c.status, c.body, sort(end), end.Reason, end.Status)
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
