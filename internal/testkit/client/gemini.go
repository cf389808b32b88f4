package client

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
)

func geminiPath(r Request) string {
	verb := r.either("streamGenerateContent", "generateContent")
	if r.Stream && r.Variant != JSONArray {
		verb += "?alt=sse"
	}
	if r.Variant == Vertex {
		return r.vertexPath("google", verb)
	}
	return "/v1beta/models/" + r.Model + ":" + verb
}

func geminiPart(b *Block) object {
	part := put(object{"text": b.Text}, "thought", b.Kind == ReasoningBlock)
	if b.Kind == CallBlock {
		part = object{"functionCall": put(object{"name": b.Call.Name, "args": b.Call.input()}, "id", b.Call.ID)}
	}
	return put(part, "thoughtSignature", b.Signature)
}

func geminiBody(r Request) object {
	messages := blockMessages(r, geminiPart, func(c Call, result string) object {
		return object{"functionResponse": put(object{"name": c.Name, "response": object{"output": result}}, "id", c.ID)}
	})
	config := put(object{}, "maxOutputTokens", r.Cap)
	if r.Thinking {
		config["thinkingConfig"] = object{"includeThoughts": true}
	}
	body := object{"generationConfig": config, "contents": each(messages, func(m object) object {
		if m["role"] == "assistant" {
			m["role"] = "model"
		}
		return object{"role": m["role"], "parts": m["content"]}
	})}
	if len(r.Tools) > 0 {
		body["tools"] = []object{{"functionDeclarations": each(r.Tools, func(t Tool) object {
			return object{"name": t.Name, "parametersJsonSchema": t.schema()}
		})}}
	}
	if r.Choice != "" {
		choice := object{"mode": "ANY"}
		if r.Choice == "none" {
			choice["mode"] = "NONE"
		} else if r.namesTool() {
			choice["allowedFunctionNames"] = []string{r.Choice}
		}
		body["toolConfig"] = object{"functionCallingConfig": choice}
	}
	return body
}

type geminiResponse struct {
	ResponseID     string
	Error          *struct{ Code int }
	PromptFeedback struct{ BlockReason string }
	UsageMetadata  *struct{ PromptTokenCount, CandidatesTokenCount int }
	Candidates     []struct {
		FinishReason string
		Content      struct {
			Parts []struct {
				Text, ThoughtSignature string
				Thought                bool
				FunctionCall           *struct {
					ID, Name string
					Args     json.RawMessage
				}
			}
		}
	}
}

// readGeminiDocument also reads one event of a stream, since each is a whole response.
func readGeminiDocument(r *Reply, data []byte) {
	var response geminiResponse
	if !r.decode(data, &response) {
		return
	}
	r.require(r.Error == "", "an event follows the error")
	r.identify(response.ResponseID)
	if usage := response.UsageMetadata; usage != nil {
		r.InputTokens, r.OutputTokens = usage.PromptTokenCount, usage.CandidatesTokenCount
	}
	switch {
	case response.Error != nil:
		r.require(r.failed(data) && response.Error.Code >= 400 && response.Error.Code <= 599, "an error lacks its message or its HTTP code")
		return
	case response.PromptFeedback.BlockReason != "":
		r.Reason, r.Finished = response.PromptFeedback.BlockReason, true
		return
	case !r.require(len(response.Candidates) > 0, "an event has no candidates"):
		return
	}
	candidate := response.Candidates[0]
	r.require(!r.Finished, "an event follows the finish")
	r.require(len(candidate.Content.Parts) > 0 || candidate.FinishReason != "" && candidate.FinishReason != "STOP", "an event has no parts")
	for _, part := range candidate.Content.Parts {
		kind := TextBlock
		if part.Thought {
			kind = ReasoningBlock
		}
		switch call := part.FunctionCall; {
		case call != nil:
			*r.open(CallBlock) = Block{Kind: CallBlock, Signature: part.ThoughtSignature,
				Call: Call{ID: call.ID, Name: call.Name, Args: cmp.Or(string(call.Args), "{}")}}
		case part.ThoughtSignature != "":
			*r.open(kind) = Block{Kind: kind, Signature: part.ThoughtSignature, content: []byte(part.Text)}
		default:
			r.write(kind, part.Text)
		}
	}
	if candidate.FinishReason != "" {
		r.Reason, r.Finished = candidate.FinishReason, true
	}
}

// readGeminiStream splits events as Google's Go SDK does, which is no full SSE parser.
func readGeminiStream(r *Reply, contentType string, body []byte) {
	if !strings.HasPrefix(contentType, "text/event-stream") {
		readGeminiArray(r, body)
		return
	}
	separator := []byte("\r\n\r\n")
	if bytes.Contains(body, []byte("\n\n")) {
		r.require(!bytes.Contains(body, separator), "line endings are mixed")
		separator = []byte("\n\n")
	}
	for block := range bytes.SplitSeq(body, separator) {
		data, isData := bytes.CutPrefix(bytes.TrimSpace(block), []byte("data:"))
		if len(data) > 0 && r.require(isData, "a block does not start with data:") {
			readGeminiDocument(r, data)
		}
	}
}

func readGeminiArray(r *Reply, body []byte) {
	d := json.NewDecoder(bytes.NewReader(body))
	if open, _ := d.Token(); open == json.Delim('[') {
		for element := (json.RawMessage{}); d.More() && d.Decode(&element) == nil; {
			readGeminiDocument(r, element)
		}
	}
	r.require(json.Valid(body), "the body is not one JSON array")
}
