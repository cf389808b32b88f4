package wholecalltest

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/wholecall/wholecall/internal/testkit/fault"
	"github.com/wholecall/wholecall/internal/testkit/provider"
	"github.com/wholecall/wholecall/internal/testkit/strict"
)

const (
	maxBody     = 128 << 20
	defaultKeep = 1000

	// keptTurns is how many paused turns, and how many stored responses, can be asked for again.
	keptTurns = 1024
)

// An Upstream is an http.Handler that plays a provider. The zero value is a
// healthy one with the model [FromSchemas]. Set its fields before it serves.
//
// Faults that drop the socket panic with [http.ErrAbortHandler], so it needs a real server.
type Upstream struct {
	// Model writes each turn. It is called from many goroutines.
	Model func(*Request) Turn

	// Relay, if set, is the base URL of a real provider that takes Model's place. Its
	// reply is read to the end, and then passed on as it came or rebuilt with a fault.
	Relay *url.URL

	// Faults picks the fault for each turn. Nil picks none.
	Faults Schedule

	// Fragment is the size in bytes of streamed pieces, and Pace the wait before each event.
	// By default a piece has 16 bytes, or more in a long call, and nothing waits.
	Fragment int
	Pace     time.Duration

	// Lenient accepts any history that can be parsed.
	Lenient bool

	// StoreDropped makes a provider that keeps conversations keep a reply whose
	// connection was lost, too. Real ones do either, so test both.
	StoreDropped bool

	// Tag seeds every id. The default is random, so that two Upstreams
	// never share an id; set it to get the same bytes on each run.
	Tag string

	// Keep is how many of the latest exchanges are recorded: 1000 if it is 0, none if it is negative.
	Keep int

	// Observe, if set, is told of each exchange before its reply is sent, from many goroutines.
	Observe func(Exchange)

	setUp      sync.Once
	tag        string
	store      *strict.Store
	paused     *lru.Cache[string, *pausedTurn]    // by token
	background *lru.Cache[string, backgroundTurn] // by id
	requests   atomic.Int64
	tokens     atomic.Int64

	mu        sync.Mutex // guards exchanges
	exchanges []Exchange
}

// A Server is an Upstream on a loopback port.
type Server struct {
	URL string // such as http://127.0.0.1:4321

	server *httptest.Server
}

// Start serves u on a free loopback port until the Server is closed.
func (u *Upstream) Start() *Server {
	server := httptest.NewServer(u)
	return &Server{URL: server.URL, server: server}
}

// Close stops the server, and ends any reply that is stalled or paused.
func (s *Server) Close() {
	s.server.Config.Close()
	s.server.Close()
}

// Count returns the number of requests for a turn so far.
func (u *Upstream) Count() int { return int(u.requests.Load()) }

// Tokens returns the number of tokens that the model has generated so far.
func (u *Upstream) Tokens() int { return int(u.tokens.Load()) }

// Exchanges returns the recorded exchanges, oldest first.
func (u *Upstream) Exchanges() []Exchange {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.exchanges)
}

// ServeHTTP answers one request.
func (u *Upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	u.setUp.Do(func() {
		u.tag, u.store = cmp.Or(u.Tag, rand.Text()), strict.NewStore()
		// New fails only for a size below 1.
		u.paused, _ = lru.New[string, *pausedTurn](keptTurns)
		u.background, _ = lru.New[string, backgroundTurn](keptTurns)
	})
	parsed := provider.Route(r.URL)
	switch isTurn := parsed != nil && r.Method == http.MethodPost; {
	case isTurn && u.Relay != nil:
		u.relayTurn(w, r, parsed)
	case isTurn:
		u.serveTurn(w, r, parsed)
	case u.Relay != nil:
		u.relay().ServeHTTP(w, r)
	case r.Method == http.MethodGet && path.Base(path.Dir(r.URL.Path)) == "responses":
		u.serveBackground(w, r)
	default:
		serveOther(w, r)
	}
}

