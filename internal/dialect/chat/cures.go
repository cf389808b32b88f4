package chat

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// remedies also serve the gateways that put other providers behind this API.
var remedies = map[string]history.Remedy{
	history.EmptyText:        cureEmptyText,
	history.NoReasoning:      cureNoReasoning,
	history.NoSignature:      cureNoSignature,
	history.RefusedReasoning: cureRefusedReasoning,
}

func (historyShape) Remedy(kind string) history.Remedy { return remedies[kind] }

func cureEmptyText(e *history.Editor, _ string) {
	e.Prune(history.DropEmptyText(history.Unless(func(block rawjson.Value) bool {
		return block.Get("type").Is("text") && history.IsBlankText(block.Get("text"))
	})))
}

func cureNoReasoning(e *history.Editor, _ string) {
	for at, m := range e.Messages {
		if m.Role == history.Model && m.Raw.Get("reasoning_content").Blank() {
			e.Replace(at, "added blank reasoning", m.Raw.With("reasoning_content", " "))
		}
	}
}

// Google keeps a signature on the call, and OpenRouter in the message's reasoning details.
func signatureOnCall(call rawjson.Value) rawjson.Value {
	return call.Get("extra_content", "google", "thought_signature")
}

func waivedCall(call rawjson.Value) rawjson.Value {
	return call.WithPath(history.SignatureWaiver, "extra_content", "google", "thought_signature")
}

func isGeminiSignature(detail rawjson.Value) bool {
	return detail.Get("type").Is("reasoning.encrypted") && bytes.HasPrefix(detail.Get("format").Bytes(), []byte("google-gemini"))
}

func cureNoSignature(e *history.Editor, where string) {
	const detail = "waived the missing signature"
	for at, m := range e.Messages {
		call, details := e.FirstCall(at), m.Raw.Get("reasoning_details")
		switch {
		case call == nil || call.Optional:
		case where != "reasoning_details":
			if signatureOnCall(call.Raw).Blank() {
				e.ReplacePart(call, waivedCall(call.Raw), detail)
			}
		case !slices.ContainsFunc(details.List(), isGeminiSignature):
			waiver := rawjson.Object("type", "reasoning.encrypted", "data", history.SignatureWaiver, "id", call.ID, "format", "google-gemini-v1")
			e.Replace(at, detail, m.Raw.With("reasoning_details", details.Append(waiver)))
		}
	}
}

func cureRefusedReasoning(e *history.Editor, where string) {
	for at := e.RefusedFrom(where); at < len(e.Messages); at++ {
		m := &e.Messages[at]
		if unsigned := withoutSignatures(m.Raw); m.Role == history.Model && !bytes.Equal(unsigned, m.Raw) {
			e.Replace(at, "removed refused reasoning", unsigned)
		}
	}
}

// withoutSignatures removes a message's signed reasoning. Gemini insists on a signature, so its own are waived.
func withoutSignatures(message rawjson.Value) rawjson.Value {
	message = message.Without("thinking_blocks", "reasoning_opaque")
	details := history.Filter(message.Get("reasoning_details"), func(detail rawjson.Value) rawjson.Value {
		if isGeminiSignature(detail) {
			return detail.With("data", history.SignatureWaiver)
		}
		return nil
	})
	if details.Blank() {
		details = nil
	}
	calls := history.Filter(message.Get("tool_calls"), func(call rawjson.Value) rawjson.Value {
		if signatureOnCall(call).Blank() {
			return call
		}
		return waivedCall(call)
	})
	return message.With("reasoning_details", details).With("tool_calls", calls)
}
