package responses

import (
	"bytes"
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
		if slices.Contains(carries[start:min(end+1, len(given))], true) { // a reference to a call leaves the mark to its result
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
func restoreTurn(turn []rawjson.Value) {
	isFragile := func(item rawjson.Value) bool { return needsStore(item) || isInvented(item) }
	isServers := func(item rawjson.Value) bool { return item != nil && idPrefixes[typeMeant(item)] == "" }
	if slices.ContainsFunc(turn, isFragile) && !slices.ContainsFunc(turn, isServers) {
		loosen(turn, "")
	}
	for i, item := range turn {
		if isReference(item) && isInvented(item) {
			turn[i] = nil
		}
	}
}
