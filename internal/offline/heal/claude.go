package heal

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Claude Code writes a tree, in which each record names its parent, and resumes from
// the last one. It spreads a message over records, commonly one for each block.
var claudeCode = agent{
	name: "Claude Code", dialect: "anthropic",
	writes: func(v rawjson.Value) bool { return isClaudeMessage(v) && v.Get("message").IsObject() },
	read:   readClaude,
	cures: []core.Cure{
		{Kind: history.LoneSurrogate},
		{Kind: history.EmptyText},
		{Kind: history.ServerResult},
		{Kind: history.IDFormat, Where: "[a-zA-Z0-9_-]+"},
		{Kind: history.IDReused},
		{Kind: history.BadName, Where: "[a-zA-Z0-9_-]+"},
	},
}

func isClaudeMessage(v rawjson.Value) bool {
	return v.Get("type").Is("user") || v.Get("type").Is("assistant")
}

var isResult = history.OfType("tool_result")

type claudeSession struct {
	records []*record
	chain   []*record       // from the root to the last record
	place   map[*record]int // in chain, from 1
	turns   []*claudeTurn
	refusal []byte
}

// A claudeTurn is the records that Claude Code sends as one message.
type claudeTurn struct {
	role, id string
	records  []*record
	blocks   []*claudeBlock
	spoke    bool // it has a block that is no result
	stays    bool // store has found it among the messages
}

type claudeBlock struct {
	home *record
	raw  rawjson.Value
	next rawjson.Value // what store puts in its place; nil for nothing
}

func readClaude(records []*record) session {
	s := &claudeSession{records: records, chain: chainOf(records), place: map[*record]int{}}
	for i, r := range s.chain {
		s.place[r] = i + 1
	}
	for _, r := range s.sent() {
		s.add(r)
	}
	return s
}

// chainOf follows the links back from the last record of the main conversation. Records without links follow one another.
func chainOf(records []*record) (chain []*record) {
	byID := map[string]*record{}
	var last, lastMain *record
	for _, r := range records {
		id := r.raw.Get("uuid")
		if !id.IsString() || r.raw.Get("parentUuid") == nil {
			continue
		}
		byID[id.Text()], last = r, r
		if !r.raw.Get("isSidechain").True() {
			lastMain = r
		}
	}
	if last == nil {
		return records
	}
	if lastMain != nil {
		last = lastMain
	}
	for r := last; r != nil; r = byID[r.raw.Get("parentUuid").Text()] {
		delete(byID, r.raw.Get("uuid").Text()) // links may go round in a circle
		chain = append(chain, r)
	}
	slices.Reverse(chain)
	return chain
}

// sent returns the messages on the chain, and the parallel calls and their results that branch off it.
func (s *claudeSession) sent() (sent []*record) {
	answered := map[string]bool{}
	for _, r := range s.chain {
		answered[answerIn(r)] = true
	}
	replies := map[string]string{} // the message id of each assistant record that is sent
	for _, r := range s.records {
		id, answer := r.raw.Get("message", "id").Text(), answerIn(r)
		parentID, underReply := replies[r.raw.Get("parentUuid").Text()]
		branches := underReply && (id != "" && id == parentID || answer != "" && !answered[answer])
		if !isClaudeMessage(r.raw) || s.place[r] == 0 && !branches {
			continue
		}
		sent = append(sent, r)
		if r.raw.Get("type").Is("assistant") {
			replies[r.raw.Get("uuid").Text()] = id
		}
	}
	return sent
}

// answerIn returns the id of the call that a record starts by answering, or "".
func answerIn(r *record) string {
	return r.raw.Get("message", "content").First().Get("tool_use_id").Text()
}

func (s *claudeSession) add(r *record) {
	message, role := r.raw.Get("message"), r.raw.Get("type").Text()
	blocks := blocksOf(message.Get("content"))
	if r.raw.Get("isApiErrorMessage").True() { // shown to the user, and never sent
		if len(blocks) > 0 {
			s.refusal = blocks[0].Get("text").Bytes()
		}
		return
	}
	if role == "assistant" && !message.Get("model").Is("<synthetic>") {
		s.refusal = nil
	}
	turn := s.turnFor(role, message.Get("id").Text())
	turn.records = append(turn.records, r)
	if len(blocks) == 0 {
		blocks = []rawjson.Value{nil} // a place for the note that a cure may write
	}
	for _, block := range blocks {
		turn.blocks = append(turn.blocks, &claudeBlock{home: r, raw: block})
		turn.spoke = turn.spoke || !isResult(block)
	}
}

func blocksOf(content rawjson.Value) []rawjson.Value {
	if content.IsString() {
		return []rawjson.Value{rawjson.Object("type", "text", "text", content)}
	}
	return content.List()
}

// turnFor joins the user's consecutive records, and the pieces of a reply even across results that came early.
func (s *claudeSession) turnFor(role, id string) *claudeTurn {
	at := len(s.turns) - 1
	if at > 0 && role == "assistant" && s.turns[at].role == "user" && !s.turns[at].spoke {
		at--
	}
	if at >= 0 && s.turns[at].role == role && (role == "user" || id != "" && id == s.turns[at].id) {
		return s.turns[at]
	}
	s.turns = append(s.turns, &claudeTurn{role: role, id: id})
	return s.turns[len(s.turns)-1]
}

// messages puts a user's results first, as Claude Code does.
func (s *claudeSession) messages() (messages []rawjson.Value, homes [][]*record) {
	for _, turn := range s.turns {
		var results, rest []rawjson.Value
		for _, block := range turn.blocks {
			if isResult(block.raw) {
				results = append(results, block.raw)
			} else {
				rest = append(rest, block.raw)
			}
		}
		messages = append(messages, rawjson.Object("role", turn.role, "content", rawjson.Array(append(results, rest...)...)))
		homes = append(homes, turn.records)
	}
	return messages, homes
}

func (s *claudeSession) cure() (core.Cure, bool) {
	text := s.refusal
	if at := bytes.IndexByte(text, '{'); at >= 0 && bytes.HasSuffix(text, []byte("}")) {
		text = text[at:]
	}
	cure, ok := likeliestCure(text)
	if cure.Kind == history.RefusedReasoning {
		cure.Where = "" // the request had messages that the log keeps in other ways, so its numbers are not ours
	}
	return cure, ok
}
