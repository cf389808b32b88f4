package gemini_test

import (
	"context"
	"strings"
	"testing"

	"google.golang.org/genai"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/interop/sdkrig"
	"github.com/wholecall/wholecall/wholecalltest"
)

var thinking = &genai.GenerateContentConfig{
	MaxOutputTokens: 2048, ThinkingConfig: &genai.ThinkingConfig{IncludeThoughts: true},
	Tools: []*genai.Tool{{FunctionDeclarations: []*genai.FunctionDeclaration{{
		Name: sdkrig.Tool, ParametersJsonSchema: map[string]any{"type": "object", "properties": sdkrig.Properties, "required": sdkrig.Required},
	}}}},
}

func connect(t *testing.T, e sdkrig.Endpoint) *genai.Client {
	client, err := genai.NewClient(t.Context(), &genai.ClientConfig{
		Backend: genai.BackendGeminiAPI, APIKey: "dummy", HTTPClient: e.Client, HTTPOptions: genai.HTTPOptions{BaseURL: e.URL},
	})
	if err != nil {
		t.Error(err)
	}
	return client
}

func resultOf(c *genai.FunctionCall) *genai.Part {
	return &genai.Part{FunctionResponse: &genai.FunctionResponse{ID: c.ID, Name: c.Name, Response: map[string]any{"output": "ok"}}}
}

func TestSignedConversations(t *testing.T) {
	sdkrig.Converse(t, "gemini", func(e sdkrig.Endpoint, prompt string) sdkrig.Agent {
		chat, err := connect(t, e).Chats.Create(t.Context(), "mock", thinking, nil)
		if err != nil {
			t.Error(err)
		}
		next := []*genai.Part{genai.NewPartFromText(prompt)}
		return func(ctx context.Context) (run sdkrig.Run) {
			var results []*genai.Part
			for r, err := range chat.SendStream(ctx, next...) {
				if err != nil {
					run.Err = err
					return run
				}
				for _, c := range r.FunctionCalls() {
					run.Written, results = append(run.Written, c.Args), append(results, resultOf(c))
				}
				if r.FunctionCalls() == nil {
					run.Answer += r.Text()
				}
			}
			next = results
			return run
		}
	})
}

// A splice that puts one attempt's second call before another's first starts the step without a signature.
func TestASplicedHistoryIsRefused(t *testing.T) {
	u := &wholecalltest.Upstream{Model: model(wholecalltest.Turn{Reasoning: "Two files."})}
	models, history := connect(t, sdkrig.Connect(t, sdkrig.Direct, u, wholecall.Policy{})).Models, genai.Text("Save the files.")
	var calls, results []*genai.Part
	for _, fromEnd := range []int{1, 2} {
		r, err := models.GenerateContent(t.Context(), "mock", history, config)
		if err != nil {
			t.Fatal(err)
		}
		parts := r.Candidates[0].Content.Parts
		call := parts[len(parts)-fromEnd]
		calls, results = append(calls, call), append(results, resultOf(call.FunctionCall))
	}
	history = append(history, genai.NewContentFromParts(calls, genai.RoleModel), genai.NewContentFromParts(results, genai.RoleUser))
	if _, err := models.GenerateContent(t.Context(), "mock", history, config); err == nil || !strings.Contains(err.Error(), "missing a thought_signature") {
		t.Errorf("got %v", err)
	}
}
