// Package mock is the working part of the mock command.
package mock

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/wholecall/wholecall/internal/testkit/fault"
	"github.com/wholecall/wholecall/internal/testkit/sample"
	"github.com/wholecall/wholecall/wholecalltest"
)

// Options say which faults a mock injects, and when.
type Options struct {
	Faults   []string
	Every    int      // 0 if not given
	Rate     *float64 // nil if not given
	Seed     uint64
	Upstream string // a base URL to relay, or ""

	StoreDropped bool
}

// usual are the faults for a schedule that names none: those most met in the field.
var usual = []wholecalltest.Fault{
	wholecalltest.CutStream, wholecalltest.Truncated, wholecalltest.CleanEOF, wholecalltest.RestartLosingKey,
	wholecalltest.LoneBrace, wholecalltest.InBandError, wholecalltest.MalformedCallSignal,
}

// New returns the upstream that the options describe. It records nothing.
func New(o Options) (*wholecalltest.Upstream, error) {
	faults, err := parseFaults(o.Faults)
	if err != nil {
		return nil, err
	}
	if len(faults) == 0 && (o.Rate != nil || o.Every != 0) {
		faults = usual
	}
	u := &wholecalltest.Upstream{Keep: -1, StoreDropped: o.StoreDropped, Faults: wholecalltest.Every(max(o.Every, 1), faults...)}
	if o.Rate != nil {
		if rate := *o.Rate; !(rate >= 0 && rate <= 1) {
			return nil, fmt.Errorf("--rate must be from 0 to 1, not %v", rate)
		}
		u.Faults = wholecalltest.Rate(*o.Rate, o.Seed, faults...)
	}
	if slices.ContainsFunc(faults, func(f wholecalltest.Fault) bool { return fault.Named(string(f)).Calls > 1 }) {
		u.Model = callTwice
	}
	u.Model = obeying(u.Model)
	if o.Upstream != "" {
		u.Relay, err = url.Parse(o.Upstream)
		if err != nil || u.Relay.Host == "" || u.Relay.Scheme != "http" && u.Relay.Scheme != "https" {
			return nil, errors.New("--upstream must be an http or https URL, such as http://127.0.0.1:11434")
		}
	}
	return u, nil
}

func parseFaults(names []string) ([]wholecalltest.Fault, error) {
	var faults []wholecalltest.Fault
	for _, name := range names {
		known := fault.Named(strings.ToLower(strings.TrimSpace(name)))
		if known == nil {
			return nil, fmt.Errorf("there is no fault named %q. These exist, and --list explains them:\n%s", name, nameList())
		}
		faults = append(faults, wholecalltest.Fault(known.Name))
	}
	return faults, nil
}

// callTwice is FromSchemas for the faults that only show between two calls.
func callTwice(r *wholecalltest.Request) wholecalltest.Turn {
	turn := wholecalltest.FromSchemas(r)
	for _, tool := range r.Tools {
		if len(turn.Calls) == 1 && turn.Calls[0].Name == tool.Name && !tool.FreeForm {
			turn.Calls = append(turn.Calls, wholecalltest.Call{Name: tool.Name, Args: sample.Arguments(tool.Schema, 1)})
		}
	}
	return turn
}

// Serve answers on l until ctx ends. Open replies then get a second, since a stalled one never ends.
func Serve(ctx context.Context, l net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(l) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}
