package apierr

import (
	"testing"
	"time"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

func TestWaits(t *testing.T) {
	for body, want := range map[string]time.Duration{
		`{"error":{"code":"rate_limit_exceeded","message":"Limit 30000, Used 22999. Please try again in 11.5s."}}`: 11500 * time.Millisecond,
		`{"error":{"message":"Please try again in 20ms. Visit the docs."}}`:                                        20 * time.Millisecond,
		`{"error":{"message":"Please try again in 1m30.5s"}}`:                                                      90500 * time.Millisecond,
		`{"error":{"message":"Please retry after 6 seconds."}}`:                                                    6 * time.Second,
		`{"error":{"message":"Wait 2 minutes before you go on."}}`:                                                 2 * time.Minute,
		`{"error":{"code":429,"details":[{"@type":"Help"},{"@type":"RetryInfo","retryDelay":"40s"}]}}`:             40 * time.Second,
		`{"error":{"message":"busy","retry_after":3}}`:                                                             3 * time.Second,
		`{"message":"busy","retryAfterMs":1500}`:                                                                   1500 * time.Millisecond,
		`{"error":{"code":429,"metadata":{"raw":"{\"error\":{\"retry_after_seconds\":4}}"}}}`:                      4 * time.Second,
		`{"error":{"message":"busy","retry_after":99999999999999999999}}`:                                          maxWait,
		`{"error":{"message":"busy","retry_after":"2026-12-31T10:00:00Z"}}`:                                        0,
		`{"error":{"message":"Please try again in 5 different ways, or send 3 messages."}}`:                        0,
		`{"error":{"code":"insufficient_quota","message":"Try again in 5s."}}`:                                     0,
	} {
		if inReply, asStatus := Read(rawjson.Value(body)).Wait, ReadHTTP(429, []byte(body)).Wait; inReply != want || asStatus != want {
			t.Errorf("%s: got %v and %v, want %v", body, inReply, asStatus, want)
		}
	}
}

func TestMaxCap(t *testing.T) {
	for _, c := range []struct {
		status  int
		message string
		want    int
	}{
		{400, "max_tokens: 128000 > 64000, which is the maximum allowed number of output tokens for claude-sonnet-4-5-20250929", 64000},
		{400, "max_tokens is too large: 32768. This model supports at most 16384 completion tokens, whereas you provided 32768.", 16384},
		{400, "it has a maxOutputTokens value of 131072 but the supported range is from 1 (inclusive) to 65537 (exclusive).", 65536},
		{400, "The maximum tokens you requested exceeds the model limit of 4096. Try again with a value that is lower than 4096.", 4096},
		{400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", 8192},
		{402, "This request requires more credits, or fewer max_tokens. You requested up to 8192 tokens, but can only afford 5120.", 5120},
		{400, "Error code: 400 - gpt-oss-120b allows at most 32,768 output tokens. Retried 2 times.", 32768},
		{422, "max_completion_tokens must be <= 100", 100},
		{400, "input length and `max_tokens` exceed context limit: 190000 + 20000 > 200000", 0},
		{400, "temperature must be at most 20", 0},
		{429, "This would exceed the rate limit of 8000 output tokens per minute.", 0},
	} {
		if got := ReadHTTP(c.status, rawjson.Object("error", rawjson.Object("message", c.message))).MaxCap; got != c.want {
			t.Errorf("%s: got %d, want %d", c.message, got, c.want)
		}
	}
}
