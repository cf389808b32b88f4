package server

import (
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/wholecall/wholecall/wholecalltest"
)

// A supervised is a rig under Supervise, with one stream held open in the middle of its call.
type supervised struct {
	*rig
	signals chan os.Signal
	ended   chan error
	finish  func() string // lets the stream end, and returns what the client got
}

func supervise(t *testing.T, more string) *supervised {
	t.Helper()
	resume := make(chan struct{})
	upstream := &wholecalltest.Upstream{Model: func(r *wholecalltest.Request) wholecalltest.Turn {
		turn := wholecalltest.FromSchemas(r)
		turn.Text = "①" // one character, which the mock cannot split over two events
		if r.Number == 1 {
			turn.Resume = resume
		}
		return turn
	}}
	s := &supervised{rig: start(t, more+"\nupstream: "+serveAt(t, upstream)), signals: make(chan os.Signal), ended: make(chan error, 1)}
	go func() { s.ended <- s.Supervise(t.Context(), s.signals, s.log, s.load) }()

	response, err := http.Post(s.URL()+turnPath, "application/json", strings.NewReader(turnBody))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { response.Body.Close() })
	s.finish = func() string {
		close(resume)
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
	return s
}

func TestReload(t *testing.T) {
	s := supervise(t, "")
	second := serveAt(t, &wholecalltest.Upstream{Model: func(*wholecalltest.Request) wholecalltest.Turn { return wholecalltest.Turn{Text: "②"} }})

	save(t, s.file, withDefaults("upstream: "+second+"\nhold: trun"))
	s.signals <- syscall.SIGHUP
	s.awaitLog("w.yaml:3: hold")
	s.expect(turnPath, 200, "①")

	save(t, s.file, withDefaults("upstream: "+second+"\ntoken: new\ncapture: all\nlog_level: debug"))
	s.signals <- syscall.SIGHUP
	s.awaitLog("reloaded")
	s.awaitLog(`need a restart" settings=capture`)
	s.expect(turnPath, 401, "token")
	s.expect(turnPath, 200, "②", tokenHeader, "new")
	s.awaitLog("level=DEBUG msg=turn")

	if body := s.finish(); !strings.Contains(body, "whole.txt") {
		t.Errorf("the open stream got %s", body)
	}
}

func TestReloadCannotOpenASharedProxy(t *testing.T) {
	upstream := "listen: :0\nupstream: " + serveAt(t, http.NotFoundHandler())
	r := start(t, upstream+"\ntoken: t")
	save(t, r.file, withDefaults(upstream))
	if _, err := r.reload(r.log, r.load); err == nil {
		t.Error("the reload was taken")
	}
	r.expect(turnPath, 401, "token")
}

func TestDrain(t *testing.T) {
	s := supervise(t, "")
	s.signals <- syscall.SIGTERM
	s.awaitLog("draining")
	s.signals <- syscall.SIGHUP
	s.expect(readyPath, 503, "draining")
	s.expect(healthPath, 200, "ok")
	s.expect(turnPath, 503, "shutting down")
	if body := s.finish(); !strings.Contains(body, "whole.txt") || !strings.HasSuffix(body, "[DONE]\n\n") {
		t.Errorf("the open stream got %s", body)
	}
	if err := <-s.ended; err != nil {
		t.Error(err)
	}
}

func TestDrainCutShort(t *testing.T) {
	for setting, signals := range map[string]int{"drain: 1h": 2, "drain: 0": 1} {
		s := supervise(t, setting)
		for range signals {
			s.signals <- os.Interrupt
		}
		if err := <-s.ended; err == nil {
			t.Errorf("%s: no word of the turn that was cut", setting)
		}
		if body := s.finish(); strings.Contains(body, "tool_calls") || strings.Contains(body, "[DONE]") {
			t.Errorf("%s: the cut stream got %s", setting, body)
		}
	}
}
