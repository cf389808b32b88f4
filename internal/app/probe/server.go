package probe

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/dialect"
	"github.com/wholecall/wholecall/internal/engine/relay"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/text/termtext"
	"github.com/wholecall/wholecall/internal/wire/credential"
)

const (
	attempts     = 3   // the guard's default
	longestQuote = 200 // bytes of a server's own words
)

// Dialects lists those that can be probed.
var Dialects = []string{"chat", "responses", "anthropic", "gemini", "ollama", "bedrock", "interactions"}

// A server is a target that is being probed.
type server struct {
	Target
	Options
	upstream  *relay.Upstream
	transport *http.Transport

	answered    atomic.Bool           // it has sent a response
	unreachable atomic.Pointer[error] // why a connection could not be made
	newCapName  atomic.Bool           // it wants max_completion_tokens
}

func newServer(t Target, o Options) *server {
	s := &server{Target: t, Options: o, upstream: &relay.Upstream{URL: t.URL, Key: t.Key}, transport: relay.NewTransport()}
	s.transport.DisableKeepAlives = true // so that no trial suffers from the one before
	return s
}

// RoundTrip notes whether the server is there at all.
func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := s.transport.RoundTrip(r)
	op, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case err == nil:
		s.answered.Store(true)
	case untrusted || notTLS || op != nil && (op.Op == "dial" || op.Op == "proxyconnect"):
		s.unreachable.Store(&err)
	}
	return response, err
}

// trial makes and grades one turn. An error means that there is no point in more.
func (s *server) trial(ctx context.Context, j job) (trial, error) {
	renamed := s.newCapName.Load()
	reply, turn, err := s.ask(ctx, j, renamed)
	if err != nil {
		return trial{}, err
	}
	if err := s.unreachable.Load(); err != nil && !s.answered.Load() {
		return trial{}, fmt.Errorf("the server cannot be reached: %w", *err)
	}
	switch first := turn.Attempts[0]; first.Status {
	case http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden:
		return trial{}, fmt.Errorf("HTTP %d (%s); check the key, whose variable --key-env names", first.Status, termtext.Clip(first.Reason, longestQuote))
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return trial{}, fmt.Errorf("HTTP %d (%s); check --model and --dialect, and that --upstream is the base URL", first.Status, termtext.Clip(first.Reason, longestQuote))
	case http.StatusBadRequest:
		if s.Dialect == "chat" && !renamed && strings.Contains(first.Reason, "max_completion_tokens") {
			s.newCapName.Store(true)
			return s.trial(ctx, j)
		}
	}
	t := grade(j, reply, turn)
	var secrets credential.Secrets
	secrets.Add(s.Key)
	secrets.AddRequest(http.Header{}, s.URL)
	for i, f := range t.faults {
		t.faults[i].Example = termtext.Clip(secrets.Hide(f.Example), longestQuote)
	}
	return t, nil
}

// ask sends a job through a guard of its own, which therefore has no memory of other turns.
func (s *server) ask(ctx context.Context, j job, renameCap bool) (*client.Reply, *wholecall.Report, error) {
	path, body, err := j.request(s.Dialect, s.Model, j.stream, s.MaxTokens).Build()
	if err != nil {
		return nil, nil, err
	}
	if v := rawjson.Value(body); renameCap {
		body = v.With("max_completion_tokens", v.Get("max_tokens")).Without("max_tokens")
	}
	ctx, tracker := wholecall.Track(ctx)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, path, bytes.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if s.Dialect == "anthropic" {
		request.Header.Set("Anthropic-Version", "2023-06-01")
	}
	s.upstream.Address(request, request.URL.EscapedPath(), dialect.Named(s.Dialect).Dialect)

	policy := wholecall.Policy{Attempts: attempts, Leaks: j.settings.Leaks, Limits: wholecall.Limits{Silence: s.Silence}}
	guard := &wholecall.Transport{Base: s, Policy: policy, Unstreamed: j.settings.Unstreamed, Capture: wholecall.Capture{All: true}}
	response, err := guard.RoundTrip(request)
	if err != nil {
		return nil, nil, err
	}
	reply := client.ReadResponse(s.Dialect, j.stream, response)
	response.Body.Close()
	if turn := tracker.Report(); turn != nil && len(turn.Attempts) > 0 {
		return reply, turn, nil
	}
	return nil, nil, fmt.Errorf("%s is no path of the %s dialect; check --upstream and --model", request.URL.Path, s.Dialect)
}
