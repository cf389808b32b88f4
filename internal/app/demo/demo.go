// Package demo plays faulty turns to a client over real sockets, once directly
// and once through the proxy, and judges what the client read each time.
package demo

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/app/config"
	"github.com/wholecall/wholecall/internal/app/server"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

// turnLimit keeps a demo that has gone wrong from hanging.
const turnLimit = 30 * time.Second

// A Demo is a faulty upstream and a proxy in front of it, both on loopback.
type Demo struct {
	upstream *wholecalltest.Server
	proxy    *server.Server
	client   *http.Client
	playing  atomic.Pointer[take]
}

// A take is one playing of a scene.
type take struct {
	scene
	requests atomic.Int64
}

// Start starts the two servers. The proxy keeps its journal in that file, or none if it is "".
func Start(ctx context.Context, journal string) (*Demo, error) {
	settings := config.Default()
	settings.Journal, settings.Capture = cmp.Or(journal, config.JournalOff), "all"
	return start(ctx, settings)
}

func start(ctx context.Context, settings *config.Settings) (d *Demo, err error) {
	d = &Demo{client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: turnLimit}}
	d.upstream = (&wholecalltest.Upstream{Keep: -1, Model: d.model, Faults: d.fault}).Start()
	settings.Listen = "127.0.0.1:0"
	settings.Upstreams = []config.Upstream{{URL: d.upstream.URL, Name: "demo"}}
	if d.proxy, err = server.Start(ctx, settings, slog.New(slog.DiscardHandler)); err != nil {
		d.upstream.Close()
		return nil, err
	}
	return d, nil
}

// PageURL returns the address of the proxy's web page.
func (d *Demo) PageURL() string { return d.proxy.URL() + server.OwnPrefix + "/" }

// Close stops both servers and closes the journal.
func (d *Demo) Close() error {
	defer d.upstream.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return d.proxy.Shutdown(ctx)
}

func (d *Demo) model(r *wholecalltest.Request) wholecalltest.Turn {
	if t := d.playing.Load(); t != nil {
		return wholecalltest.Turn{Calls: t.calls}
	}
	return wholecalltest.FromSchemas(r)
}

func (d *Demo) fault(*wholecalltest.Request, wholecalltest.Turn) wholecalltest.Fault {
	if t := d.playing.Load(); t != nil && (t.requests.Add(1) == 1 || t.always) {
		return t.fault
	}
	return wholecalltest.Healthy
}

// A Report is the result of every scene.
type Report struct {
	Right  bool     `json:"right"` // with the proxy, every one was
	Scenes []Result `json:"scenes"`
}

// A Result is what the client got in one scene.
type Result struct {
	Title   string              `json:"title"`
	Dialect string              `json:"dialect"`
	Fault   wholecalltest.Fault `json:"fault"`
	Meant   []Call              `json:"meant"` // what the model wrote
	Without Got                 `json:"without"`
	With    Got                 `json:"with"`
}

// Run plays every scene.
func (d *Demo) Run(ctx context.Context) (*Report, error) {
	defer d.playing.Store(nil)
	report := &Report{Right: true}
	for _, s := range scenes {
		result := Result{Title: s.title, Dialect: s.dialect, Fault: s.fault}
		for _, c := range s.calls {
			result.Meant = append(result.Meant, Call{c.Name, c.Args})
		}
		var err error
		if result.Without, err = d.play(ctx, s, d.upstream.URL); err != nil {
			return nil, err
		}
		if result.With, err = d.play(ctx, s, d.proxy.URL()); err != nil {
			return nil, err
		}
		report.Right = report.Right && result.With.Right
		report.Scenes = append(report.Scenes, result)
	}
	if journal := d.proxy.Journal(); journal != nil {
		return report, journal.Flush(ctx)
	}
	return report, nil
}

func (d *Demo) play(ctx context.Context, s scene, baseURL string) (Got, error) {
	t := &take{scene: s}
	d.playing.Store(t)
	request := client.Request{Dialect: s.dialect, Model: "demo-model", Stream: true, Cap: 1024, Tools: tools}
	reply, err := request.Do(ctx, d.client, baseURL)
	if err != nil {
		return Got{}, fmt.Errorf("playing %q: %w", s.title, err)
	}
	got := judge(s, reply)
	got.Requests = int(t.requests.Load())
	got.Outcome = cmp.Or(reply.Trailer.Get(wholecall.OutcomeHeader), reply.Header.Get(wholecall.OutcomeHeader))
	return got, nil
}
