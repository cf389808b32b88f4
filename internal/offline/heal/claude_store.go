package heal

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

func (s *claudeSession) store(messages []rawjson.Value, origins []int) {
	anchor := s.chain[0] // the last record on the chain that new ones have to follow
	for i, message := range messages {
		role, blocks := message.Get("role"), blocksOf(message.Get("content"))
		turn := &claudeTurn{}
		if origins[i] != history.NoMessage {
			turn = s.turns[origins[i]]
		}
		turn.stays = true
		fresh := turn.assign(blocks)
		// New results go before the user's words, and anything else after them.
		for _, results := range []bool{true, false} {
			for _, block := range turn.blocks {
				if isResult(block.raw) == results && s.place[block.home] > s.place[anchor] {
					anchor = block.home
				}
			}
			for _, block := range fresh {
				if isResult(block) == results {
					anchor.insertAfter(newClaudeRecord(anchor, role, block))
				}
			}
		}
	}
	for _, turn := range s.turns {
		turn.rewrite()
	}
	s.relink()
}

// assign gives each block the place of an old one: the same, else one of its type, else any. It returns those left over.
func (t *claudeTurn) assign(blocks []rawjson.Value) []rawjson.Value {
	for _, likeness := range []func(rawjson.Value) string{
		func(block rawjson.Value) string { return string(block) },
		func(block rawjson.Value) string { return block.Get("type").Text() },
		func(rawjson.Value) string { return "" },
	} {
		free := map[string][]*claudeBlock{}
		for _, old := range t.blocks {
			if old.next == nil {
				key := likeness(old.raw)
				free[key] = append(free[key], old)
			}
		}
		var left []rawjson.Value
		for _, block := range blocks {
			if key := likeness(block); len(free[key]) > 0 {
				free[key][0].next, free[key] = block, free[key][1:]
			} else {
				left = append(left, block)
			}
		}
		blocks = left
	}
	return blocks
}

// rewrite changes the records whose blocks have changed, and removes those that have none left.
func (t *claudeTurn) rewrite() {
	blocks := t.blocks
	for _, r := range t.records {
		var kept []rawjson.Value
		changed := false
		for ; len(blocks) > 0 && blocks[0].home == r; blocks = blocks[1:] {
			changed = changed || !bytes.Equal(blocks[0].next, blocks[0].raw)
			if blocks[0].next != nil {
				kept = append(kept, blocks[0].next)
			}
		}
		r.removed = !t.stays || changed && len(kept) == 0
		if changed && !r.removed {
			r.raw = r.raw.WithPath(contentLike(r.raw.Get("message", "content"), kept), "message", "content")
		}
	}
}

// contentLike returns blocks as a string if the old content was one and they can be.
func contentLike(old rawjson.Value, blocks []rawjson.Value) rawjson.Value {
	if old.IsString() && blocks[0].Get("type").Is("text") {
		return blocks[0].Get("text")
	}
	return rawjson.Array(blocks...)
}

// newClaudeRecord takes what describes the session from the record that it follows.
func newClaudeRecord(anchor *record, role, block rawjson.Value) rawjson.Value {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %s", anchor.raw, len(anchor.after), block))
	id := fmt.Sprintf("%x-%x-4%.3s-8%.3s-%x", sum[:4], sum[4:6], fmt.Sprintf("%x", sum[6:8]), fmt.Sprintf("%x", sum[8:10]), sum[10:16])
	raw := rawjson.Object("parentUuid", nil, "type", role, "message", rawjson.Object("role", role, "content", rawjson.Array(block)), "uuid", id)
	if anchor.raw.Get("parentUuid") == nil { // a log without links
		raw = raw.Without("parentUuid", "uuid")
	}
	for _, key := range []string{"isSidechain", "agentId", "timestamp", "userType", "entrypoint", "cwd", "sessionId", "version", "gitBranch"} {
		raw = raw.With(key, anchor.raw.Get(key))
	}
	return raw
}

// linkKeys are those under which a record names another.
var linkKeys = []string{"parentUuid", "logicalParentUuid", "sourceToolAssistantUUID", "leafUuid"}

// relink threads the new records into the chain, and leads all links past the removed ones.
func (s *claudeSession) relink() {
	parent := s.chain[0].raw.Get("parentUuid")
	if parent == nil {
		return
	}
	heirs := map[string]rawjson.Value{} // what stands for each record that is removed
	for _, link := range s.chain {
		for _, r := range slices.Concat([]*record{link}, link.after) {
			if r.removed {
				heirs[r.raw.Get("uuid").Text()] = parent
			} else {
				r.raw, parent = r.raw.With("parentUuid", parent), r.raw.Get("uuid")
			}
		}
	}
	oldLeaf := s.chain[len(s.chain)-1].raw.Get("uuid").Text()
	for _, r := range s.records {
		if r.raw.Get("leafUuid").Is(oldLeaf) {
			r.raw = r.raw.With("leafUuid", parent)
		}
		for _, key := range linkKeys {
			if heir, gone := heirs[r.raw.Get(key).Text()]; gone {
				r.raw = r.raw.With(key, heir)
			}
		}
		if r.removed && s.place[r] == 0 {
			heirs[r.raw.Get("uuid").Text()] = r.raw.Get("parentUuid")
		}
	}
}
