package provider

import (
	"fmt"
	"slices"
	"strings"
)

type chatStream struct {
	*Body
	reply *Reply
	head  string
}

func streamChat(b *Body, req *Request, reply *Reply) {
	b.ContentType = "text/event-stream"
	s := chatStream{b, reply, "data: " + chatHead(req, reply, "chat.completion.chunk")}
	s.delta(`"role":"assistant","content":""`)
	b.each(reply.Split(reply.Reasoning), InReasoning, func(piece string) { s.delta(`"reasoning_content":` + Quote(piece)) })
	b.each(reply.Split(reply.Text), InText, func(piece string) { s.delta(`"content":` + Quote(piece)) })
	if reply.Quirk == Interleaved {
		s.interleave()
	} else {
		for i := range reply.Calls {
			s.call(i)
		}
	}
	if reply.Quirk != NoFinish {
		s.finish()
	}
	// Servers that hide a token limit behind another reason send usage unasked.
	if req.wantsUsage || reply.OutputTokens == req.Cap {
		b.add(s.head + `,"choices":[],` + chatUsage(reply) + "}\n\n")
	}
	if reply.Quirk != NoTerminator {
		b.add("data: [DONE]\n\n")
	}
}

func (s chatStream) chunk(delta, finish string) {
	if s.reply.Quirk == RoleEmpty && delta != "" && !strings.HasPrefix(delta, `"role"`) {
		delta = `"role":"",` + delta
	}
	s.add(s.head + `,"choices":[{"index":0,"delta":{` + delta + `},"finish_reason":` + finish + "}]}\n\n")
}

func (s chatStream) delta(members string) { s.chunk(members, "null") }
func (s chatStream) finish()              { s.chunk("", Quote(chatFinish[s.reply.Finish])) }

// entry sends one element of tool_calls, given its members other than the index.
func (s chatStream) entry(i int, members string) {
	switch s.reply.Quirk {
	case IndexReused:
		i = 0
	case IndexOffset:
		i++
	}
	if s.reply.Quirk != IndexMissing {
		members = fmt.Sprintf(`,"index":%d%s`, i, members)
	}
	s.delta(`"tool_calls":[{` + members[1:] + `}]`)
}

func (s chatStream) call(i int) {
	c := &s.reply.Calls[i]
	kind, _ := chatKeys(c)
	rename := func(name string) { s.entry(i, fmt.Sprintf(`,%q:{"name":%s}`, kind, Quote(name))) }
	switch quirk := s.reply.Quirk; {
	case quirk == ArgsObject && c == s.reply.Last():
		s.entry(i, chatCall(c, c.Name, c.object()))
		s.called()
		return
	case quirk == NameLate:
		s.entry(i, chatCall(c, "", `""`))
	case quirk == NameSplit:
		halves := (&Reply{Fragment: len(c.Name)}).Split(c.Name)
		s.entry(i, chatCall(c, strings.Join(halves[:len(halves)/2], ""), `""`))
		rename(strings.Join(halves[len(halves)/2:], ""))
	default:
		s.entry(i, chatCall(c, c.Name, `""`))
	}
	s.arguments(c, func(fragment string) { s.fragment(i, fragment) })
	switch s.reply.Quirk {
	case NameLate:
		rename(c.Name)
	case Restated:
		s.entry(i, chatCall(c, c.Name, Quote(c.Args)))
	case FinishMultiple:
		s.finish()
	}
	s.called()
}

func (s chatStream) fragment(i int, fragment string) {
	c := &s.reply.Calls[i]
	var id, name string
	switch s.reply.Quirk {
	case IDUnstable:
		id = member("id", fmt.Sprintf("%s_%d", c.ID, len(s.Frames)))
	case BlankIdentity:
		id, name = `,"id":""`, `"name":"",`
	case NameRepeated:
		name = `"name":` + Quote(c.Name) + ","
	}
	kind, key := chatKeys(c)
	s.entry(i, id+`,"`+kind+`":{`+name+`"`+key+`":`+Quote(fragment)+"}")
}

func (s chatStream) interleave() {
	calls := s.reply.Calls
	for i := range calls {
		s.entry(i, chatCall(&calls[i], calls[i].Name, `""`))
	}
	s.mark(InCall)
	for n := 0; slices.ContainsFunc(calls, func(c Call) bool { return n < len(c.Fragments) }); n++ {
		for i, c := range calls {
			if n < len(c.Fragments) {
				s.fragment(i, c.Fragments[n])
			}
		}
	}
}

func interruptChat(b *Body, _ *Request, _ *Reply, f Failure) {
	b.add("data: " + openAIFailure(f) + "\n\n")
}
