// Package dialect lists the provider APIs that are guarded. A new one is a folder
// beside the others, and a line in All.
package dialect

import (
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/dialect/anthropic"
	"github.com/wholecall/wholecall/internal/dialect/bedrock"
	"github.com/wholecall/wholecall/internal/dialect/chat"
	"github.com/wholecall/wholecall/internal/dialect/cloudcode"
	"github.com/wholecall/wholecall/internal/dialect/gemini"
	"github.com/wholecall/wholecall/internal/dialect/interactions"
	"github.com/wholecall/wholecall/internal/dialect/ollama"
	"github.com/wholecall/wholecall/internal/dialect/responses"
)

// An Entry is a dialect and the shape of its conversations.
type Entry struct {
	core.Dialect
	History history.Shape
}

// All lists the dialects. Where two could take one path or one response, the earlier is right.
var All = []Entry{
	{interactions.Dialect{}, interactions.History},
	{cloudcode.Dialect{}, cloudcode.History},
	{gemini.Dialect{}, gemini.History},
	{ollama.Dialect{}, ollama.History},
	{responses.Dialect{}, responses.History},
	{anthropic.Dialect{}, anthropic.History},
	{bedrock.Dialect{}, bedrock.History},
	{chat.Dialect{}, chat.History},
}

// ForPath returns the dialect of a POST to an escaped path, or nil.
func ForPath(path string) *Entry {
	return find(func(e *Entry) bool { return e.Match(path) })
}

// Named returns the dialect of that name, or nil.
func Named(name string) *Entry {
	return find(func(e *Entry) bool { return e.Name() == name })
}

// Detect returns the dialect of a captured response, or nil.
func Detect(body []byte) *Entry {
	return find(func(e *Entry) bool { return e.Recognize(body) })
}

func find(match func(*Entry) bool) *Entry {
	for i := range All {
		if match(&All[i]) {
			return &All[i]
		}
	}
	return nil
}
