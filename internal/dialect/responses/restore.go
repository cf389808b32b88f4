package responses

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// marks are what a request holds if it has something to restore.
var marks = []string{`"` + shortMark, longMark, core.InterruptedLine, `"rs_` + inventedMark}

// idKeys are where a call or its result may have the call's id.
var idKeys = []string{"call_id", "approval_request_id", "id"}

// Restore implements [core.Restorer].
func (Dialect) Restore(body []byte) []byte {
	if !slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(body, []byte(mark)) }) {
		return nil
	}
	request := rawjson.Value(body)
	given, previous := request.Get("input").List(), request.Get("previous_response_id")
	items, carries := slices.Clone(given), make([]bool, len(given))
	for i, item := range given {
		for _, key := range idKeys {
			c, ok := parseCarried(item.Get(key).Text())
			if !ok {
				continue
			}
			items[i], carries[i] = items[i].With(key, c.callID), true
			if previous.IsString() && checkOf(previous.Text()) == c.check {
				request, previous = request.With("previous_response_id", c.replyID), nil
			}
		}
		if isOurReasoning(item) {
			items[i] = nil
		}
	}
	for start, end := range modelTurns(given) {
		if slices.Contains(carries[start:end], true) {
			restoreTurn(items[start:end])
		}
	}
	if slices.EqualFunc(items, given, sameValue) {
		return nil
	}
	return request.With("input", rawjson.Array(slices.DeleteFunc(items, func(item rawjson.Value) bool { return item == nil })...))
}

// isOurReasoning reports whether an item is reasoning that we interrupted, or a summary to which we gave an id.
func isOurReasoning(item rawjson.Value) bool {
	if !item.Get("type").Is(reasoningType) {
		return false
	}
	endsWithLine := func(part rawjson.Value) bool { return strings.HasSuffix(part.Get("text").Text(), core.InterruptedLine) }
	return slices.ContainsFunc(slices.Concat(item.Get("summary").List(), item.Get("content").List()), endsWithLine) ||
		isInvented(item) && needsStore(item)
}

// restoreTurn makes a turn that several attempts wrote independent of what the provider has stored of them.
// What the server did cannot be said in another way, so a turn that has any of that is left to the cures.
func restoreTurn(items []rawjson.Value) {
	isFragile := func(item rawjson.Value) bool { return needsStore(item) || isInvented(item) }
	keepsID := func(item rawjson.Value) bool { return loosened(item).Get("id").Present() }
	loosens := slices.ContainsFunc(items, isFragile) && !slices.ContainsFunc(items, keepsID)
	for i, item := range items {
		if item != nil && (loosens || isReference(item) && isInvented(item)) {
			items[i] = loosened(item)
		}
	}
}

// modelTurns yields the start and end of each run of items that the model wrote.
func modelTurns(items []rawjson.Value) iter.Seq2[int, int] {
	isClients := func(item rawjson.Value) bool {
		role, kind := item.Get("role"), item.Get("type").Text()
		return role.Present() && !role.Is("assistant") || strings.HasSuffix(kind, "_output") || strings.HasSuffix(kind, "_response")
	}
	return func(yield func(int, int) bool) {
		start := 0
		for end := range len(items) + 1 {
			if end < len(items) && !isClients(items[end]) {
				continue
			}
			if start < end && !yield(start, end) {
				return
			}
			start = end + 1
		}
	}
}
