package client

import (
	"encoding/json"
)

// Cloud Code wraps a Gemini request, and each Gemini response, in an object of its own.

func cloudCodePath(r Request) string {
	return "/v1internal:" + r.either("streamGenerateContent?alt=sse", "generateContent")
}

func cloudCodeBody(r Request) object {
	return object{"model": r.Model, "project": "p", "request": geminiBody(r)}
}

// readCloudCodeDocument also reads one event of a stream.
func readCloudCodeDocument(r *Reply, data []byte) {
	var wrapper struct{ Response, Error json.RawMessage }
	if !r.decode(data, &wrapper) {
		return
	}
	// Gemini CLI takes an event without a response for an empty one, whatever error it holds.
	if r.require(wrapper.Response != nil, "an event has no response") {
		readGeminiDocument(r, wrapper.Response)
	}
	if wrapper.Error != nil {
		r.require(r.failed(data), "an error has no message")
	}
}

func readCloudCodeStream(r *Reply, contentType string, body []byte) {
	for _, data := range r.sse(contentType, body) {
		readCloudCodeDocument(r, data)
	}
}
