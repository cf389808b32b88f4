package provider

import (
	"fmt"
	"hash/crc32"
	"net/http"
)

// A codec is one dialect's half of the conversation.
type codec struct {
	parse    func(*Request) error
	stream   func(*Body, *Request, *Reply)
	document func(*Request, *Reply) string
	// failure is the body of an HTTP error, and interrupt adds the same error to a stream.
	failure   func(Failure) string
	interrupt func(*Body, *Request, *Reply, Failure)
}

var codecs = map[string]codec{
	Chat:      {parseChat, streamChat, chatDocument, openAIFailure, interruptChat},
	Responses: {parseResponses, streamResponses, responsesDocument, openAIFailure, interruptResponses},
	Anthropic: {parseAnthropic, streamAnthropic, anthropicDocument, anthropicFailure, interruptAnthropic},
	Gemini:    {parseGemini, streamGemini, geminiDocument, geminiFailure, interruptGemini},
	Ollama:    {parseOllama, streamOllama, ollamaDocument, ollamaFailure, interruptOllama},
	Bedrock:   {parseBedrock, streamBedrock, bedrockDocument, bedrockFailure, interruptBedrock},

	Interactions: {parseInteractions, streamInteractions, interactionsDocument, interactionsFailure, interruptInteractions},
}

// created is the time that every reply claims, so that equal replies have equal bytes.
const created = 1767225600

// A Point is a place in a response where something can go wrong.
type Point int

// The points.
const (
	InText         Point = iota
	InReasoning          // half of the reasoning has been sent, and no signature
	BeforeArgs           // the last call has been named
	InCall               // half of the last call's arguments have been sent
	AfterFirstCall       // one call is complete
	Anywhere             // after any frame, up to the end of the last call
	points
)

// A Body is a response as a list of events.
type Body struct {
	ContentType string
	Frames      []string

	// Atomic is set where a call comes in one frame. InCall then lies just after that frame.
	Atomic bool

	marks   [points]int
	asked   []byte // the request's body, which picks the point Anywhere
	framing framing
}

// Encode spells out a reply in the dialect and form that the request asks for.
func Encode(req *Request, reply *Reply) *Body {
	b := &Body{ContentType: "application/json", asked: req.Body, framing: req.framing}
	switch c := codecs[req.Dialect]; {
	case reply.Quirk == WebPage:
		b.ContentType, b.Frames = "text/html; charset=utf-8", []string{loginPage}
	case reply.Quirk == Streamed && req.framing == jsonArray:
		b.framing = usual
		c.stream(b, req, reply)
	case reply.Quirk == Restarted:
		c.stream(b, req, reply.falseStart())
		b.Frames = b.Frames[:b.At(AfterFirstCall)]
		c.stream(b, req, reply)
	case req.Stream || reply.Quirk == Streamed:
		c.stream(b, req, reply)
	default:
		b.Atomic, b.Frames = true, []string{c.document(req, reply)}
	}
	return b
}

const loginPage = "<!DOCTYPE html>\n<html><head><title>Sign in</title></head><body><p>Sign in to use this network.</p></body></html>\n"

// falseStart returns a reply's first call alone, under other ids.
func (r *Reply) falseStart() *Reply {
	c := r.Calls[0]
	c.ID, c.ItemID = c.ID+"x", c.ItemID+"x"
	return &Reply{ID: r.ID + "x", Calls: []Call{c}, Finish: ToolCalls, Fragment: r.Fragment}
}

// At returns the number of frames before a point. A reply without calls has
// every point in its text, and one without either after its first frame.
func (b *Body) At(p Point) int {
	if p == Anywhere {
		return 1 + int(crc32.ChecksumIEEE(b.asked)>>1)%max(b.marks[Anywhere], b.At(InCall))
	}
	for _, q := range []Point{p, InCall, InText} {
		if b.marks[q] > 0 {
			return b.marks[q]
		}
	}
	return 1
}

// Interrupt ends the response at a point with an error.
func (b *Body) Interrupt(req *Request, reply *Reply, p Point, f Failure) {
	if !req.Stream {
		b.Frames = []string{codecs[req.Dialect].failure(f)}
		return
	}
	b.Frames = b.Frames[:b.At(p)]
	codecs[req.Dialect].interrupt(b, req, reply, f)
}

// Refuse answers with an HTTP error.
func Refuse(w http.ResponseWriter, req *Request, f Failure) {
	body := codecs[req.Dialect].failure
	if req.Dialect == Bedrock || req.framing == awsEnvelope {
		w.Header().Set("X-Amzn-Errortype", awsErrorType(f.Status))
		body = bedrockFailure
	}
	if f.Status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(f.Status)
	fmt.Fprintln(w, body(f))
}

func (b *Body) add(frame string) { b.Frames = append(b.Frames, frame) }
func (b *Body) mark(p Point)     { b.marks[p] = len(b.Frames) }

// each emits the pieces and marks p in the middle of them.
func (b *Body) each(pieces []string, p Point, emit func(piece string)) {
	b.mark(p)
	for i, piece := range pieces {
		emit(piece)
		if i == max(len(pieces)/2-1, 0) {
			b.mark(p)
		}
	}
}

// arguments emits the fragments of a call that has just been named.
func (b *Body) arguments(c *Call, emit func(fragment string)) {
	b.mark(BeforeArgs)
	b.each(c.Fragments, InCall, emit)
}

// called notes that a call is complete.
func (b *Body) called() {
	b.mark(Anywhere)
	if b.marks[AfterFirstCall] == 0 {
		b.mark(AfterFirstCall)
	}
	if b.Atomic {
		b.mark(InCall)
	}
}

// byStatus picks a dialect's word for an error that is the client's, a rate limit or the server's.
func byStatus(status int, invalid, limited, failed string) string {
	switch {
	case status == http.StatusTooManyRequests:
		return limited
	case status < http.StatusInternalServerError:
		return invalid
	}
	return failed
}
