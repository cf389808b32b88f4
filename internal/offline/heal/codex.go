package heal

import (
	"bytes"
	"net/http"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Codex writes each item of the Responses API as the payload of a record. A
// record of a compaction holds a list of items that replaces all before it.
var codex = agent{
	name: "Codex", dialect: "responses",
	writes: func(v rawjson.Value) bool {
		return (v.Get("type").Is("response_item") || v.Get("type").Is("session_meta")) && v.Get("payload").IsObject()
	},
	read: readCodex,
	cures: []core.Cure{
		{Kind: history.LoneSurrogate},
		{Kind: history.IDFormat, Where: ".{1,64}"},
		{Kind: history.ItemID},
		{Kind: history.IDReused},
		{Kind: history.BadName, Where: "[a-zA-Z0-9_-]+"},
	},
}

type codexSession struct {
	items     []rawjson.Value
	homes     [][]*record
	compacted *record
	refusal   []byte
}

func readCodex(records []*record) session {
	s := &codexSession{}
	for _, r := range records {
		switch kind, payload := r.raw.Get("type"), r.raw.Get("payload"); {
		case kind.Is("response_item"):
			s.items, s.homes = append(s.items, payload), append(s.homes, []*record{r})
		case kind.Is("compacted"):
			s.items, s.homes, s.compacted = payload.Get("replacement_history").List(), nil, r
			for range s.items {
				s.homes = append(s.homes, []*record{r})
			}
		case kind.Is("event_msg") && payload.Get("type").Is("task_complete"):
			s.refusal = payload.Get("error", "message").Bytes()
		}
	}
	return s
}

func (s *codexSession) messages() ([]rawjson.Value, [][]*record) { return s.items, s.homes }

func (s *codexSession) cure() (core.Cure, bool) { return likeliestCure(s.refusal) }

// likeliestCure never looks further down the list, so that a second run finds nothing more to change.
func likeliestCure(refusal []byte) (core.Cure, bool) {
	cures := apierr.ReadHTTP(http.StatusBadRequest, refusal).Cures
	if len(cures) == 0 || cures[0].Kind == history.Broken {
		return core.Cure{}, false
	}
	return cures[0], true
}

func (s *codexSession) store(items []rawjson.Value, origins []int) {
	for _, home := range s.homes {
		home[0].removed = home[0] != s.compacted
	}
	var replacement []rawjson.Value
	last := s.homes[0][0]
	for i, item := range items {
		if origins[i] != history.NoMessage {
			last = s.homes[origins[i]][0]
		}
		switch {
		case last == s.compacted:
			replacement = append(replacement, item)
		case origins[i] == history.NoMessage:
			last.insertAfter(rawjson.Object("timestamp", last.raw.Get("timestamp"), "ordinal", last.raw.Get("ordinal"), "type", "response_item", "payload", item))
		default:
			last.raw, last.removed = last.raw.With("payload", item), false
		}
	}
	if s.compacted == nil {
		return
	}
	old := s.compacted.raw.Get("payload", "replacement_history")
	if list := rawjson.Array(replacement...); !bytes.Equal(list, rawjson.Array(old.List()...)) {
		s.compacted.raw = rawjson.Replace(s.compacted.raw, old, list)
	}
}
