package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/testkit/provider"
	"github.com/wholecall/wholecall/interop/cmd/meant"
)

// playHeader tells the upstream which play a request belongs to.
const playHeader = "X-Bench-Play"

// maxReply is far more than any script's reply.
const maxReply = 4 << 20

// A play is one run of a script. Both its ends are in this process, so they share a clock.
type play struct {
	*script
	pace time.Duration
	hold func(context.Context) // if set, the upstream calls it in the middle of the call

	mu   sync.Mutex  // guards sent
	sent []time.Time // when each frame was written

	contentType string
	body        []byte
	arrivals    []arrival
}

// An arrival says when the client had a response's first n bytes.
type arrival struct {
	n  int
	at time.Time
}

// An upstream serves the plays that are under way.
type upstream struct {
	server *httptest.Server
	plays  sync.Map // by the value of playHeader
	count  atomic.Int64
}

func newUpstream(h2 bool) *upstream {
	u := new(upstream)
	u.server = httptest.NewUnstartedServer(u)
	if h2 {
		u.server.EnableHTTP2, u.server.TLS = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
		u.server.StartTLS()
	} else {
		u.server.Start()
	}
	return u
}

func (u *upstream) close() {
	u.server.CloseClientConnections()
	u.server.Close()
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A play is served once, so a needless retry fails the run.
	found, _ := u.plays.LoadAndDelete(r.Header.Get(playHeader))
	p, ok := found.(*play)
	body, err := io.ReadAll(r.Body)
	if !ok || err != nil || !bytes.Equal(body, p.request) {
		http.Error(w, "the request was changed or repeated on its way", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", p.reply.ContentType)
	flush := http.NewResponseController(w).Flush
	for i, frame := range p.reply.Frames {
		if p.hold != nil && i == p.reply.At(provider.InCall) {
			p.hold(r.Context())
		}
		time.Sleep(p.pace)
		p.mu.Lock()
		p.sent = append(p.sent, time.Now())
		p.mu.Unlock()
		if _, err := io.WriteString(w, frame); err != nil || flush() != nil {
			return
		}
	}
}

// perform sends a play's request through a proxy, and only notes what comes back and when.
func (u *upstream) perform(ctx context.Context, c *http.Client, proxyURL string, p *play) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, proxyURL+p.path, bytes.NewReader(p.request))
	if err != nil {
		return err
	}
	id := strconv.FormatInt(u.count.Add(1), 10)
	u.plays.Store(id, p)
	request.Header.Set(playHeader, id)
	request.Header.Set("Content-Type", "application/json")
	response, err := c.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	p.contentType = response.Header.Get("Content-Type")
	if _, err := io.Copy(p, io.LimitReader(response.Body, maxReply)); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %.300s", response.Status, p.body)
	}
	return nil
}

// Write takes the next bytes of the response.
func (p *play) Write(data []byte) (int, error) {
	p.arrivals = append(p.arrivals, arrival{len(p.body) + len(data), time.Now()})
	p.body = append(p.body, data...)
	return len(data), nil
}

func (p *play) check() error {
	return meant.Turn(client.Read(p.dialect, true, p.contentType, p.body), p.turn)
}

// delays returns how long each word took from the upstream to the client, and how long
// after the upstream's last frame the client had the end of the turn, and so its call.
func (p *play) delays() (lags []time.Duration, release time.Duration, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for n := range words {
		w := word(n)
		frame := slices.IndexFunc(p.reply.Frames, func(f string) bool { return strings.Contains(f, w) })
		offset := bytes.Index(p.body, []byte(w))
		if frame < 0 || offset < 0 {
			return nil, 0, errors.New(w + "did not travel in one piece")
		}
		read := slices.IndexFunc(p.arrivals, func(a arrival) bool { return a.n >= offset+len(w) })
		lags = append(lags, p.arrivals[read].at.Sub(p.sent[frame]))
	}
	return lags, p.arrivals[len(p.arrivals)-1].at.Sub(p.sent[len(p.sent)-1]), nil
}
