package provider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

type geminiPart struct {
	Text             string
	Thought          bool
	ThoughtSignature string
	FunctionCall     *struct {
		ID, Name string
		Args     json.RawMessage
	}
	FunctionResponse *struct {
		ID, Name string
		Response json.RawMessage
	}
}

type geminiFunction struct {
	Name                             string
	Parameters, ParametersJSONSchema json.RawMessage
	SnakeCase                        json.RawMessage `json:"parameters_json_schema"`
}

func parseGemini(r *Request) error {
	var body struct {
		GenerationConfig struct {
			MaxOutputTokens int
			ThinkingConfig  struct {
				IncludeThoughts bool
				SnakeCase       bool `json:"include_thoughts"`
			}
		}
		Tools []struct {
			FunctionDeclarations []geminiFunction
			SnakeCase            []geminiFunction `json:"function_declarations"`
		}
		ToolConfig struct {
			FunctionCallingConfig struct {
				Mode                 string
				AllowedFunctionNames []string
			}
		}
		Contents []struct {
			Role  string
			Parts []geminiPart
		}
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	thinking := body.GenerationConfig.ThinkingConfig
	r.Cap, r.Thinks = body.GenerationConfig.MaxOutputTokens, thinking.IncludeThoughts || thinking.SnakeCase
	for _, t := range body.Tools {
		for _, f := range slices.Concat(t.FunctionDeclarations, t.SnakeCase) {
			schema := slices.Concat(f.Parameters, f.ParametersJSONSchema, f.SnakeCase)
			r.Tools = append(r.Tools, Tool{Name: f.Name, Schema: schema, OpenAPI: f.Parameters != nil})
		}
	}
	choice := body.ToolConfig.FunctionCallingConfig
	r.choose(choice.Mode, choice.AllowedFunctionNames...)
	for i, content := range body.Contents {
		if len(content.Parts) == 0 {
			r.Flaw = "contents.parts must not be empty"
		}
		for j, p := range content.Parts {
			r.place = Place{i, j}
			r.addGeminiPart(content.Role, p)
		}
	}
	return nil
}

func (r *Request) addGeminiPart(role string, p geminiPart) {
	if p.ThoughtSignature != "" && p.FunctionCall == nil {
		r.add(Item{Kind: Reasoning, Signature: p.ThoughtSignature})
	}
	switch call, result := p.FunctionCall, p.FunctionResponse; {
	case call != nil:
		r.add(Item{Kind: Called, ID: call.ID, Name: call.Name, Text: cmp.Or(string(call.Args), "{}"), Signature: p.ThoughtSignature})
	case result != nil:
		var failure struct{ Error string }
		_ = json.Unmarshal(result.Response, &failure) // any other response is given as its JSON
		r.add(Item{Kind: Result, ID: result.ID, Name: result.Name, Text: cmp.Or(failure.Error, string(result.Response)), IsError: failure.Error != ""})
	case !p.Thought:
		r.say(role, p.Text)
	}
}

var geminiFinish = map[Finish]string{
	Stop: "STOP", ToolCalls: "STOP", Length: "MAX_TOKENS", Filter: "SAFETY",
	MalformedCall: "MALFORMED_FUNCTION_CALL", Aborted: "OTHER",
}

func geminiResponse(req *Request, reply *Reply, parts []string, last bool) string {
	var candidate string
	if parts != nil {
		candidate = `"content":{"role":"model","parts":` + list(parts) + `},`
	}
	output := 0
	if last {
		candidate += `"finishReason":"` + geminiFinish[reply.Finish] + `",`
		output = reply.OutputTokens
	}
	return fmt.Sprintf(`{"candidates":[{%s"index":0}],`+
		`"usageMetadata":{"promptTokenCount":%d,"candidatesTokenCount":%d,"totalTokenCount":%d},"modelVersion":%s,"responseId":%s}`,
		candidate, reply.InputTokens, output, reply.InputTokens+output, Quote(req.Model), Quote(reply.ID))
}

func geminiThought(text string) string { return `{"text":` + Quote(text) + `,"thought":true}` }

func geminiText(text, signature string) string {
	return `{"text":` + Quote(text) + member("thoughtSignature", signature) + `}`
}

// geminiCall returns call i as a part. Only the first carries the signature.
func geminiCall(reply *Reply, i int) string {
	c := &reply.Calls[i]
	part := `{"functionCall":{"name":` + Quote(c.Name) + `,"args":` + c.object() + member("id", c.ID) + `}`
	if i == 0 {
		part += member("thoughtSignature", reply.Signature)
	}
	return part + "}"
}

// textSignature returns the signature if there is no call to carry it.
func textSignature(reply *Reply) string {
	if len(reply.Calls) > 0 {
		return ""
	}
	return reply.Signature
}

func geminiDocument(req *Request, reply *Reply) string {
	var parts []string
	if reply.Reasoning != "" {
		parts = append(parts, geminiThought(reply.Reasoning))
	}
	if reply.Text != "" || reply.Finish == Stop && len(reply.Calls) == 0 {
		parts = append(parts, geminiText(reply.Text, textSignature(reply)))
	}
	for i := range reply.Calls {
		parts = append(parts, geminiCall(reply, i))
	}
	return geminiResponse(req, reply, parts, true)
}

func (b *Body) geminiEvent(event string, last bool) {
	if b.framing != jsonArray {
		b.add("data: " + event + "\r\n\r\n")
		return
	}
	if len(b.Frames) == 0 {
		event = "[" + event
	} else {
		event = ",\r\n" + event
	}
	if last {
		event += "]"
	}
	b.add(event)
}

func streamGemini(b *Body, req *Request, reply *Reply) {
	if b.framing != jsonArray {
		b.ContentType = "text/event-stream"
	}
	b.Atomic = true
	send := func(part string) { b.geminiEvent(geminiResponse(req, reply, []string{part}, false), false) }
	b.each(reply.Split(reply.Reasoning), InReasoning, func(piece string) { send(geminiThought(piece)) })
	b.each(reply.Split(reply.Text), InText, func(piece string) { send(geminiText(piece, "")) })
	for i := range reply.Calls {
		send(geminiCall(reply, i))
		b.called()
	}
	var closing []string
	if reply.Finish != MalformedCall {
		closing = []string{geminiText("", textSignature(reply))}
	}
	b.geminiEvent(geminiResponse(req, reply, closing, true), true)
}

func geminiFailure(f Failure) string {
	status := byStatus(f.Status, "INVALID_ARGUMENT", "RESOURCE_EXHAUSTED", "UNAVAILABLE")
	return fmt.Sprintf(`{"error":{"code":%d,"message":%s,"status":%q}}`, f.Status, Quote(f.Message), status)
}

func interruptGemini(b *Body, _ *Request, _ *Reply, f Failure) { b.geminiEvent(geminiFailure(f), true) }
