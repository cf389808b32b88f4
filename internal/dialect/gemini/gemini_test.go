package gemini

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/e2e/replay"
	"github.com/wholecall/wholecall/internal/engine/judge"
)

const (
	eventsPath   = "/v1beta/models/m:streamGenerateContent?alt=sse"
	arrayPath    = "/v1beta/models/m:streamGenerateContent"
	documentPath = "/v1beta/models/m:generateContent"
	vertexPath   = "/v1/projects/p/locations/l/publishers/google/models/m:generateContent"

	request   = `{"contents":[],"tools":[{"functionDeclarations":[{"name":"write"},{"name":"store"},{"name":"sum"},{"name":"get_time"}]}]}`
	textChunk = `{"candidates":[{"content":{"role":"model","parts":[{"text":"a\nb"}]},"index":0}],"usageMetadata":{"promptTokenCount":9},"responseId":"r"}`
	callChunk = `{"candidates":[{"content":{"role":"model","parts":[{"functionCall":{"name":"store"}}]},"finishReason":"STOP"}],"responseId":"r"}`
)

func TestPaths(t *testing.T) {
	for path, want := range map[string]string{
		documentPath: "/v1beta/models/n%201:generateContent",
		vertexPath:   "/v1/projects/p/locations/l/publishers/google/models/n%201:generateContent",
		"/v1beta/models/gemini/m%3AstreamGenerateContent": "/v1beta/models/n%201%3AstreamGenerateContent",
		"/v1beta/tunedModels/t:generateContent":           "/v1beta/models/n%201:generateContent",
		"/v1beta/models/m:countTokens":                    "",
		"/v1beta/models/m:batchGenerateContent":           "",
		"/v1beta/models/generateContent":                  "",
	} {
		got := ""
		if (Dialect{}).Match(path) {
			got, _ = Dialect{}.Retarget(path, []byte(request), "models/n 1")
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
	if r := replay.Setup(t, Dialect{}, "/v1/models/a%20b:streamGenerateContent", request).Request; r.Model != "a b" || !r.Stream {
		t.Errorf("got model %q, stream %v", r.Model, r.Stream)
	}
}

func TestAuthorize(t *testing.T) {
	for _, c := range []struct{ path, key, header, want string }{
		{documentPath, "k", "X-Goog-Api-Key", "k"},
		{vertexPath, "ya29.k", "Authorization", "Bearer ya29.k"},
		{vertexPath, "AIzak", "X-Goog-Api-Key", "AIzak"},
	} {
		h := http.Header{}
		Dialect{}.Authorize(h, c.path, c.key)
		if len(h) != 1 || h.Get(c.header) != c.want {
			t.Errorf("%s with %s: got %v", c.path, c.key, h)
		}
	}
}

func TestWhichRequestsAreBound(t *testing.T) {
	for fields, want := range map[string]core.Binding{
		`"generation_config":{"thinking_config":{"include_thoughts":true}}`: core.BindNone,
		`"continuationToken":"dG9r"`:                                        core.BindOpaque,
	} {
		if got := replay.Setup(t, Dialect{}, documentPath, `{"contents":[],`+fields+`}`).Request.Binding; got != want {
			t.Errorf("%s: got %v", fields, got)
		}
	}
}

func TestWhichToolsLetTheServerAct(t *testing.T) {
	for tool, want := range map[string]bool{
		`{"googleSearch":{}}`: false, `{"url_context":{}}`: false, `{"computerUse":{}}`: false, `{"mcpServers":[]}`: false, `{"sendMail":null}`: false,
		`{"codeExecution":{}}`: true, `{"mcpServers":[{}]}`: true, `{"sendMail":{}}`: true,
	} {
		if got := replay.Setup(t, Dialect{}, documentPath, `{"contents":[],"tools":[`+tool+`]}`).Request.ServerMayAct; got != want {
			t.Errorf("%s: got %v", tool, got)
		}
	}
}

func TestRecognize(t *testing.T) {
	for head, want := range map[string]bool{
		callChunk:                                                     true,
		"\ufeff[" + textChunk[:60]:                                    true,
		": hi\r\n\r\ndata: " + textChunk[:60]:                         true,
		`{"promptFeedback":{"blockReason":"SAFETY"}}`:                 true,
		`{"error":{"code":503,"message":"m","status":"UNAVAILABLE"}}`: true,
		`{"error":{"code":503,"message":"m"}}`:                        false,
		`{"candidates":[{"name":"Ann","content":"a CV"}]}`:            false,
		`{"fixture":` + callChunk + `}`:                               false,
		`[1,2]`:                                                       false,
		``:                                                            false,
	} {
		if got := (Dialect{}).Recognize([]byte(head)); got != want {
			t.Errorf("%q: got %v", head, got)
		}
	}
	for dialect, replies := range replay.Replies(t, "*") {
		for _, reply := range replies {
			if dialect != "gemini" && (Dialect{}).Recognize(reply) {
				t.Errorf("claims a reply in %s: %.200q", dialect, reply)
			}
		}
	}
}

// A keep-alive that is due before the upstream's first byte has to guess the line endings, and the rest must follow it.
func TestKeepAlives(t *testing.T) {
	const crlf = "\r\n\r\n"
	for _, c := range []struct{ path, reply, want string }{
		{eventsPath, "data: " + textChunk + "\n\ndata: " + callChunk + "\n\n", crlf + "data: " + textChunk + crlf + crlf + "data: " + callChunk + crlf},
		{arrayPath, "[" + textChunk + "," + callChunk + "]", "\r\n[" + textChunk + "\r\n," + callChunk + "]"},
		{arrayPath, "[" + callChunk + "]", "\r\n\r\n[" + callChunk + "]"},
		{documentPath, callChunk, callChunk},
	} {
		if sent, _ := replay.Play(replay.Setup(t, Dialect{}, c.path, request), true, []byte(c.reply)); string(sent) != c.want {
			t.Errorf("%s:\n got %q\nwant %q", c.path, sent, c.want)
		}
	}
}

func TestErrorWording(t *testing.T) {
	r := replay.Setup(t, Dialect{}, arrayPath, request).Request
	for want, f := range map[string]core.Failure{
		`[{"error":{"code":502,"message":"m","status":"UNAVAILABLE"}}]`:         {Message: "m", Status: 502, Retry: true},
		`[{"error":{"code":400,"message":"m","status":"FAILED_PRECONDITION"}}]`: {Message: "m", Status: 502},
		`[{"error":{"code":401,"message":"m","status":"FAILED_PRECONDITION"}}]`: {Message: "m", Status: 401, Provider: []byte(`{"error":"m"}`)},
	} {
		if got := (Dialect{}).NewEncoder(r, true).Fail(nil, f); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEveryCutIsSeen(t *testing.T) {
	for path, reply := range map[string]string{
		eventsPath: "data: " + textChunk + "\r\n\r\ndata: " + callChunk, arrayPath: "[" + textChunk + ",\r\n" + callChunk, documentPath: callChunk,
	} {
		s := replay.Setup(t, Dialect{}, path, request)
		for n := range len(reply) + 1 {
			if v := replay.Judge(s, []byte(reply[:n]), 7); (v.Ending == judge.EndCut) != (n < len(reply)) {
				t.Errorf("%q ends as %s", reply[:n], v.Ending)
			}
		}
	}
}

func BenchmarkText(b *testing.B) {
	b.Run("events", func(b *testing.B) {
		replay.BenchmarkFrame(b, replay.Setup(b, Dialect{}, eventsPath, request), []byte("data: "+textChunk+"\r\n\r\n"))
	})
	b.Run("array", func(b *testing.B) {
		replay.BenchmarkFrame(b, replay.Setup(b, Dialect{}, arrayPath, request), []byte(",\r\n"+strings.ReplaceAll(textChunk, "[", "[\n  ")))
	})
}

func FuzzEvents(f *testing.F) {
	replay.Fuzz(f, replay.Setup(f, Dialect{}, eventsPath, request), wellFramed)
}
func FuzzArray(f *testing.F) {
	replay.Fuzz(f, replay.Setup(f, Dialect{}, arrayPath, request), wellFramed)
}
func FuzzDocument(f *testing.F) {
	replay.Fuzz(f, replay.Setup(f, Dialect{}, documentPath, request), wellFramed)
}

// wellFramed splits events as the Go SDK does.
func wellFramed(sent []byte) bool {
	if json.Valid(bytes.TrimPrefix(sent, []byte("\ufeff"))) {
		return true
	}
	separator := "\r\n\r\n"
	if bytes.Contains(sent, []byte("\n\n")) {
		separator = "\n\n"
	}
	for block := range strings.SplitSeq(string(sent), separator) {
		if data, ok := strings.CutPrefix(block, "data:"); block != "" && (!ok || !json.Valid([]byte(data))) {
			return false
		}
	}
	return true
}

func TestTheLatestUsageCounts(t *testing.T) {
	counted := func(tokens string) string {
		return strings.Replace(textChunk, `"promptTokenCount":9`, `"promptTokenCount":9,"candidatesTokenCount":`+tokens, 1)
	}
	for last, want := range map[string]int{"": 40, callChunk: 40, `{"usageMetadata":{"candidatesTokenCount":41}}`: 41} {
		d, ignore := Dialect{}.NewDecoder(replay.Setup(t, Dialect{}, eventsPath, request).Request, "", []byte("data")), func(*core.Event) {}
		for _, chunk := range []string{counted("1"), counted("2"), counted("3"), counted("40"), last} {
			d.Decode([]byte("data: "+chunk+"\r\n\r\n"), ignore)
		}
		if got := d.End(nil, ignore).Usage.Output; got != want {
			t.Errorf("ending with %q: %d tokens, want %d", last, got, want)
		}
	}
}

func TestUnstreamedPath(t *testing.T) {
	for from, want := range map[string]string{
		"/v1beta/models/m:streamGenerateContent?alt=sse&key=k": "/v1beta/models/m:generateContent?key=k",
		"/v1beta/models/m%3AstreamGenerateContent?%24alt=sse":  "/v1beta/models/m%3AgenerateContent?",
		"/v1internal:streamGenerateContent?%24alt=json":        "/v1internal:generateContent?%24alt=json",
		"/v1beta/models/m:generateContent?alt=sse":             "/v1beta/models/m:generateContent?",
	} {
		path, query, _ := strings.Cut(from, "?")
		path, query = Dialect{}.UnstreamedPath(path, query)
		if path+"?"+query != want {
			t.Errorf("%s: got %s?%s", from, path, query)
		}
	}
}
