package wholecalltest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/testkit/fault"
	"github.com/wholecall/wholecall/internal/testkit/provider"
	"github.com/wholecall/wholecall/internal/testkit/strict"
)

// tokenSize is the length of a token in bytes.
const tokenSize = 4

func (u *Upstream) ids(r *Request) strict.IDs {
	return strict.NewIDs(r.parsed, fmt.Sprint(u.tag, " ", r.Number))
}

// generate asks the model for a turn, none of which has been sent yet.
func (u *Upstream) generate(x *Exchange) *pausedTurn {
	req := x.Request.parsed
	if u.Model != nil {
		x.Turn = u.Model(x.Request)
	} else {
		x.Turn = FromSchemas(x.Request)
	}
	// A model that goes on from its own words does not say them again.
	if n := len(req.History); n > 0 && len(x.Turn.Calls) > 0 && req.History[n-1].Kind == provider.Text {
		x.Turn.Text = strings.TrimPrefix(x.Turn.Text, req.History[n-1].Text)
	}
	whole := u.compose(x)
	return &pausedTurn{request: req, meant: x.Turn, whole: whole}
}

// compose makes the healthy reply to an exchange, and fills in the ids of its calls.
func (u *Upstream) compose(x *Exchange) *provider.Reply {
	req, turn, ids := x.Request.parsed, &x.Turn, u.ids(x.Request)
	reply := &provider.Reply{Reasoning: turn.Reasoning, Text: turn.Text, Fragment: u.Fragment}
	if turn.Reasoning != "" {
		reply.ReasoningID = ids.Reasoning()
	}
	if turn.Reasoning != "" && req.Signs() {
		reply.Signature, ids.Signed = strict.Sign(req, reply), true
	}
	reply.MessageID = ids.Message()
	turn.Calls = slices.Clone(turn.Calls)
	for i := range turn.Calls {
		c := &turn.Calls[i]
		tool := req.Tool(c.Name)
		callID, itemID := ids.Call(i+1, tool.FreeForm)
		c.ID = cmp.Or(c.ID, callID)
		if c.Args == "" && !tool.FreeForm {
			c.Args = "{}"
		}
		reply.Calls = append(reply.Calls, provider.Call{
			ID: c.ID, ItemID: itemID, Name: c.Name, Namespace: tool.Namespace, FreeForm: tool.FreeForm,
			Args: c.Args, Fragments: reply.Split(c.Args),
		})
		reply.Finish = provider.ToolCalls
	}
	return reply
}

// answer returns the part of a turn that one request gets, with the fault that is due if that fits.
func (u *Upstream) answer(x *Exchange, turn *pausedTurn, due *fault.Fault) (*provider.Reply, *fault.Fault) {
	req, size := x.Request.parsed, turn.size()
	end := size
	if req.Resumable {
		end = turn.pauseAt(req.Cap, due.Name == string(Capped))
	}
	reply := turn.part(end)
	reply.ID = u.ids(x.Request).Reply()
	x.Tokens = end/tokenSize - turn.sent/tokenSize
	reply.InputTokens, reply.OutputTokens = len(req.Body)/tokenSize+1, x.Tokens
	if end < size {
		return reply, u.pause(x, turn, reply, end, due)
	}

	x.Tokens++ // the one that ends the turn
	reply.OutputTokens = x.Tokens
	if req.Cap > 0 { // a turn that the cap has not stopped must not seem to reach it
		reply.OutputTokens = min(reply.OutputTokens, req.Cap-1)
	}
	reasoning := reply.Reasoning
	injected := inject(x, reply, due)
	if reply.Reasoning != reasoning {
		reply.ReasoningID = u.ids(x.Request).Reasoning()
	}
	if reply.Reasoning != reasoning && req.Signs() {
		reply.Signature = strict.Sign(turn.request, reply)
	}
	if mishap := injected.Delivery.Mishap; mishap == fault.Refuse || mishap == fault.Hangup {
		x.Tokens = 0
	}
	return reply, injected
}
