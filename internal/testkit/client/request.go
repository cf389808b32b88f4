// Package client is a strict client for each dialect. It reads a response as
// the official SDKs do, and lists whatever one of them would reject. It shares
// no code with the guard or with the mock upstream, so it can check both.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// maxBody is the most that is read of a response.
const maxBody = 256 << 20

// A Request asks for one turn. The zero value of each field but Dialect works.
type Request struct {
	Dialect string // chat, responses, anthropic, gemini, cloudcode, interactions, ollama or bedrock
	Variant Variant
	Model   string
	Stream  bool
	Cap     int // output tokens; Anthropic, which needs one, gets 4096 by default
	Prompt  string
	Tools   []Tool

	// Choice is "none", "required" or the name of a tool. Ollama has no such setting.
	Choice string

	// Serial forbids parallel calls, in chat, responses and anthropic.
	Serial bool

	// Thinking asks for reasoning, signed or encrypted where the dialect has that.
	Thinking bool

	// Steps are the turns so far, each with its results.
	Steps []Step

	newThread bool // the steps are sent again, since their thread cannot be continued
}

// A Variant is another way to reach or use a dialect.
type Variant string

// The variants.
const (
	Azure         Variant = "azure"          // chat, responses
	Vertex        Variant = "vertex"         // anthropic, gemini
	BedrockInvoke Variant = "bedrock-invoke" // anthropic
	JSONArray     Variant = "json-array"     // gemini, streamed without SSE
	Chained       Variant = "chained"        // responses, anthropic, interactions: stored, and continued by id
	ByReference   Variant = "by-reference"   // responses: stored, and replayed as item_reference
)

// A Tool is a tool to declare.
type Tool struct {
	Name      string
	Schema    json.RawMessage
	FreeForm  bool   // chat and responses only
	Namespace string // responses only
}

// A Step is a turn that the client has read, and what it said back.
type Step struct {
	Reply   *Reply
	Results []string // one for each call; a call beyond them is left unanswered
	Say     string   // a further user message
}

// Next returns the request that replays a reply, signatures included, and answers its calls in order.
func (r Request) Next(reply *Reply, results ...string) Request {
	r.Steps = append(slices.Clip(r.Steps), Step{Reply: reply, Results: results})
	return r
}

type object = map[string]any

// A dialect builds requests and reads responses.
type dialect struct {
	path     func(Request) string
	body     func(Request) object
	stream   func(r *Reply, contentType string, body []byte)
	document func(r *Reply, body []byte)
}

var dialects = map[string]dialect{
	"chat":      {chatPath, chatBody, readChatStream, readChatDocument},
	"responses": {responsesPath, responsesBody, readResponsesStream, readResponsesDocument},
	"anthropic": {anthropicPath, anthropicBody, readAnthropicStream, readAnthropicDocument},
	"gemini":    {geminiPath, geminiBody, readGeminiStream, readGeminiDocument},
	"cloudcode": {cloudCodePath, cloudCodeBody, readCloudCodeStream, readCloudCodeDocument},
	"ollama":    {ollamaPath, ollamaBody, readOllamaStream, readOllamaDocument},
	"bedrock":   {bedrockPath, bedrockBody, readBedrockStream, readBedrockDocument},

	"interactions": {interactionsPath, interactionsBody, readInteractionsStream, readInteractionsDocument},
}

// Build returns the request's path, with any query, and its body.
func (r Request) Build() (path string, body []byte, err error) {
	d, ok := dialects[r.Dialect]
	if !ok {
		return "", nil, fmt.Errorf("there is no dialect named %q", r.Dialect)
	}
	r.Model, r.Prompt = cmp.Or(r.Model, "mock"), cmp.Or(r.Prompt, "Go ahead.")
	body, err = json.Marshal(d.body(r))
	return d.path(r), body, err
}

// Do sends the request to a server, with http.DefaultClient if c is nil. An
// error means that no response came; one that broke off is told in the Reply.
func (r Request) Do(ctx context.Context, c *http.Client, baseURL string) (*Reply, error) {
	path, body, err := r.Build()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(baseURL, "/")+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	inThread := r.Dialect == "anthropic" && r.Variant == Chained
	if inThread {
		request.Header.Set("Anthropic-Beta", threadsBeta)
	}
	response, err := cmp.Or(c, http.DefaultClient).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply := ReadResponse(r.Dialect, r.Stream, response)
	if inThread && !r.newThread && lostThread(reply) {
		r.newThread = true
		return r.Do(ctx, c, baseURL)
	}
	return reply, nil
}

// ReadResponse reads a response to its end. The caller closes its body.
func ReadResponse(dialect string, stream bool, response *http.Response) *Reply {
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxBody))
	reply := &Reply{Raw: body}
	if response.StatusCode/100 == 2 {
		reply = Read(dialect, stream, response.Header.Get("Content-Type"), body)
	} else if !reply.failed(body) {
		reply.Error = cmp.Or(strings.TrimSpace(string(body)), response.Status)
	}
	reply.Status, reply.Header, reply.Trailer, reply.Broken = response.StatusCode, response.Header, response.Trailer, err
	return reply
}

// either returns a on a stream, and otherwise b.
func (r Request) either(a, b string) string {
	if r.Stream {
		return a
	}
	return b
}

func (r Request) awsPath(verb string) string { return "/model/" + url.PathEscape(r.Model) + "/" + verb }

func (r Request) vertexPath(publisher, verb string) string {
	return "/v1/projects/p/locations/l/publishers/" + publisher + "/models/" + r.Model + ":" + verb
}

// namesTool reports whether Choice is a tool's name.
func (r Request) namesTool() bool {
	return r.Choice != "" && r.Choice != "none" && r.Choice != "required"
}

func (t Tool) schema() json.RawMessage {
	if t.Schema == nil {
		return json.RawMessage(`{"type":"object"}`)
	}
	return t.Schema
}

// replayed lists the blocks of a step that go back to the provider.
func (s Step) replayed() []*Block {
	return slices.DeleteFunc(slices.Clone(s.Reply.Blocks), func(b *Block) bool { return b.Kind == OtherBlock })
}

// answered lists the calls of a step that have a result.
func (s Step) answered() []Call { return s.Reply.Calls[:min(len(s.Reply.Calls), len(s.Results))] }

// put sets a member unless its value is the zero one.
func put[T comparable](o object, key string, value T) object {
	if value != *new(T) {
		o[key] = value
	}
	return o
}

// putAll sets a member to a list unless that is empty.
func putAll(o object, key string, values []object) object {
	if len(values) > 0 {
		o[key] = values
	}
	return o
}

func each[T any](values []T, convert func(T) object) []object {
	objects := make([]object, len(values))
	for i, value := range values {
		objects[i] = convert(value)
	}
	return objects
}
