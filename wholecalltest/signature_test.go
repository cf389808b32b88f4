package wholecalltest_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

// attempts is two answers to one request. The blocks of each are reasoning, text and two calls.
type attempts struct {
	url      string
	request  client.Request
	one, two []*client.Block
}

func eachSigner(t *testing.T, dialects []string, test func(*testing.T, attempts)) {
	eachForm(t, func(t *testing.T, r client.Request) {
		if slices.Contains(dialects, r.Dialect) && r.Variant != client.Chained && r.Variant != client.ByReference {
			url := start(t, &wholecalltest.Upstream{Model: writer})
			test(t, attempts{url, r, mustFinish(t, url, r).Blocks, mustFinish(t, url, r).Blocks})
		}
	})
}

// next returns the request that stores the blocks as one turn, and answers it.
func (a attempts) next(blocks ...[]*client.Block) client.Request {
	r := a.request.Next(made("", slices.Concat(blocks...)...), "ok", "ok")
	if step := &r.Steps[len(r.Steps)-1]; step.Reply.Calls == nil {
		step.Say = "Again."
	}
	return r
}

// edited returns the request that stores the first attempt with one block changed.
func (a attempts) edited(i int, change func(*client.Block)) client.Request {
	b := *a.one[i]
	change(&b)
	return a.next(a.one[:i], []*client.Block{&b}, a.one[i+1:])
}

const otherConversation = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."

func TestThinkingIsBoundToWhatPrecedesIt(t *testing.T) {
	eachSigner(t, []string{"anthropic", "bedrock"}, func(t *testing.T, a attempts) {
		mustFinish(t, a.url, a.next(a.one))
		mustFinish(t, a.url, a.next(a.one[:2], a.two[2:]))
		mustFinish(t, a.url, a.next(a.one[1:]))
		mustFinish(t, a.url, a.edited(2, func(b *client.Block) { b.Call.Args = `{"path":"c"}` }))

		mustRefuse(t, a.url, a.next(a.one[:2], a.two), "a splice", "messages.1.content.2: "+otherConversation)
		mustRefuse(t, a.url, a.next(a.one[:1], a.two), "thinking twice", otherConversation)
		mustRefuse(t, a.url, a.next(a.one[:1]), "thinking alone", "messages.1: The final block")
		mustRefuse(t, a.url, a.edited(0, func(b *client.Block) { b.Text += "!" }), "edited thinking", "cannot be modified")
		mustRefuse(t, a.url, a.edited(0, func(b *client.Block) { b.Signature = b.Signature[4:] }), "a forgery", "content.0: Invalid `signature`")
		unsigned := map[string]string{"anthropic": "Invalid `signature`", "bedrock": "errors: messages.1.content.0.thinking.signature: Field required"}
		mustRefuse(t, a.url, a.edited(0, func(b *client.Block) { b.Signature = "" }), "no signature", unsigned[a.request.Dialect])
		mustRefuse(t, a.url, a.request.Next(made("", a.one[:2]...)), "a prefill", "must end with a user message")

		otherTools, otherPrompt := a.next(a.one), a.next(a.one)
		otherTools.Tools, otherPrompt.Prompt = append(slices.Clone(tools), client.Tool{Name: "read"}), "Something else."
		mustRefuse(t, a.url, otherTools, "other tools", otherConversation)
		mustRefuse(t, a.url, otherPrompt, "another prompt", otherConversation)
	})
}

func TestThinkingMayBeRemovedOnlyFromTheEnds(t *testing.T) {
	url := start(t, &wholecalltest.Upstream{Model: func(*wholecalltest.Request) wholecalltest.Turn { return twoCalls }})
	r := client.Request{Dialect: "anthropic", Tools: tools, Thinking: true}
	for range 3 {
		r = r.Next(mustFinish(t, url, r), "ok", "ok")
	}
	change := func(step int, edit func(*client.Step)) client.Request {
		changed := r
		changed.Steps = slices.Clone(r.Steps)
		edit(&changed.Steps[step])
		return changed
	}
	dropThinking := func(s *client.Step) { s.Reply = made("", s.Reply.Blocks[1:]...) }
	mustFinish(t, url, change(0, dropThinking))
	mustFinish(t, url, change(2, dropThinking))
	mustRefuse(t, url, change(1, dropThinking), "a gap", "messages.5.content.0: "+otherConversation)
	mustRefuse(t, url, change(0, func(s *client.Step) { s.Results = []string{"ok", "no"} }), "another result", "messages.3.content.0: ")
}

func TestThinkingSurvivesWhatClientsChange(t *testing.T) {
	url := start(t, &wholecalltest.Upstream{Model: writer})
	r := client.Request{Dialect: "anthropic", Tools: append(slices.Clone(tools), client.Tool{Name: "read"}), Thinking: true}
	r = r.Next(mustFinish(t, url, r), "ok", "ok")
	slices.Reverse(r.Tools)
	r.Cap, r.Prompt = 77, " Go ahead.\n"
	path, body, _ := r.Build()
	for edit, status := range map[[2]string]int{
		{`"type":"text"`, `"cache_control":{"type":"ephemeral"}, "type": "text"`}:  200,
		{`"name":"read"`, `"cache_control":{"type":"ephemeral"}, "name": "read"`}:  200,
		{`"max_tokens"`, `"system":"Be brief.","max_tokens"`}:                      400,
		{`"budget_tokens":1024,"type":"enabled"}`, `"type":"enabled"` + dropBlock}: 200,
	} {
		changed := bytes.ReplaceAll(body, []byte(edit[0]), []byte(edit[1]))
		if got, answer := post(t, url+path, changed); got != status || bytes.Equal(body, changed) {
			t.Errorf("with %s: %d %s", edit[1], got, answer)
		}
	}
}

