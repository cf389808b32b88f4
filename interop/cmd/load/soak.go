package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/testkit/fault"
	"github.com/wholecall/wholecall/internal/testkit/provider"
	"github.com/wholecall/wholecall/wholecalltest"
)

// One turn in so many has each of these.
const (
	faultOdds   = 5
	lastingOdds = 10 // of those with a fault
	signedOdds  = 4
	storedOdds  = 2 // of those in a dialect that can store them
	slowOdds    = 100
	hangUpOdds  = 100
	deafOdds    = 500
	longOdds    = 20 // of those with a deaf client
)

const (
	turnTime = 2 * time.Minute // beyond the silences of a turn's attempts
	maxDeaf  = 2000            // connections left unread at one time
)

// isSlip reports whether a fault is delivered, flagged, if the model insists on it. So it never does here.
func isSlip(f wholecalltest.Fault) bool {
	return strings.Contains(string(f), "leak") || slices.Contains([]wholecalltest.Fault{
		wholecalltest.SchemaViolation, wholecalltest.UnknownTool, wholecalltest.ParameterSwallowed, wholecalltest.TokenEndsValue, wholecalltest.EmptyTurn,
	}, f)
}

func soakEnv(o options) []string { return []string{"WHOLECALL_MAX_SILENCE=" + o.silence.String()} }

type soak struct {
	*rig
	tally  tally
	faults map[form][]wholecalltest.Fault
	unread chan io.Closer // the responses of deaf clients
}

// A form is a dialect, streamed or not.
type form struct {
	dialect string
	stream  bool
}

// storage lists the ways in which each dialect can keep a conversation at the provider.
var storage = map[string][]client.Variant{
	provider.Responses:    {client.Chained, client.ByReference},
	provider.Anthropic:    {client.Chained},
	provider.Interactions: {client.Chained},
}

// refusals are the faults that a plain history provokes: one earlier call, its result and a word from the user.
var refusals = []wholecalltest.Fault{wholecalltest.HistoryIDFormat, wholecalltest.HistoryNoReasoning, wholecalltest.HistoryRoleOrder}

func plainHistory() []client.Step {
	call := client.Call{ID: "functions.save:" + strings.Repeat("0", 64), Name: tools[0].Name, Args: "{}"}
	reply := &client.Reply{Calls: []client.Call{call}, Blocks: []*client.Block{{Kind: client.CallBlock, Call: call}}}
	return []client.Step{{Reply: reply, Results: []string{"saved"}, Say: "Once more."}}
}

func faultsByForm() map[form][]wholecalltest.Fault {
	faults := map[form][]wholecalltest.Fault{}
	for _, f := range wholecalltest.Faults() {
		if fault.Named(string(f)).Provoked != nil && !slices.Contains(refusals, f) {
			continue
		}
		for _, stream := range []bool{false, true} {
			for _, dialect := range f.Dialects(stream) {
				faults[form{dialect, stream}] = append(faults[form{dialect, stream}], f)
			}
		}
	}
	return faults
}

func (r *rig) runSoak(ctx context.Context) error {
	before, err := r.baseline(ctx)
	if err != nil {
		return err
	}
	s := &soak{rig: r, faults: faultsByForm(), unread: make(chan io.Closer, maxDeaf)}
	defer func() { // only after the count of what is left, so the server has to end these turns by itself
		for len(s.unread) > 0 {
			(<-s.unread).Close()
		}
	}()
	start, numbers := time.Now(), make(chan int)
	var clients sync.WaitGroup
	for range r.clients {
		clients.Go(func() {
			for n := range numbers {
				s.play(ctx, n)
			}
		})
	}
	for i := 1; i <= r.turns && ctx.Err() == nil; i++ {
		numbers <- r.nextNumber()
		if i%20_000 == 0 {
			fmt.Fprintf(os.Stderr, "%4.0f s: %v\n", time.Since(start).Seconds(), &s.tally)
		}
	}
	close(numbers)
	clients.Wait()
	fmt.Printf("Turns: %v; in %.0f s, with seed %d.\n", &s.tally, time.Since(start).Seconds(), r.seed)
	return errors.Join(s.tally.err(), r.returnsTo(ctx, before, 0), r.printCost(ctx))
}