func (u *Upstream) serveTurn(w http.ResponseWriter, r *http.Request, parsed *provider.Request) {
	var turn *pausedTurn
	err := read(w, r, parsed)
	if err == nil && parsed.ResumeToken != "" {
		turn, err = u.resume(parsed)
	} else if err == nil {
		err = u.check(parsed)
	}
	x := Exchange{Request: newRequest(int(u.requests.Add(1)), parsed)}
	if err != nil {
		u.refuse(w, x, http.StatusBadRequest, err)
		return
	}
	if turn == nil {
		turn = u.generate(&x)
	} else {
		x.Turn, x.Resumed = turn.meant, true
	}
	due, err := u.due(x)
	if err != nil {
		u.refuse(w, x, http.StatusInternalServerError, err)
		return
	}
	reply, injected := u.answer(&x, turn, due)
	if u.stores(parsed, reply, injected.Delivery.Mishap) {
		u.store.Remember(parsed, reply.ID, strict.Items(reply))
		if parsed.Dialect == provider.Responses {
			u.background.Add(reply.ID, backgroundTurn{x, reply, injected.Delivery})
		}
	}
	u.record(x)
	if parsed.Background && !parsed.Stream && injected.Delivery.Mishap == fault.Deliver {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, provider.Queued(parsed, reply))
		return
	}
	u.deliver(r.Context(), w, x, reply, injected.Delivery, 0)
}

// stores reports whether the provider keeps a reply, for a later request to go on from.
func (u *Upstream) stores(req *provider.Request, reply *provider.Reply, mishap fault.Mishap) bool {
	switch {
	case req.Background:
		return true
	case !req.Store, mishap == fault.Hangup, mishap == fault.Refuse, mishap == fault.Interrupt:
		return false
	case req.Dialect == provider.Anthropic && reply.Finish == provider.Length && len(reply.Calls) > 0:
		return false // a thread keeps no call that the token limit has cut
	}
	return u.StoreDropped || mishap == fault.Deliver || mishap == fault.Garble
}

func read(w http.ResponseWriter, r *http.Request, parsed *provider.Request) error {
	parsed.Header = r.Header.Clone()
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		return fmt.Errorf("reading the request: %w", err)
	}
	return parsed.Parse(body)
}

func (u *Upstream) check(parsed *provider.Request) error {
	if err := u.store.Resolve(parsed); err != nil && !u.Lenient {
		return err
	}
	if u.Lenient {
		return nil
	}
	return strict.Check(parsed)
}

// due returns the fault that the schedule picks, or one that does nothing.
func (u *Upstream) due(x Exchange) (*fault.Fault, error) {
	name := Healthy
	if u.Faults != nil {
		name = u.Faults(x.Request, x.Turn)
	}
	if name == Healthy {
		return &fault.Fault{}, nil
	}
	if f := fault.Named(string(name)); f != nil {
		return f, nil
	}
	return nil, fmt.Errorf("wholecalltest: there is no fault named %q", name)
}

// inject applies a fault, and returns it or, if it does not fit, one that does nothing.
func inject(x *Exchange, reply *provider.Reply, f *fault.Fault) *fault.Fault {
	fits := f.Inject(x.Request.parsed, reply)
	if !fits {
		return skip(x, f)
	}
	x.Fault = Fault(f.Name)
	return f
}

func skip(x *Exchange, f *fault.Fault) *fault.Fault {
	x.Skipped = Fault(f.Name)
	return &fault.Fault{}
}

func (u *Upstream) refuse(w http.ResponseWriter, x Exchange, status int, err error) {
	failure, ok := errors.AsType[provider.Failure](err)
	if !ok {
		failure = provider.Failure{Status: status, Message: err.Error()}
	}
	x.Refusal = failure.Message
	u.record(x)
	provider.Refuse(w, x.Request.parsed, failure)
}

func (u *Upstream) record(x Exchange) {
	u.tokens.Add(int64(x.Tokens))
	if keep := cmp.Or(u.Keep, defaultKeep); keep > 0 {
		u.mu.Lock()
		u.exchanges = append(u.exchanges[max(len(u.exchanges)+1-keep, 0):], x)
		u.mu.Unlock()
	}
	if u.Observe != nil {
		u.Observe(x)
	}
}
