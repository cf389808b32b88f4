package server

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/wholecall/wholecall/internal/testkit/provider"
	"github.com/wholecall/wholecall/wholecalltest"
)

func TestSocketsAreGuardedAndDrained(t *testing.T) {
	const token = "a-token-that-is-long-enough"
	reached, resume := make(chan http.Header, 1), make(chan struct{})
	socket := &provider.Socket{Next: &wholecalltest.Upstream{Model: func(r *wholecalltest.Request) wholecalltest.Turn {
		reached <- r.Header
		return wholecalltest.Turn{Text: "The whole of it.", Resume: resume}
	}}}
	upstream := httptest.NewServer(socket)
	defer upstream.Close()
	r, err := tryStart(t, "token: "+token+"\nupstream: "+upstream.URL+"\n")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	dial := func(host string, header http.Header, want int) *websocket.Conn {
		conn, resp, err := websocket.Dial(ctx, r.URL()+"/v1/responses", &websocket.DialOptions{Host: host, HTTPHeader: header}) //nolint:bodyclose // Dial has
		if resp == nil || resp.StatusCode != want {
			t.Fatalf("with %q and %v, want HTTP %d: %v", host, header, want, err)
		}
		return conn
	}
	dial("", nil, http.StatusUnauthorized)
	dial("elsewhere.example", http.Header{tokenHeader: {token}}, http.StatusForbidden)
	dial("", http.Header{tokenHeader: {token}, "Origin": {"https://elsewhere.example"}}, http.StatusForbidden)
	if socket.Connections() > 0 {
		t.Error("a refused client reached the upstream")
	}

	idle := dial("", http.Header{tokenHeader: {token}}, http.StatusSwitchingProtocols)
	busy := dial("", http.Header{tokenHeader: {token}}, http.StatusSwitchingProtocols)
	if err := busy.Write(ctx, websocket.MessageText, []byte(`{"type":"response.create","model":"m","input":"Go"}`)); err != nil {
		t.Fatal(err)
	}
	if header := <-reached; header.Get(tokenHeader) != "" {
		t.Error("the token reached the upstream")
	}
	stopped := make(chan error, 1)
	go func() { stopped <- r.Shutdown(ctx) }()
	if _, _, err := idle.Read(ctx); websocket.CloseStatus(err) != websocket.StatusServiceRestart {
		t.Errorf("the idle socket ended with %v", err)
	}

	close(resume)
	var last []byte
	for err == nil {
		var event []byte
		_, event, err = busy.Read(ctx)
		if err == nil {
			last = event
		}
	}
	if !strings.Contains(string(last), "response.completed") || websocket.CloseStatus(err) != websocket.StatusServiceRestart {
		t.Errorf("the busy socket ended with %s, and then %v", last, err)
	}
	if err := <-stopped; err != nil {
		t.Error(err)
	}
}

func TestReloadRevokesAnOpenSocketsToken(t *testing.T) {
	const token = "a-token-that-is-long-enough"
	provided := &wholecalltest.Upstream{}
	upstream := "upstream: " + serveAt(t, &provider.Socket{Next: provided}) + "\n"
	r := start(t, upstream+"token: "+token+"\n")
	conn, _, err := websocket.Dial(t.Context(), r.URL()+"/v1/responses", &websocket.DialOptions{HTTPHeader: http.Header{tokenHeader: {token}}}) //nolint:bodyclose // Dial has
	if err != nil {
		t.Fatal(err)
	}
	turnAfterReload := func(token string) error {
		save(t, r.file, withDefaults(upstream+"token: "+token+"\n"))
		settings, err := r.load()
		if err == nil {
			_, err = r.Reload(settings)
		}
		if err != nil {
			t.Fatal(err)
		}
		err = conn.Write(t.Context(), websocket.MessageText, []byte(`{"type":"response.create","model":"m","input":"Go"}`))
		for event := []byte(nil); err == nil && !strings.Contains(string(event), "response.completed"); {
			_, event, err = conn.Read(t.Context())
		}
		return err
	}
	if err := turnAfterReload(token); err != nil {
		t.Errorf("with the same token, the socket ended with %v", err)
	}
	if err := turnAfterReload("another-" + token); websocket.CloseStatus(err) != websocket.StatusPolicyViolation || provided.Count() != 1 {
		t.Errorf("with another token, the socket ended with %v after %d requests", err, provided.Count())
	}
}
