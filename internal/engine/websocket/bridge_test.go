package websocket

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	ws "github.com/coder/websocket"

	"github.com/wholecall/wholecall/internal/engine/relay"
)

// A peer is a test's end of a socket.
type peer struct {
	t    *testing.T
	conn *ws.Conn
}

func (p peer) say(format string, values ...any) {
	p.t.Helper()
	if err := p.conn.Write(p.t.Context(), ws.MessageText, fmt.Appendf(nil, format, values...)); err != nil {
		p.t.Fatal(err)
	}
}

func (p peer) read() (string, error) {
	ctx, cancel := context.WithTimeout(p.t.Context(), time.Minute)
	defer cancel()
	_, message, err := p.conn.Read(ctx)
	return string(message), err
}

// expect reads a message that must hold each of some texts.
func (p peer) expect(texts ...string) {
	p.t.Helper()
	message, err := p.read()
	for _, text := range texts {
		if !strings.Contains(message, text) {
			p.t.Fatalf("got %.300s (%v), want %s", message, err, text)
		}
	}
}

// A rig is a Bridge whose client and upstream are both played by the test.
type rig struct {
	t       *testing.T
	client  peer
	links   chan *ws.Conn
	memory  relay.MemoryBudget
	revoked atomic.Bool
}

const rigMemory = 8 << 20

func newRig(t *testing.T) (r *rig, upstream peer) {
	r = &rig{t: t, links: make(chan *ws.Conn, 4)}
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if conn, err := ws.Accept(w, request, nil); err == nil {
			r.links <- conn
		}
	}))
	t.Cleanup(provider.Close)
	bridge := &Bridge{
		Handshake: httptest.NewRequest(http.MethodGet, provider.URL, nil), Transport: http.DefaultTransport, Turn: repeatFailures, Strict: true,
		MaxRequest: 1 << 20, MaxEvent: 1 << 20, MaxMemory: rigMemory, Memory: &r.memory, RequestTime: time.Minute, Silence: time.Minute,
	}
	bridge.Current = func() (*Bridge, error) { return bridge, nil }
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		ctx := WithAccess(request.Context(), func() bool { return !r.revoked.Load() })
		if err := bridge.Serve(w, request.WithContext(ctx)); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(proxy.Close)
	conn, _, err := ws.Dial(t.Context(), proxy.URL, nil) //nolint:bodyclose // it has none
	if err != nil {
		t.Fatal(err)
	}
	r.client = r.peer(conn)
	return r, r.nextLink()
}

func (r *rig) peer(conn *ws.Conn) peer {
	r.t.Cleanup(func() { _ = conn.CloseNow() })
	return peer{r.t, conn}
}

func (r *rig) nextLink() peer { return r.peer(<-r.links) }

// repeatFailures stands in for the engine. It holds each response whole, and asks again while that has failed.
func repeatFailures(w http.ResponseWriter, r *http.Request, upstream http.RoundTripper) {
	body, _ := io.ReadAll(r.Body) // it is in memory
	for {
		r.Body = io.NopCloser(bytes.NewReader(body))
		resp, err := upstream.RoundTrip(r)
		if err != nil {
			return
		}
		events, _ := io.ReadAll(resp.Body) // the test's checks show a loss
		resp.Body.Close()
		if !bytes.Contains(events, []byte("response.failed")) || !upstream.(socket).MayRepeat() {
			w.Header().Set(outcomeTrailer, "clean")
			w.WriteHeader(resp.StatusCode)
			_, _ = w.Write(events)
			return
		}
	}
}

const (
	create    = `{"type":"response.create","store":false,"input":%q%s}`
	completed = `{"type":"response.completed","response":{"id":%q,"output":[{"type":"message","id":"answer"}]}%s}`
	failed    = `{"type":"response.failed"%s}`
	afterOne  = `,"previous_response_id":"one"`
	inLaneA   = `,"stream_id":"a"`
)

// firstTurn plays a healthy turn whose response has the id "one".
func (r *rig) firstTurn(upstream peer) {
	r.client.say(create, "first", "")
	upstream.expect("first")
	upstream.say(completed, "one", "")
	r.client.expect("response.completed")
}

