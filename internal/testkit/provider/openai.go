package provider

import (
	"cmp"
	"encoding/json"
	"fmt"
)

// An openAITool is a declaration or a tool_choice. Chat nests what Responses has flat.
type openAITool struct {
	Type, Name, Mode string
	Parameters       json.RawMessage
	Function, Custom *openAITool
	Tools            []openAITool
	AllowedTools     *openAITool `json:"allowed_tools"`
}

func (t *openAITool) inner() *openAITool { return cmp.Or(t.Function, t.Custom, t.AllowedTools, t) }

func (r *Request) declare(tools []openAITool, namespace string) {
	for _, t := range tools {
		switch inner := t.inner(); {
		case t.Type == "namespace":
			r.declare(t.Tools, t.Name)
		case inner.Name != "":
			r.Tools = append(r.Tools, Tool{Name: inner.Name, Namespace: namespace, Schema: inner.Parameters, FreeForm: t.Type == "custom"})
		}
	}
}

func (r *Request) chooseOpenAI(choice stringOr[openAITool]) {
	inner := choice.value.inner()
	r.choose(cmp.Or(choice.text, inner.Mode, choice.value.Type), inner.Name)
	for _, t := range inner.Tools {
		r.choose("", t.inner().Name)
	}
}

// openAICode returns an error's code as JSON. A request that is merely invalid has none.
func openAICode(f Failure) string {
	if code := cmp.Or(f.Code, byStatus(f.Status, "", "rate_limit_exceeded", "server_error")); code != "" {
		return Quote(code)
	}
	return "null"
}

func openAIError(f Failure) string {
	if f.Exception {
		return fmt.Sprintf(`{"message":%s,"type":"BadRequestError","param":null,"code":%d}`, Quote(f.Message), f.Status)
	}
	kind := byStatus(f.Status, "invalid_request_error", "rate_limit_error", "server_error")
	return fmt.Sprintf(`{"message":%s,"type":%q,"param":null,"code":%s}`, Quote(f.Message), kind, openAICode(f))
}

func openAIFailure(f Failure) string { return `{"error":` + openAIError(f) + `}` }