const dropBlock = `,"block_binding":{"prefix_mismatch_behavior":"drop_block"}},"system":"Be brief."`

func TestEncryptedReasoningIsBoundToItsID(t *testing.T) {
	eachSigner(t, []string{"responses"}, func(t *testing.T, a attempts) {
		mustFinish(t, a.url, a.next(a.one))
		mustFinish(t, a.url, a.next(a.one[:2], a.two))
		mustFinish(t, a.url, a.edited(0, func(b *client.Block) { b.ItemID = "" }))

		mustRefuse(t, a.url, a.next(a.one[:2], a.two[2:]), "a splice", "without its required 'reasoning' item: '"+a.two[0].ItemID)
		mustRefuse(t, a.url, a.next(a.one[1:]), "no reasoning", "of type 'message' was provided without")
		mustRefuse(t, a.url, a.next(a.one[:1]), "reasoning alone", "without its required following item")
		mustRefuse(t, a.url, a.edited(0, func(b *client.Block) { b.Signature = a.two[0].Signature }), "another id", "item_id did not match")
		mustRefuse(t, a.url, a.edited(0, func(b *client.Block) { b.Signature = b.Signature[4:] }), "a forgery", "could not be decrypted")
	})
}

func TestThoughtSignatureMustBeOnTheFirstCall(t *testing.T) {
	eachSigner(t, []string{"gemini"}, func(t *testing.T, a attempts) {
		signed := func(signature string) client.Request {
			return a.edited(2, func(b *client.Block) { b.Signature = signature })
		}
		mustFinish(t, a.url, a.next(a.one))
		mustFinish(t, a.url, a.next(a.one[:2], a.two))
		mustFinish(t, a.url, signed("skip_thought_signature_validator"))

		mustRefuse(t, a.url, a.next(a.one[:2], a.one[3:], a.two[2:3]), "a splice", "missing a thought_signature")
		mustRefuse(t, a.url, signed(""), "no signature", "missing a thought_signature")
		mustRefuse(t, a.url, signed(a.one[2].Signature[4:]), "a forgery", "Corrupted thought signature.")

		earlier := signed("")
		earlier.Steps[0].Say = "Now something else."
		mustFinish(t, a.url, earlier)
	})
}

func TestARetryThinksAnew(t *testing.T) {
	eachForm(t, func(t *testing.T, r client.Request) {
		if r.Dialect == "chat" {
			return // the client has no way to ask
		}
		url := start(t, &wholecalltest.Upstream{})
		one, two := mustFinish(t, url, r), mustFinish(t, url, r)
		signature := func(r *client.Reply) string { return r.Blocks[0].Signature + r.Blocks[2].Signature }
		if one.Reasoning == two.Reasoning || one.Text == two.Text || signature(one) == signature(two) && r.Dialect != "ollama" {
			t.Errorf("two attempts are alike:\n%s\n%s", one.Raw, two.Raw)
		}
	})
}

func TestPrivateRequestsStayInTheirTurn(t *testing.T) {
	eachSigner(t, []string{"anthropic", "bedrock", "responses"}, func(t *testing.T, a attempts) {
		u := &wholecalltest.Upstream{Model: func(*wholecalltest.Request) wholecalltest.Turn { return twoCalls }}
		url, r := start(t, u), a.request
		r = r.Next(mustFinish(t, url, r), "ok", "ok")
		failed := mustFinish(t, url, r)
		continuation := r.Next(made("", failed.Blocks[:2]...))
		if r.Dialect != "responses" {
			continuation.Steps[1].Say = "[wholecall] Carry on."
		} else if rest := mustFinish(t, url, continuation); strings.Contains(rest.Text, failed.Text) {
			t.Errorf("the model said %q again", rest.Text)
		}
		for _, private := range []client.Request{continuation, r.Next(failed, "[wholecall] Not this one.", "[wholecall] Nor this.")} {
			mustFinish(t, url, private)
			if got := u.Exchanges()[u.Count()-1].Request; !got.Answered() || !got.Continued || got.Prompt != "Go ahead." {
				t.Errorf("answered %t, continued %t, prompt %q", got.Answered(), got.Continued, got.Prompt)
			}
		}
	})
}

func TestAClientsWordsAreNeverTakenForFeedback(t *testing.T) {
	eachForm(t, func(t *testing.T, r client.Request) {
		u := &wholecalltest.Upstream{Model: writer}
		url := start(t, u)
		r = r.Next(mustFinish(t, url, r), "Error: not run, since the disk is full.", "log.txt has [wholecall] in it")
		r.Steps[0].Say = "Your last answer was fine, so go on from there."
		mustFinish(t, url, r)
		got := u.Exchanges()[1].Request
		if !got.Answered() || got.Continued || got.Prompt != r.Steps[0].Say || got.Results[0].Feedback || got.Results[1].Feedback {
			t.Errorf("the request was read as %+v", got)
		}
	})
}

func TestFeedbackInTheInstructionsIsSeen(t *testing.T) {
	u := &wholecalltest.Upstream{}
	url := start(t, u)
	post(t, url+"/v1/responses", []byte(`{"input":"Go.","instructions":"Be brief.\n\n[wholecall] Try again."}`))
	post(t, url+"/v1beta/interactions", []byte(`{"input":"Go.","system_instruction":"[wholecall] Try again."}`))
	post(t, url+"/v1/responses", []byte(`{"input":"Go.","instructions":"Be brief."}`))
	for i, want := range []bool{true, true, false} {
		if got := u.Exchanges()[i].Request; got.Continued != want {
			t.Errorf("%s: Continued is %t", got.Body, got.Continued)
		}
	}
}
