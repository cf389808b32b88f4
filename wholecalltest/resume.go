package wholecalltest

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/wholecall/wholecall/internal/testkit/fault"
	"github.com/wholecall/wholecall/internal/testkit/provider"
	"github.com/wholecall/wholecall/internal/testkit/strict"
)

// A pausedTurn is a turn and how far it has got. It never changes, so that its token can be used again.
type pausedTurn struct {
	request *provider.Request // the one that began it
	meant   Turn
	whole   *provider.Reply
	sent    int // an offset in its blocks, joined
}

// blocks returns the reasoning, the text and each call's arguments.
func (t *pausedTurn) blocks() []string {
	blocks := []string{t.whole.Reasoning, t.whole.Text}
	for _, c := range t.whole.Calls {
		blocks = append(blocks, c.Args)
	}
	return blocks
}

func (t *pausedTurn) size() (size int) {
	for _, block := range t.blocks() {
		size += len(block)
	}
	return size
}

// pauseAt returns the offset at which a reply ends: at its cap or, if early is set, inside the last call.
func (t *pausedTurn) pauseAt(tokens int, early bool) int {
	all := strings.Join(t.blocks(), "")
	end := len(all)
	if early && len(t.whole.Calls) > 0 {
		start := max(t.sent, end-len(t.whole.Last().Args))
		end = (start + end + 1) / 2
	}
	if tokens > 0 && tokens < len(all) {
		end = min(end, (t.sent/tokenSize+tokens)*tokenSize)
	}
	for end < len(all) && !utf8.RuneStart(all[end]) {
		end++
	}
	return end
}

// part returns the reply that takes the turn on to an offset. Its first block is sent from its start.
func (t *pausedTurn) part(end int) *provider.Reply {
	reply, blocks := *t.whole, t.blocks()
	reply.Calls = slices.Clone(reply.Calls)
	if t.sent == 0 && end == t.size() {
		return &reply
	}
	stop := 0
	for i, block := range blocks {
		start := stop
		stop += len(block)
		if stop <= t.sent || start >= end {
			blocks[i] = ""
			continue
		}
		blocks[i] = block[:min(stop, end)-start]
		reply.Pause.Replayed += max(t.sent-start, 0)
		reply.Pause.Incomplete = stop > end
	}
	reply.Reasoning, reply.Text, reply.Calls = blocks[0], blocks[1], nil
	if reply.Reasoning == "" {
		reply.Signature = ""
	}
	for i, c := range t.whole.Calls {
		if args := blocks[2+i]; args != "" {
			c.Fragments = reply.Split(args)
			reply.Calls = append(reply.Calls, c)
		}
	}
	return &reply
}

// pause gives a reply the token for the rest of its turn. Of the faults, it can have those that edit nothing.
func (u *Upstream) pause(x *Exchange, turn *pausedTurn, reply *provider.Reply, end int, due *fault.Fault) *fault.Fault {
	rest := *turn
	rest.sent = end
	reply.Finish, reply.Pause.Token = provider.Length, "rsm_"+reply.ID
	u.paused.Add(reply.Pause.Token, &rest)
	switch {
	case due.Name == string(Capped):
		x.Fault = Capped
		return &fault.Fault{}
	case due.Delivery.Mishap == fault.Deliver:
		return skip(x, due)
	}
	return inject(x, reply, due)
}

// resume returns the turn that a request's token stands for.
func (u *Upstream) resume(req *provider.Request) (*pausedTurn, error) {
	turn, ok := u.paused.Get(req.ResumeToken)
	if !ok {
		return nil, strict.ResumptionError("resumption_token_invalid", "resumption.token: The token is malformed or was not issued here.")
	}
	soFar := (&pausedTurn{whole: turn.whole}).part(turn.sent)
	complete := strict.Items(soFar)
	if soFar.Pause.Incomplete {
		complete = complete[:len(complete)-1]
	}
	return turn, strict.CheckResumed(req, turn.request, complete)
}

// A backgroundTurn is a stored Responses turn that has run to its end, whatever became of its connection.
type backgroundTurn struct {
	exchange Exchange
	reply    *provider.Reply
	delivery fault.Delivery
}

// serveBackground sends a stored response again: as a document, or as its events after a sequence number.
func (u *Upstream) serveBackground(w http.ResponseWriter, r *http.Request) {
	id, query := path.Base(r.URL.Path), r.URL.Query()
	turn, found := u.background.Get(id)
	req := provider.Request{Dialect: provider.Responses}
	if found {
		req = *turn.exchange.Request.parsed
	}
	wasStreamed := req.Stream && req.Background
	req.Stream, req.Path, req.Header, req.Body = query.Get("stream") == "true", r.URL.Path, r.Header.Clone(), nil
	x := Exchange{Request: newRequest(int(u.requests.Add(1)), &req), Turn: turn.exchange.Turn, Resumed: true}
	after, err := strconv.Atoi(query.Get("starting_after"))
	switch {
	case !found:
		u.refuse(w, x, http.StatusNotFound, fmt.Errorf("no stored response has the id %q", id))
		return
	case req.Stream && !wasStreamed:
		u.refuse(w, x, http.StatusBadRequest, fmt.Errorf("the response %q was not created with background and stream set to true", id))
		return
	case err != nil && query.Has("starting_after"):
		u.refuse(w, x, http.StatusBadRequest, fmt.Errorf("starting_after: %w", err))
		return
	case err != nil || !req.Stream:
		after = -1
	}
	due, err := u.due(x)
	switch {
	case err != nil:
		u.refuse(w, x, http.StatusInternalServerError, err)
		return
	case turn.delivery.Mishap == fault.Interrupt: // the response itself has failed
		skip(&x, due)
		due = &fault.Fault{Delivery: turn.delivery}
	case due.Delivery.Mishap == fault.Deliver: // it is too late to edit it
		due = skip(&x, due)
	default:
		due = inject(&x, turn.reply, due)
	}
	u.record(x)
	u.deliver(r.Context(), w, x, turn.reply, due.Delivery, after+1)
}
