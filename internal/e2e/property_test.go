package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/e2e/transcript"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

// randomValue favours what looks like a fault: nested twins, repeats, braces in strings, odd numbers and spacing.
func randomValue(r *rand.Rand, depth int) string {
	scalars := []string{`1000`, `1.10`, `-0`, `1e400`, `true`, `null`, `""`, `"aaaa"`, `"}{"`, `"{\"a\":1}"`, `"\\"`, `"é世🙂"`, `"\ud83d"`, `" \n "`, `{}`}
	switch n := r.IntN(4); {
	case depth == 0 || n == 0:
		return scalars[r.IntN(len(scalars))]
	case n == 1:
		return "[" + randomValue(r, depth-1) + ", " + randomValue(r, depth-1) + "]"
	}
	return randomObject(r, depth-1)
}

func randomObject(r *rand.Rand, depth int) string {
	members := []string{`"a":` + randomValue(r, depth)}
	for i := range r.IntN(3) {
		members = append(members, fmt.Sprintf(` "k%d" : %s`, i, randomValue(r, depth)))
	}
	return "{" + strings.Join(members, ",") + "}"
}

// chatStream splits arguments at random characters, with empty fragments among them.
func chatStream(r *rand.Rand, arguments string) string {
	chunk := func(delta, finish string) string {
		return `data: {"id":"c","choices":[{"index":0,"delta":` + delta + `,"finish_reason":` + finish + "}]}\n\n"
	}
	stream := chunk(`{"role":"assistant","tool_calls":[{"index":0,"id":"call_1","type":"function","function":{"name":"store"}}]}`, "null")
	for rest, longest := []rune(arguments), 1+r.IntN(12); len(rest) > 0; {
		n := min(len(rest), r.IntN(longest+1))
		piece, _ := json.Marshal(string(rest[:n]))
		stream, rest = stream+chunk(`{"tool_calls":[{"index":0,"function":{"arguments":`+string(piece)+`}}]}`, "null"), rest[n:]
	}
	return stream + chunk("{}", `"tool_calls"`) + "data: [DONE]\n\n"
}

// replay returns a Transport's guard whose upstream answers every request with whatever *body then gives.
func replay(policy wholecall.Policy, header http.Header, body *io.Reader) *guard {
	return startTransport(&wholecall.Transport{Policy: policy, Base: roundTripFunc(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(*body)}, nil
	})}, "http://upstream.test")
}

var storeRequest = client.Request{Dialect: "chat", Stream: true, Tools: []client.Tool{{Name: "store", Schema: []byte(`{"type":"object"}`)}}}

func TestAnySplitArrivesByteForByte(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var body io.Reader
	g := replay(wholecall.Policy{}, http.Header{}, &body)
	for range 500 {
		arguments := randomObject(r, 3)
		body = strings.NewReader(chatStream(r, arguments))
		reply, report := g.ask(t, storeRequest)
		if len(reply.Calls) != 1 || reply.Calls[0].Args != arguments || report.Outcome != wholecall.Clean || len(report.Attempts) != 1 {
			t.Fatalf("%s arrived as %+v: %s, %+v", arguments, reply.Calls, report.Outcome, report.Faults)
		}
	}
}

func TestNoTruncationYieldsACall(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	var body io.Reader
	g := replay(wholecall.Policy{Attempts: 1}, http.Header{}, &body)
	for range 25 {
		arguments := []rune(randomObject(r, 2))
		for n := 1; n < len(arguments); n++ {
			body = strings.NewReader(chatStream(r, string(arguments[:n])))
			if reply, report := g.ask(t, storeRequest); len(reply.Calls) > 0 || report.Faults[0].Kind != "truncated" {
				t.Fatalf("%s gave %+v, %+v", string(arguments[:n]), reply.Calls, report.Faults)
			}
		}
	}
}

// Every dialect's reply is cut at every byte, by a clean close and by a broken connection.
func TestNoCutYieldsACall(t *testing.T) {
	for _, request := range forms() {
		if request.Variant == client.Azure || request.Variant == client.Vertex {
			continue // the same bytes on another path
		}
		t.Run(formName(request), func(t *testing.T) {
			t.Parallel()
			path, body, _ := request.Build()
			healthy := &frameRecorder{ResponseRecorder: httptest.NewRecorder()}
			(&wholecalltest.Upstream{Model: scripted, Fragment: 40}).ServeHTTP(healthy, httptest.NewRequest(http.MethodPost, path, bytes.NewReader(body)))
			whole := slices.Concat(healthy.frames...)
			finish := finishOffset(whole, request)

			var cut io.Reader
			g := replay(wholecall.Policy{Attempts: 1}, healthy.Header(), &cut)
			for n := range len(whole) + 1 {
				cut = bytes.NewReader(whole[:n])
				if n%2 == 1 {
					cut = io.MultiReader(cut, iotest.ErrReader(io.ErrUnexpectedEOF))
				}
				reply, _ := g.ask(t, request)
				delivered := isMeant(reply.Calls) && reply.Finished
				refused := len(reply.Calls) == 0 && strings.HasPrefix(reply.Error, "wholecall:")
				if n <= finish && !refused || n == len(whole) && !delivered || !refused && !delivered {
					t.Fatalf("cut at %d of %d, with the finish at %d: calls %+v, error %q", n, len(whole), finish, reply.Calls, reply.Error)
				}
			}
		})
	}
}

// finishOffset returns where a healthy reply begins to say that it has finished.
func finishOffset(reply []byte, r client.Request) int {
	if r.Variant == client.BedrockInvoke && r.Stream { // its events are in base64; the finish is the last but one
		last := bytes.LastIndex(reply, []byte(`"bytes"`))
		return bytes.LastIndex(reply[:last], []byte(`"bytes"`))
	}
	return bytes.LastIndex(reply, []byte(map[string]string{
		"chat": `"finish_reason":"`, "responses": `"completed"`, "anthropic": `"stop_reason":"`, "gemini": "STOP", "ollama": `"done":true`, "bedrock": "stopReason",
		"interactions": "requires_action",
	}[r.Dialect]))
}

type slicer struct {
	io.Reader
	random *rand.Rand
}

func (s slicer) Read(p []byte) (int, error) {
	return s.Reader.Read(p[:min(len(p), 1+s.random.IntN(1<<s.random.IntN(10)))])
}

// Each transcript must meet its expectations however its reads are sliced.
func TestSlicingDoesNotMatter(t *testing.T) {
	for _, dialect := range append(slices.Clone(dialects), "cloudcode") {
		all, err := transcript.Load(filepath.Join("testdata", "transcripts", dialect))
		if err != nil {
			t.Fatal(err)
		}
		for i, tr := range all {
			inBubble(t, dialect+"/"+tr.Name, func(t *testing.T) {
				random := rand.New(rand.NewPCG(3, uint64(i)))
				for range 3 {
					playInMemory(t, tr, func(r io.Reader) io.Reader { return slicer{r, random} }).check(t, tr)
				}
			})
		}
	}
}