func (r *rig) printCost(ctx context.Context) error {
	usage, err := r.server.Usage()
	if err != nil {
		return err
	}
	m, err := r.scrape(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("Server: %.0f s of CPU, %.0f MiB resident at most, %.0f journal records dropped.\n", usage.CPU.Seconds(), inMiB(usage.Peak), m[droppedMetric])
	return nil
}

// play runs the turn that the seed gives this number.
func (s *soak) play(ctx context.Context, number int) {
	random := rand.New(rand.NewPCG(s.seed, uint64(number)))
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	f := form{provider.Dialects[random.IntN(len(provider.Dialects))], oneIn(2)}
	j := newJob(number, f.dialect, f.stream, 1+random.IntN(2))

	switch {
	case number%faultOdds == 0:
		name := s.faults[f][random.IntN(len(s.faults[f]))]
		j = newJob(number, f.dialect, f.stream, max(len(j.turn.Calls), fault.Named(string(name)).Calls))
		j.suffer(name)
		j.lasting = oneIn(lastingOdds) && !isSlip(name)
		if slices.Contains(refusals, name) {
			j.steps, j.lasting = plainHistory(), true
		}
	case oneIn(deafOdds):
		s.stopReading(ctx, j, oneIn(longOdds))
		return
	case oneIn(hangUpOdds):
		s.hangUp(ctx, j, time.Duration(random.IntN(20))*time.Millisecond)
		return
	}
	var wrap func(io.ReadCloser) io.ReadCloser
	if ways := storage[f.dialect]; ways != nil && j.steps == nil && oneIn(storedOdds) {
		j.stored = ways[random.IntN(len(ways))]
	} else if oneIn(slowOdds) { // the mock would forget a stored turn meanwhile
		wrap = func(body io.ReadCloser) io.ReadCloser { return slowReader{body} }
	}
	ctx, cancel := context.WithTimeout(ctx, attempts*s.silence+turnTime)
	defer cancel()
	j.signed = oneIn(signedOdds) || j.fault == wholecalltest.CutInReasoning // that fault has the mock sign its reasoning
	reply := s.ask(ctx, j, wrap)
	o, err := judge(j, reply)
	if o == delivered && j.steps == nil && (j.stored != "" || j.injected.Load()) {
		j.followed = true
		next := j.next(reply)
		o, err = judge(next, s.ask(ctx, next, nil))
		if err != nil {
			err = fmt.Errorf("in the next turn: %w", err)
		}
	}
	s.tally.add(j, o, err)
}

// hangUp leaves while the upstream waits in the middle of the call.
func (s *soak) hangUp(ctx context.Context, j *job, after time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, turnTime)
	defer cancel()
	j.turn.Resume, j.asked = make(chan struct{}), func() { time.AfterFunc(after, cancel) }
	switch reply := s.ask(ctx, j, nil); {
	case len(reply.Calls) > 0:
		s.tally.add(j, wrong, errors.New("a call was shown before its turn had ended"))
	case !errors.Is(ctx.Err(), context.Canceled):
		s.tally.add(j, failed, fmt.Errorf("the turn ended before its client left: %s", describe(reply)))
	default:
		s.tally.add(j, abandoned, nil)
	}
}

// stopReading takes the response's header and no more, and keeps the connection open.
// A long turn is more than the sockets can buffer, so the server's write blocks.
func (s *soak) stopReading(ctx context.Context, j *job, long bool) {
	defer s.forget(j)
	if long {
		j.turn.Text = strings.Repeat(j.turn.Text+" ", 8*mebibyte/len(j.turn.Text))
	}
	response, err := s.send(ctx, j, false)
	if err != nil {
		s.tally.add(j, failed, err)
		return
	}
	s.tally.add(j, abandoned, nil)
	select {
	case s.unread <- response.Body:
	default:
		response.Body.Close()
	}
}

// A slowReader gives about 10 kB a second.
type slowReader struct{ io.ReadCloser }

func (r slowReader) Read(p []byte) (int, error) {
	time.Sleep(10 * time.Millisecond)
	return r.ReadCloser.Read(p[:min(len(p), 100)])
}
