package wholecalltest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"regexp"
	"strings"
	"testing/iotest"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/testkit/fault"
	"github.com/wholecall/wholecall/internal/testkit/provider"
)

var (
	versionSegment = regexp.MustCompile(`/v\d+[a-z0-9]*(/|$)`)
	errInjected    = errors.New("the reply is replaced by a faulty one")
)

func (u *Upstream) relay() *httputil.ReverseProxy {
	return &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		if out := r.Out.URL; versionSegment.MatchString(u.Relay.Path) && strings.HasPrefix(out.Path, "/v1/") {
			out.Path, out.RawPath = strings.TrimPrefix(out.Path, "/v1"), strings.TrimPrefix(out.RawPath, "/v1")
		}
		r.SetURL(u.Relay)
		r.Out.Header.Del("Accept-Encoding") // so that the transport decompresses
	}}
}

// relayTurn asks the real provider, and damages its reply if a fault is due.
func (u *Upstream) relayTurn(w http.ResponseWriter, r *http.Request, parsed *provider.Request) {
	err := read(w, r, parsed)
	x := Exchange{Request: newRequest(int(u.requests.Add(1)), parsed)}
	if parsed.Body == nil { // one that was read but not understood is the provider's to judge
		u.refuse(w, x, http.StatusBadRequest, err)
		return
	}
	r = r.Clone(r.Context())
	r.Body = io.NopCloser(bytes.NewReader(parsed.Body))

	var reply *provider.Reply
	var injected *fault.Fault
	proxy := u.relay()
	proxy.ModifyResponse = func(response *http.Response) (err error) {
		got := readAgain(parsed, response)
		x.Refusal = got.Error
		x.Turn, reply = u.rebuild(got)
		if reply != nil {
			injected, err = u.due(x)
			if err != nil {
				return err
			}
			injected = inject(&x, reply, injected)
		}
		u.record(x)
		if x.Fault != Healthy {
			return errInjected
		}
		return nil
	}
	proxy.ErrorHandler = func(w http.ResponseWriter, r *http.Request, err error) {
		if errors.Is(err, errInjected) {
			u.deliver(r.Context(), w, x, reply, injected.Delivery, 0)
			return
		}
		u.refuse(w, x, http.StatusBadGateway, fmt.Errorf("relaying to %s: %w", u.Relay.Host, err))
	}
	proxy.ServeHTTP(w, r)
}

// readAgain reads a response, and leaves it to be read once more with the same ending.
func readAgain(parsed *provider.Request, response *http.Response) *client.Reply {
	defer response.Body.Close()
	got := client.ReadResponse(parsed.Dialect, parsed.Stream, response)
	var body io.Reader = bytes.NewReader(got.Raw)
	if got.Broken != nil {
		body = io.MultiReader(body, iotest.ErrReader(got.Broken))
	}
	response.Body = io.NopCloser(body)
	return got
}

// rebuild turns a real reply into one that faults can edit, keeping its ids and
// signature. It gives no reply for one that failed or that would lose a block on the way.
func (u *Upstream) rebuild(got *client.Reply) (Turn, *provider.Reply) {
	turn := Turn{Reasoning: got.Reasoning, Text: got.Text}
	reply := &provider.Reply{
		ID: got.ID, Reasoning: got.Reasoning, Text: got.Text, Fragment: u.Fragment,
		InputTokens: got.InputTokens, OutputTokens: got.OutputTokens,
	}
	faithful := got.Finished
	for _, b := range got.Blocks {
		if b.Signature != "" {
			faithful, reply.Signature = faithful && reply.Signature == "", b.Signature
		}
		switch c := b.Call; b.Kind {
		case client.ReasoningBlock:
			faithful, reply.ReasoningID = faithful && reply.ReasoningID == "", b.ItemID
		case client.TextBlock:
			reply.MessageID = b.ItemID
		case client.CallBlock:
			turn.Calls = append(turn.Calls, Call{c.ID, c.Name, c.Args})
			reply.Calls = append(reply.Calls, provider.Call{
				ID: c.ID, ItemID: b.ItemID, Name: c.Name, Namespace: c.Namespace, FreeForm: c.FreeForm,
				Args: c.Args, Fragments: reply.Split(c.Args),
			})
			faithful, reply.Finish = faithful && c.Valid(), provider.ToolCalls
		case client.OtherBlock:
			faithful = false
		}
	}
	if !faithful {
		return turn, nil
	}
	return turn, reply
}