func TestRetrySpellsOutTheConversation(t *testing.T) {
	r, upstream := newRig(t)
	r.firstTurn(upstream)
	r.client.say(create, "second", afterOne)
	upstream.expect(fmt.Sprintf(create, "second", afterOne))
	upstream.say(failed, "")
	r.nextLink().expect("first", "answer", "second")
}

func TestConversationMakesWayForTurns(t *testing.T) {
	r, upstream := newRig(t)
	r.firstTurn(upstream)
	r.client.say(create, "second", afterOne)
	upstream.expect("second")

	// The conversation after this turn finds no room.
	pressure := r.memory.Lease(rigMemory)
	if !pressure.Cover(rigMemory*3/4 - 65<<10) {
		t.Fatal("the conversation has kept a turn out")
	}
	upstream.say(completed, "two", "")
	r.client.expect("two")
	r.client.say(create, "third", `,"previous_response_id":"two"`)
	upstream.expect("third", `"two"`)
	upstream.say(failed, "")
	r.client.expect("response.failed")
	pressure.Release()

	// The client starts afresh, and the bridge keeps a copy again.
	r.firstTurn(upstream)
	r.client.say(create, "second", afterOne)
	upstream.expect("second")
	upstream.say(failed, "")
	r.nextLink().expect("first", "second")
}

func TestQueuedResponseHoldsNothingUp(t *testing.T) {
	r, upstream := newRig(t)
	r.client.say(create, "first", "")
	r.client.say(create, "second", "")
	r.client.say(`{"type":"response.interrupt"}`)
	upstream.expect("first")
	upstream.expect("response.interrupt")
	upstream.say(completed, "one", "")
	upstream.expect("second")
	r.client.expect("one")
	r.client.conn.CloseRead(t.Context())
	if err := r.client.conn.Ping(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestLanesRunSideBySide(t *testing.T) {
	r, upstream := newRig(t)
	r.client.say(create, "slow", inLaneA)
	r.client.say(create, "quick", "")
	upstream.expect("slow", `"stream_id":"a"`)
	upstream.expect("quick")

	// Each retry stays on the link, which the other lane needs.
	upstream.say(failed, "")
	upstream.expect("quick")
	upstream.say(failed, inLaneA)
	upstream.expect("slow", `"stream_id":"a"`)
	upstream.say(completed, "of-quick", "")
	r.client.expect("of-quick")
	upstream.say(completed, "of-slow", inLaneA)
	r.client.expect("of-slow", `"stream_id":"a"`)
}

func TestErrorWithoutALaneEndsItsTurn(t *testing.T) {
	r, upstream := newRig(t)
	for range 2 {
		r.client.say(create, "first", inLaneA)
		upstream.expect("first")
		upstream.say(`{"type":"error","status":400,"error":{"code":"invalid_stream_id"}}`)
		r.client.expect("invalid_stream_id")
	}
}

func TestAudioBufferIsUsedOnce(t *testing.T) {
	r, upstream := newRig(t)
	r.client.say(`{"type":"content_part_buffer.create","buffer_id":"b"}`)
	upstream.expect("content_part_buffer.create")
	upstream.say(`{"type":"content_part_buffer.created","buffer_id":"b"}`)
	r.client.expect("content_part_buffer.created")
	r.client.say(`{"type":"response.create","input":[{"role":"user","content":[{"type":"content_part_buffer_reference","buffer_id":"b"}]}]}`)
	upstream.expect("content_part_buffer_reference")
	upstream.say(failed, "")
	r.client.expect("response.failed")
}

func TestRevokedClientIsClosedOut(t *testing.T) {
	r, upstream := newRig(t)
	r.firstTurn(upstream)
	r.revoked.Store(true)
	r.client.say(create, "second", afterOne)
	if message, err := upstream.read(); err == nil {
		t.Errorf("the upstream heard %s", message)
	}
	if _, err := r.client.read(); ws.CloseStatus(err) != ws.StatusPolicyViolation {
		t.Errorf("the connection ended with %v", err)
	}
}
