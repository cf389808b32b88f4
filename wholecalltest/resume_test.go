package wholecalltest_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

var twoCallsTokens = len(twoCalls.Reasoning+twoCalls.Text+twoCalls.Calls[0].Args+twoCalls.Calls[1].Args)/4 + 1

type pausedMessage struct {
	Content    []json.RawMessage
	Incomplete []struct{ Type string } `json:"incomplete_content"`
	Reason     string                  `json:"stop_reason"`
	Details    struct {
		Resumption struct{ Token string }
	} `json:"stop_details"`
}

// resumable returns a request that enables resumption; more is added to it.
func resumable(complete []json.RawMessage, token, more string) []byte {
	blocks, _ := json.Marshal(append([]json.RawMessage{}, complete...))
	return fmt.Appendf(nil, `{"anthropic_beta":["resumption-2026-10-08"],"resumption":{"type":"enabled","token":%q},"max_tokens":5%s,
		"messages":[{"role":"user","content":"Go."},{"role":"assistant","content":%s}]}`, token, more, blocks)
}

func mustPost(t *testing.T, url string, body []byte) (m pausedMessage) {
	t.Helper()
	if status, answer := post(t, url, body); status != http.StatusOK || json.Unmarshal([]byte(answer), &m) != nil {
		t.Fatalf("%d %s", status, answer)
	}
	return m
}

func TestAPausedTurnIsResumed(t *testing.T) {
	u := &wholecalltest.Upstream{Model: writer}
	url := start(t, u) + "/v1/messages"
	var complete []json.RawMessage
	var m pausedMessage
	paused := map[string]bool{}
	for m.Reason != "tool_use" && u.Count() < 20 {
		m = mustPost(t, url, resumable(complete, m.Details.Resumption.Token, ""))
		complete = append(complete, m.Content...)
		for _, block := range m.Incomplete {
			paused[block.Type] = true
		}
	}
	whole, _ := json.Marshal(map[string]any{"content": complete, "stop_reason": m.Reason})
	if !says(client.Read("anthropic", false, "", whole), twoCalls) || len(paused) != 3 {
		t.Errorf("after pauses in %v, the turn is %s", paused, whole)
	}
	if u.Tokens() != twoCallsTokens || u.Count() != (twoCallsTokens+4)/5 {
		t.Errorf("%d tokens in %d requests", u.Tokens(), u.Count())
	}
}

func TestAResumedBlockIsReplayed(t *testing.T) {
	url := start(t, &wholecalltest.Upstream{Faults: wholecalltest.Sequence(wholecalltest.Capped), Model: func(*wholecalltest.Request) wholecalltest.Turn {
		return wholecalltest.Turn{Calls: []wholecalltest.Call{{Name: "f", Args: `{"a":"bcdef"}`}}}
	}}) + "/v1/messages"
	_, first := post(t, url, resumable(nil, "", `,"stream":true`))
	_, token, _ := strings.Cut(first, `"token":"`)
	token, _, _ = strings.Cut(token, `"`)
	_, second := post(t, url, resumable(nil, token, `,"stream":true`))
	if !strings.Contains(first, `"index":0,"incomplete":true`) || !strings.Contains(second, `"{\"a\":\"b"},"replayed":true`) ||
		strings.Count(second, "replayed") != 1 || client.Read("anthropic", true, "", []byte(second)).Calls[0].Args != `{"a":"bcdef"}` {
		t.Errorf("%s\n%s", first, second)
	}
}

func TestAWrongResumptionIsRefused(t *testing.T) {
	url := start(t, &wholecalltest.Upstream{Model: writer}) + "/v1/messages"
	token := mustPost(t, url, resumable(nil, "", "")).Details.Resumption.Token
	text := []json.RawMessage{[]byte(`{"type":"text","text":"Hm."}`)}
	for reason, body := range map[string][]byte{
		"resumption_token_invalid":   resumable(nil, token+"x", ""),
		"resumption_token_required":  resumable(text, "", ""),
		"resumption_request_changed": resumable(text, token, ""),
		"system: ":                   resumable(nil, token, `,"system":"Be brief."`),
		"Extra inputs":               bytes.Replace(resumable(nil, token, ""), []byte("2026"), []byte("2020"), 1),
	} {
		if status, answer := post(t, url, body); status != http.StatusBadRequest || !strings.Contains(answer, reason) {
			t.Errorf("want %s, got %d %s", reason, status, answer)
		}
	}
	mustPost(t, url, resumable(nil, token, `,"service_tier":"auto"`))
}

func get(t *testing.T, url string) (status int, body []byte) {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ = io.ReadAll(response.Body)
	return response.StatusCode, body
}

var responseID = regexp.MustCompile(`resp_\w+`)

func TestABackgroundStreamIsResumed(t *testing.T) {
	u := &wholecalltest.Upstream{Model: writer, Tag: "t", Faults: wholecalltest.Sequence(wholecalltest.CutStream)}
	url := start(t, u) + "/v1/responses"
	_, cut := post(t, url, []byte(`{"input":"Go.","background":true,"stream":true}`))
	_, rest := get(t, fmt.Sprintf("%s/%s?stream=true&starting_after=%d", url, responseID.FindString(cut), strings.Count(cut, "\n\n")-1))
	joined := client.Read("responses", true, "text/event-stream", append([]byte(cut), rest...))
	if !says(joined, twoCalls) || joined.Flaws != nil || len(rest) == 0 || u.Tokens() != twoCallsTokens || !u.Exchanges()[1].Resumed {
		t.Errorf("flaws %q after %d tokens:\n%s%s", joined.Flaws, u.Tokens(), cut, rest)
	}
	if status, _ := get(t, url+"/resp_other?stream=true"); status != http.StatusNotFound {
		t.Errorf("an unknown response has status %d", status)
	}
}

func TestABackgroundResponseIsPolled(t *testing.T) {
	url := start(t, &wholecalltest.Upstream{Model: writer, Tag: "t"}) + "/v1/responses"
	_, queued := post(t, url, []byte(`{"input":"Go.","background":true}`))
	_, done := get(t, url+"/"+responseID.FindString(queued))
	if !strings.Contains(queued, `"status":"queued"`) || !says(client.Read("responses", false, "", done), twoCalls) {
		t.Errorf("%s\n%s", queued, done)
	}
	if status, _ := get(t, url+"/"+responseID.FindString(queued)+"?stream=true"); status != http.StatusBadRequest {
		t.Errorf("a stream of it has status %d", status)
	}
}
