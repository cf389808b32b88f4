package wholecalltest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/wholecall/wholecall/internal/testkit/fault"
	"github.com/wholecall/wholecall/internal/testkit/provider"
	"github.com/wholecall/wholecall/internal/testkit/strict"
)

var (
	replyPrefixes = map[string]string{provider.Chat: "chatcmpl-", provider.Responses: "resp_", provider.Anthropic: "msg_"}
	callPrefixes  = map[string]string{provider.Anthropic: "toolu_", provider.Bedrock: "tooluse_"}
)

func signs(req *provider.Request, turn Turn) bool { return turn.Reasoning != "" && req.Signs() }

// compose makes the healthy reply to an exchange, and fills in the ids of its calls.
func (u *Upstream) compose(x *Exchange) *provider.Reply {
	req, turn := x.Request.parsed, &x.Turn
	id := fmt.Sprintf("mock%s_%d", u.tag, x.Request.Number)
	reply := &provider.Reply{
		ID: replyPrefixes[req.Dialect] + id, MessageID: "msg_" + id,
		Reasoning: turn.Reasoning, Text: turn.Text, Fragment: u.Fragment,
	}
	if turn.Reasoning != "" {
		reply.ReasoningID = "rs_" + id
	}
	size := len(turn.Reasoning) + len(turn.Text)
	turn.Calls = slices.Clone(turn.Calls)
	for i := range turn.Calls {
		c, callID := &turn.Calls[i], fmt.Sprintf("%s_%d", id, i+1)
		if signs(req, *turn) {
			callID += strict.SignedMark
		}
		tool := req.Tool(c.Name)
		c.ID = cmp.Or(c.ID, cmp.Or(callPrefixes[req.Dialect], "call_")+callID)
		if c.Args == "" && !tool.FreeForm {
			c.Args = "{}"
		}
		reply.Calls = append(reply.Calls, provider.Call{
			ID: c.ID, ItemID: "fc_" + callID, Name: c.Name, Namespace: tool.Namespace, FreeForm: tool.FreeForm,
			Args: c.Args, Fragments: reply.Split(c.Args),
		})
		reply.Finish, size = provider.ToolCalls, size+len(c.Args)
	}
	// A token is four bytes here. The cap is not enforced, so a healthy turn must not seem to reach it.
	reply.InputTokens, reply.OutputTokens = len(req.Body)/4+1, size/4+1
	if req.Cap > 0 {
		reply.OutputTokens = min(reply.OutputTokens, req.Cap-1)
	}
	return reply
}

// deliver sends a reply, as far as its fault lets it get.
func (u *Upstream) deliver(ctx context.Context, w http.ResponseWriter, x Exchange, reply *provider.Reply, d fault.Delivery) {
	req := x.Request.parsed
	switch d.Mishap {
	case fault.Hangup:
		panic(http.ErrAbortHandler)
	case fault.Refuse:
		provider.Refuse(w, req, d.Failure)
		return
	}
	body := provider.Encode(req, reply)
	pauseAt := body.At(provider.InCall)
	if !req.Stream {
		pauseAt = 0
	}
	disturb(body, req, reply, d)

	w.Header().Set("Content-Type", body.ContentType)
	flush := http.NewResponseController(w).Flush
	for i, frame := range body.Frames {
		if i == pauseAt && !pause(ctx, x.Turn) || !sleep(ctx, u.Pace) {
			return
		}
		if _, err := io.WriteString(w, frame); err != nil {
			return
		}
		if req.Stream || d.Mishap != fault.Deliver {
			_ = flush() // a lost client shows in the next write
		}
	}
	if d.Mishap == fault.Stall {
		<-ctx.Done()
	}
	if d.Mishap == fault.Drop || d.Mishap == fault.Stall {
		panic(http.ErrAbortHandler)
	}
}

// disturb leaves in a body the frames that reach the client.
func disturb(body *provider.Body, req *provider.Request, reply *provider.Reply, d fault.Delivery) {
	at := body.At(d.At)
	last := body.Frames[at-1]
	switch d.Mishap {
	case fault.Interrupt:
		body.Interrupt(req, reply, d.At, d.Failure)
	case fault.Garble:
		// The line ending stays, so that only this event is lost.
		event := strings.TrimRight(last, "\r\n")
		body.Frames[at-1] = event[:len(event)-min(len(event)/2, 24)] + last[len(event):]
	case fault.Drop, fault.End, fault.Stall:
		body.Frames = body.Frames[:at]
		if body.Atomic && d.At == provider.InCall {
			body.Frames[at-1] = last[:tearAt(last, reply)]
		}
	}
}

// tearAt returns where to tear a frame that holds a whole call: in its arguments, if they can be found.
func tearAt(frame string, reply *provider.Reply) int {
	if len(reply.Calls) > 0 {
		c := reply.Last()
		if name := strings.LastIndex(frame, `"name":`+provider.Quote(c.Name)); name >= 0 {
			return min(name+len(`"name":"","args":`)+len(c.Name)+len(c.Args)/2, len(frame)-len("}]\r\n\r\n"))
		}
	}
	return len(frame) / 2
}

// pause and sleep report whether the client is still there.
func pause(ctx context.Context, turn Turn) bool {
	if !sleep(ctx, turn.Pause) || turn.Resume == nil {
		return ctx.Err() == nil
	}
	select {
	case <-turn.Resume:
		return true
	case <-ctx.Done():
		return false
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	if d <= 0 {
		return true
	}
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
