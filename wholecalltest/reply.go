package wholecalltest

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/wholecall/wholecall/internal/testkit/fault"
	"github.com/wholecall/wholecall/internal/testkit/provider"
)

// deliver sends a reply, from one of its frames on, as far as its fault lets it get.
func (u *Upstream) deliver(ctx context.Context, w http.ResponseWriter, x Exchange, reply *provider.Reply, d fault.Delivery, from int) {
	req := x.Request.parsed
	switch d.Mishap {
	case fault.Hangup:
		panic(http.ErrAbortHandler)
	case fault.Refuse:
		provider.Refuse(w, req, d.Refusal(req))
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
	if from > 0 {
		_ = flush() // there may be nothing more to send
	}
	for i, frame := range body.Frames {
		if i < from {
			continue
		}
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
