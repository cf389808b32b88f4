package page

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/app/web"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

var (
	runTests  = wholecalltest.Call{Name: "shell", Args: `{"command":"go test ./... -run Invoice"}`}
	writeFile = wholecalltest.Call{Name: "write_file", Args: `{"path":"billing/invoice.go","content":"package billing\n\n` +
		`// Total sums the lines, in cents.\nfunc Total(lines []Line) (sum int64) {\n\tfor _, l := range lines {\n\t\tsum += l.Cents\n\t}\n\treturn sum\n}\n"}`}

	schemas = map[string]json.RawMessage{
		"shell":      json.RawMessage(`{"type":"object","properties":{"command":{"type":"string"}},"required":["command"]}`),
		"write_file": json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"}},"required":["path","content"]}`),
	}
)

// A site is a proxy in front of a faulty upstream, with its journal and its page.
// It makes one turn at a time.
type site struct {
	t       *testing.T
	server  *httptest.Server
	journal *journal.Journal
	reports chan *wholecall.Report

	text   string                                    // what the model says before its call
	stored func(*wholecall.Report) *wholecall.Report // what the journal is given for a turn
	wasted int                                       // tokens so far
	down   atomic.Bool                               // the page's connections are dropped
	copies int                                       // how many turns store has made

	prefixes   []string            // what the page is told of the routes
	unstreamed bool                // requests ask for one document
	intercept  func(*http.Request) // sees each of the page's requests first

	mu     sync.Mutex // guards the upstream's script: turn and faults
	turn   wholecalltest.Turn
	faults []wholecalltest.Fault
}

func startSite(t *testing.T) *site {
	j, err := journal.Open(t.Context(), filepath.Join(t.TempDir(), "journal.db"), journal.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { j.Close() })
	return startSiteWith(t, j)
}

func startSiteWith(t *testing.T, j *journal.Journal) *site {
	s := &site{t: t, journal: j, prefixes: []string{""}, reports: make(chan *wholecall.Report, 1)}
	s.stored = func(r *wholecall.Report) *wholecall.Report { return r }
	upstream := (&wholecalltest.Upstream{Model: s.nextTurn, Faults: s.nextFault}).Start()
	t.Cleanup(upstream.Close)
	base, _ := url.Parse(upstream.URL)
	route := func(model, name string) wholecall.Route {
		return wholecall.Route{Model: model, Upstreams: []wholecall.Upstream{{URL: base, Name: name}}}
	}
	down := (&wholecalltest.Upstream{Faults: wholecalltest.Repeat(wholecalltest.HTTPError)}).Start()
	t.Cleanup(down.Close)
	downURL, _ := url.Parse(down.URL)
	failover := wholecall.Route{Model: "failover-*", Upstreams: []wholecall.Upstream{{URL: downURL}, {URL: base, Name: "spare", Model: "spare-model"}}}
	proxy, err := wholecall.NewProxy(failover, route("local-*", "local-server"), route("hosted-*", "provider"), route("", "gateway"))
	if err != nil {
		t.Fatal(err)
	}
	proxy.Capture.Faults = true
	proxy.Observer = wholecall.ObserverFunc(func(r *wholecall.Report) { s.reports <- r })

	page := web.New(web.Sources{Journal: j, Held: proxy.Held, Open: proxy.OpenTurns, Prefixes: func() []string { return s.prefixes }})
	mux := http.NewServeMux()
	mux.Handle("/", proxy)
	mux.HandleFunc("/_wholecall/", func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			panic(http.ErrAbortHandler)
		}
		if s.intercept != nil {
			s.intercept(r)
		}
		page.ServeHTTP(w, r)
	})
	s.server = httptest.NewServer(mux)
	t.Cleanup(s.server.Close)
	return s
}

func (s *site) nextTurn(*wholecalltest.Request) wholecalltest.Turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.turn
}

func (s *site) nextFault(*wholecalltest.Request, wholecalltest.Turn) (fault wholecalltest.Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.faults) > 0 {
		fault, s.faults = s.faults[0], s.faults[1:]
	}
	return fault
}

// ask makes a turn with one call, whose attempts get the faults in order. It
// returns the turn's id once the journal has it.
func (s *site) ask(model string, call wholecalltest.Call, faults ...wholecalltest.Fault) string {
	s.send(model, wholecalltest.Turn{Text: s.text, Calls: []wholecalltest.Call{call}}, faults)
	return s.record()
}

// askIn is ask for any request, which gets a call to write_file. It also returns the reply.
func (s *site) askIn(request client.Request, faults ...wholecalltest.Fault) (string, *client.Reply) {
	s.mu.Lock()
	s.turn, s.faults = wholecalltest.Turn{Text: s.text, Calls: []wholecalltest.Call{writeFile}}, faults
	s.mu.Unlock()
	request.Tools = []client.Tool{{Name: writeFile.Name, Schema: schemas[writeFile.Name]}}
	reply, err := request.Do(s.t.Context(), s.server.Client(), s.server.URL)
	if err != nil {
		s.t.Fatal(err)
	}
	return s.record(), reply
}

// hold starts a turn that stops in the middle of its call until release is called.
func (s *site) hold(model string, call wholecalltest.Call) (release func()) {
	resume := make(chan struct{})
	var client sync.WaitGroup
	client.Go(func() { s.send(model, wholecalltest.Turn{Calls: []wholecalltest.Call{call}, Resume: resume}, nil) })
	return sync.OnceFunc(func() {
		close(resume)
		client.Wait()
		s.record()
	})
}

func (s *site) send(model string, turn wholecalltest.Turn, faults []wholecalltest.Fault) {
	s.mu.Lock()
	s.turn, s.faults = turn, faults
	s.mu.Unlock()

	type object = map[string]any
	tool := object{"name": turn.Calls[0].Name, "parameters": object{"type": "object"}}
	if schema, ok := schemas[turn.Calls[0].Name]; ok {
		tool["parameters"] = schema
	}
	body, _ := json.Marshal(object{
		"model": model, "stream": !s.unstreamed, "stream_options": object{"include_usage": true},
		"messages": []object{{"role": "user", "content": "Add a total to the invoice."}},
		"tools":    []object{{"type": "function", "function": tool}},
	})
	response, err := s.server.Client().Post(s.server.URL+"/v1/chat/completions", "application/json", strings.NewReader(string(body)))
	if err != nil {
		s.t.Error(err)
		return
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		s.t.Error(err)
	}
}

// record waits for the turn's report, and writes it to the journal.
func (s *site) record() string {
	report := s.stored(<-s.reports)
	tokens, _ := report.Wasted()
	s.wasted += tokens
	s.journal.Observe(report)
	s.flush()
	return report.ID
}

func (s *site) flush() {
	if err := s.journal.Flush(s.t.Context()); err != nil {
		s.t.Error(err)
	}
}
