package provider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

func parseChat(r *Request) error {
	var body struct {
		Model         string
		Stream        bool
		Effort        string `json:"reasoning_effort"`
		MaxTokens     int    `json:"max_tokens"`
		MaxCompletion int    `json:"max_completion_tokens"`
		StreamOptions struct {
			IncludeUsage bool `json:"include_usage"`
		} `json:"stream_options"`
		Tools      []openAITool
		ToolChoice stringOr[openAITool] `json:"tool_choice"`
		Messages   []struct {
			Role       string
			Content    prose
			ToolCallID string `json:"tool_call_id"`
			ToolCalls  []struct {
				ID       string
				Function struct{ Name, Arguments string }
				Custom   *struct{ Name, Input string }
			} `json:"tool_calls"`
		}
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model, r.Stream = cmp.Or(r.Model, body.Model), body.Stream
	r.Cap, r.wantsUsage = cmp.Or(body.MaxCompletion, body.MaxTokens), body.StreamOptions.IncludeUsage
	r.Thinks = body.Effort != "" && body.Effort != "none"
	r.declare(body.Tools, "")
	r.chooseOpenAI(body.ToolChoice)
	for i, m := range body.Messages {
		r.place.Message = i
		if m.Role == "tool" {
			r.add(Item{Kind: Result, ID: m.ToolCallID, Text: string(m.Content)})
			continue
		}
		r.say(m.Role, string(m.Content))
		r.History[len(r.History)-1].Opens = true
		if m.ToolCalls != nil && len(m.ToolCalls) == 0 {
			r.Flaw = "tool_calls must not be an empty array"
		}
		for _, c := range m.ToolCalls {
			if c.Custom != nil {
				r.add(Item{Kind: Called, ID: c.ID, Name: c.Custom.Name, Text: c.Custom.Input, FreeForm: true})
			} else {
				r.add(Item{Kind: Called, ID: c.ID, Name: c.Function.Name, Text: c.Function.Arguments})
			}
		}
	}
	return nil
}

var chatFinish = map[Finish]string{
	Stop: "stop", ToolCalls: "tool_calls", Length: "length", Filter: "content_filter", Aborted: "abort",
}

func chatUsage(reply *Reply) string {
	return fmt.Sprintf(`"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}`,
		reply.InputTokens, reply.OutputTokens, reply.InputTokens+reply.OutputTokens)
}

func chatHead(req *Request, reply *Reply, object string) string {
	return fmt.Sprintf(`{"id":%s,"object":%q,"created":%d,"model":%s`, Quote(reply.ID), object, created, Quote(req.Model))
}

// chatKeys returns the key that holds a call, which is also its type, and the key of its arguments.
func chatKeys(c *Call) (kind, arguments string) {
	if c.FreeForm {
		return "custom", "input"
	}
	return "function", "arguments"
}

// chatCall returns the members of a call or of its opening delta, each after a comma.
func chatCall(c *Call, name, arguments string) string {
	kind, key := chatKeys(c)
	inner := member("name", name) + `,"` + key + `":` + arguments
	return member("id", c.ID) + fmt.Sprintf(`,"type":%q,%q:{%s}`, kind, kind, inner[1:])
}

func chatDocument(req *Request, reply *Reply) string {
	message := `{"role":"assistant","content":null`
	if reply.Text != "" || len(reply.Calls) == 0 {
		message = `{"role":"assistant","content":` + Quote(reply.Text)
	}
	message += member("reasoning_content", reply.Reasoning)
	var calls []string
	for i := range reply.Calls {
		c := &reply.Calls[i]
		arguments := Quote(c.Sent())
		if reply.Quirk == ArgsObject && c == reply.Last() {
			arguments = c.object()
		}
		calls = append(calls, "{"+chatCall(c, c.Name, arguments)[1:]+"}")
	}
	if calls != nil {
		message += `,"tool_calls":` + list(calls)
	}
	return fmt.Sprintf(`%s,"choices":[{"index":0,"message":%s},"finish_reason":%q}],%s}`,
		chatHead(req, reply, "chat.completion"), message, chatFinish[reply.Finish], chatUsage(reply))
}

type chatStream struct {
	*Body
	reply *Reply
	head  string
}

func streamChat(b *Body, req *Request, reply *Reply) {
	b.ContentType = "text/event-stream"
	s := chatStream{b, reply, "data: " + chatHead(req, reply, "chat.completion.chunk")}
	s.delta(`"role":"assistant","content":""`)
	for _, piece := range reply.Split(reply.Reasoning) {
		s.delta(`"reasoning_content":` + Quote(piece))
	}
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
	if s.reply.Quirk == NameLate {
		rename(c.Name)
	}
	s.called()
	if s.reply.Quirk == FinishMultiple {
		s.finish()
	}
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
