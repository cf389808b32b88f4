package gemini

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Parse implements [core.Dialect].
func (Dialect) Parse(r *core.Request) bool {
	path, _ := readPath(r.Path)
	model, _ := url.PathUnescape(path.model) // the path came from a parsed URL
	r.Model, r.Stream = model, path.stream || formAsked(r.Query).isEvents()

	var contents rawjson.Value
	for key, v := range r.Body.Members() {
		switch string(key) {
		case "contents":
			contents = v
		case "tools":
			for _, tool := range repeated(v) {
				addTool(r, tool)
			}
		case "toolConfig", "tool_config":
			readToolChoice(r, get(v, "functionCallingConfig"))
		case "generationConfig", "generation_config":
			readConfig(r, v)
		case "cachedContent", "cached_content":
			r.MoreTools = r.MoreTools || !v.Blank()
		case "continuationToken", "continuation_token":
			r.Binding = binding(false, !v.Blank())
		}
	}
	return contents.IsArray() || contents.IsObject()
}

// repeated returns the values of a list, for which Google's servers also take a lone object.
func repeated(v rawjson.Value) []rawjson.Value {
	if v.IsObject() {
		return []rawjson.Value{v}
	}
	return v.List()
}

func addTool(r *core.Request, tool rawjson.Value) {
	for key, v := range tool.Members() {
		if !v.Present() {
			continue
		}
		switch string(key) {
		case "functionDeclarations", "function_declarations":
			for _, f := range repeated(v) {
				schema := get(f, "parametersJsonSchema").Or(f.Get("parameters")).Or(rawjson.Object())
				r.Tools = append(r.Tools, core.Tool{Name: f.Get("name").Text(), Schema: schema})
			}
		case "codeExecution", "code_execution":
			r.ServerMayAct = true
		case "computerUse", "computer_use": // brings functions of its own, which the client runs
			r.MoreTools = true
		default:
			if !onlyReads(string(key)) && (v.IsObject() || !v.Blank()) {
				r.ServerMayAct, r.MoreTools = true, true
			}
		}
	}
}

// onlyReads reports whether a tool that the server runs is known to be harmless to run twice.
func onlyReads(key string) bool {
	switch snakeCase(key) {
	case "google_search", "google_search_retrieval", "enterprise_web_search", "exa_ai_search", "parallel_ai_search",
		"google_maps", "url_context", "file_search", "retrieval":
		return true
	}
	return false
}

func readToolChoice(r *core.Request, config rawjson.Value) {
	r.OnlyStreams = get(config, "streamFunctionCallArguments").True()
	mode := config.Get("mode")
	switch strings.ToUpper(cmp.Or(mode.Text(), string(mode))) { // an enum may be given by its number
	case "ANY", "2":
		r.MustCall = true
	case "NONE", "3":
		r.NoCalls = true
	}
	for _, name := range get(config, "allowedFunctionNames").Elements() {
		r.Allowed = append(r.Allowed, name.Text())
	}
}

func readConfig(r *core.Request, config rawjson.Value) {
	r.Cap = max(get(config, "maxOutputTokens").IntOr(0), 0)
	r.Choices = get(config, "candidateCount").IntOr(0)
	r.JSONOutput = get(config, "responseMimeType").Is("application/json") ||
		get(config, "responseSchema").Present() || get(config, "responseJsonSchema").Present()
}

// Rewrite implements [core.Dialect].
func (Dialect) Rewrite(r *core.Request, c core.Change) []byte {
	body := rawjson.Value(r.Body.JSON())
	if c.Feedback != nil {
		contents := body.Get("contents")
		if contents.IsObject() {
			contents = rawjson.Array(contents)
		}
		body = body.With("contents", contents.Append(feedbackContents(c.Feedback)...))
	}
	if c.Cap > 0 {
		body = set(body, "generationConfig", set(get(body, "generationConfig"), "maxOutputTokens", c.Cap))
	}
	return body
}

func feedbackContents(f *core.Feedback) []rawjson.Value {
	var said, answered []rawjson.Value
	if f.Text != "" || len(f.Calls) == 0 { // a content without parts is refused
		said = append(said, rawjson.Object("text", cmp.Or(f.Text, "(no reply)")))
	}
	for i, c := range f.Calls {
		call := withID(rawjson.Object("name", c.Name, "args", rawjson.Value(c.Args)), c.ID)
		said = append(said, rawjson.Object("functionCall", call, "thoughtSignature", signatureOf(&c)))
		result := rawjson.Object("name", c.Name, "response", rawjson.Object("error", f.Results[i]))
		answered = append(answered, rawjson.Object("functionResponse", withID(result, c.ID)))
	}
	if len(f.Calls) == 0 {
		answered = append(answered, rawjson.Object("text", f.Note))
	}
	return []rawjson.Value{
		rawjson.Object("role", "model", "parts", rawjson.Array(said...)),
		rawjson.Object("role", "user", "parts", rawjson.Array(answered...)),
	}
}

// signatureOf returns the signature that a call came with, without which Gemini 3 does not take it back.
func signatureOf(c *core.Call) rawjson.Value {
	_, part := sourceOf(c)
	if part == nil {
		return nil
	}
	return get(withLateFields(part, c.Sources[1:]), "thoughtSignature")
}

// withID gives an object an id, if there is one and the object has another.
func withID(object rawjson.Value, id string) rawjson.Value {
	if id == "" || object.Get("id").Is(id) {
		return object
	}
	return object.With("id", id)
}
