package main

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/wholecall/wholecall/internal/testkit/provider"
	"github.com/wholecall/wholecall/wholecalltest"
)

// The mock provider spells a reply out before it sends any, so those that are huge or endless are written here.

const eventStream = "text/event-stream"

var (
	callStart = chatEvent(`{"role":"assistant","tool_calls":[{"index":0,"id":"call_1","type":"function","function":{"name":"save","arguments":""}}]}`, "null")
	callEnd   = chatEvent(`{}`, `"tool_calls"`) + "data: [DONE]\n\n"
)

func chatEvent(delta, finish string) string {
	return `data: {"id":"chatcmpl-load","object":"chat.completion.chunk","created":1,"model":"mock",` +
		`"choices":[{"index":0,"delta":` + delta + `,"finish_reason":` + finish + "}]}\n\n"
}

func argsEvent(piece string) string {
	return chatEvent(`{"tool_calls":[{"index":0,"function":{"arguments":`+provider.Quote(piece)+`}}]}`, "null")
}

// framePrelude announces an AWS event stream frame of the given length.
func framePrelude(length uint32) string {
	prelude := append(binary.BigEndian.AppendUint32(nil, length), 0, 0, 0, 0)
	return string(binary.BigEndian.AppendUint32(prelude, crc32.ChecksumIEEE(prelude)))
}

// repeat writes start and then piece after piece, until size is reached or the reader has gone.
func repeat(w io.Writer, start, piece string, size int) {
	block := []byte(strings.Repeat(piece, 1+32<<10/len(piece)))
	_, err := io.WriteString(w, start)
	for n := 0; n < size && err == nil; n += len(block) {
		_, err = w.Write(block)
	}
}

func begin(w http.ResponseWriter, contentType, start string) {
	w.Header().Set("Content-Type", contentType)
	fmt.Fprint(w, start)
	_ = http.NewResponseController(w).Flush() // a lost client shows in the request's context
}

// flowing answers with start, and then repeats piece.
func flowing(contentType, start, piece string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		repeat(w, start, piece, endless)
	}
}

// lingering answers with a turn's one call, and waits before it finishes.
func lingering(turn *wholecalltest.Turn) http.HandlerFunc {
	var events strings.Builder
	events.WriteString(callStart)
	for piece := range slices.Chunk([]byte(turn.Calls[0].Args), 16<<10) {
		events.WriteString(argsEvent(string(piece)))
	}
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", eventStream)
		if _, err := io.WriteString(w, events.String()); err != nil {
			return
		}
		select {
		case <-time.After(crowdPause):
			fmt.Fprint(w, callEnd)
		case <-r.Context().Done():
		}
	}
}
