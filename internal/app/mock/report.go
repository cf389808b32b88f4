package mock

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/offline/report"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/text/termtext"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// A Player answers each POST with the next response of a recording, and starts again after the last.
// A GET is answered with the body of a request that fits them.
type Player struct {
	*report.Recording
	requests atomic.Int64
}

func (p *Player) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		_, body, _ := p.request().Build() // Judge reports that error
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body)
		return
	}
	_, _ = io.Copy(io.Discard, r.Body) // until it is read, a client that leaves goes unnoticed
	response := p.Responses[int(p.requests.Add(1)-1)%len(p.Responses)]
	if response.Status != 0 {
		w.Header().Set("Content-Type", response.ContentType)
		w.WriteHeader(response.Status)
		_, _ = w.Write(response.Body())
		_ = http.NewResponseController(w).Flush()
	}
	if response.Stalled {
		<-r.Context().Done()
	}
	if response.Status == 0 || response.Broken || response.Stalled {
		panic(http.ErrAbortHandler)
	}
}

// request stands in for the client's, of which only the tools and the rules for calling them are known.
func (p *Player) request() client.Request {
	first, rules := p.Responses[0], p.Rules
	r := client.Request{Dialect: p.Dialect, Model: p.Model, Stream: p.Stream, Cap: first.Cap, Serial: rules.Serial}
	for _, response := range p.Responses {
		switch {
		case p.Dialect == "anthropic" && response.ContentType == frame.AWSType:
			r.Variant = client.BedrockInvoke
		case p.Dialect == "gemini" && response.Status == http.StatusOK && response.ContentType == "application/json":
			r.Variant = client.JSONArray
		}
	}
	switch {
	case rules.NoCalls:
		r.Choice = "none"
	case rules.MustCall && len(rules.Allowed) == 1:
		r.Choice = rules.Allowed[0]
	case rules.MustCall:
		r.Choice = "required"
	}
	for i, t := range rules.Tools {
		tool := client.Tool{Name: t.Name, Schema: t.Schema, FreeForm: t.FreeForm}
		if i < len(rules.Namespaces) && rules.Namespaces[i] != "" {
			tool.Namespace, tool.Name = rules.Namespaces[i], strings.TrimPrefix(t.Name, rules.Namespaces[i]+".")
		}
		r.Tools = append(r.Tools, tool)
	}
	return r
}

func (p *Player) policy() wholecall.Policy {
	rules := p.Rules
	policy := wholecall.Policy{
		Attempts: len(p.Responses), Hold: rules.Hold, Schema: rules.Schema, Leaks: rules.Leaks, LeakFormats: rules.LeakFormats, Tools: rules.Rules,
		Limits: wholecall.Limits{Calls: rules.MaxCalls, Nesting: rules.MaxNesting, Whitespace: rules.MaxWhitespace},
	}
	for _, response := range p.Responses {
		if response.Cap > p.Responses[0].Cap {
			policy.MaxTokensCeiling = response.Cap
		}
		if response.Stalled {
			policy.Limits.Silence = time.Second
		}
	}
	return policy
}

// Judge plays the recording to a guard that has the recorded settings, over a socket of its own.
func (p *Player) Judge(ctx context.Context) (*wholecall.Report, error) {
	server := httptest.NewServer(&Player{Recording: p.Recording})
	defer server.Close()
	guard := &wholecall.Transport{Base: server.Client().Transport, Policy: p.policy(), EOFIsClean: p.Responses[0].EOFIsClean}
	ctx, tracker := wholecall.Track(ctx)
	if _, err := p.request().Do(ctx, &http.Client{Transport: guard}, server.URL); err != nil {
		return nil, fmt.Errorf("playing the recording: %w", err)
	}
	if turn := tracker.Report(); turn != nil {
		return turn, nil
	}
	return nil, fmt.Errorf("the recording makes no turn of the dialect %q", p.Dialect)
}

// Played gives the verdict on a recording, and says how to ask the mock at url for it.
func (p *Printer) Played(player *Player, turn *wholecall.Report, url string) {
	path, _, _ := player.request().Build() // Judge has built it before
	line := map[string]string{"recorded": player.Verdict, "played": report.Verdict(turn), "path": path}
	p.print(line, termtext.Block(fmt.Sprintf("recorded: %s\nplayed:   %s\nEach POST to %s gets the next response. GET %s gives a body to send.",
		line["recorded"], line["played"], url+path, url)))
}
