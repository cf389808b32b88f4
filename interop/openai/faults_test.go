package openai

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/interop/sdkrig"
	"github.com/wholecall/wholecall/wholecalltest"
)

var loops = map[string]loop{"chat": chatLoop, "responses": replayed.loop}

func eachLoop(t *testing.T, test func(t *testing.T, dialect string, run loop, s setting)) {
	for dialect, run := range loops {
		t.Run(dialect, func(t *testing.T) {
			eachSetting(t, func(t *testing.T, s setting) { test(t, dialect, run, s) })
		})
	}
}

func TestLoopSurvivesEachFault(t *testing.T) {
	eachLoop(t, func(t *testing.T, dialect string, run loop, s setting) {
		for _, fault := range sdkrig.Survivable(dialect, s.stream) {
			if fault == wholecalltest.StringifiedNested { // this task has no nested value to turn into a string
				continue
			}
			t.Run(string(fault), func(t *testing.T) {
				u := &wholecalltest.Upstream{Model: plan(wholecalltest.Turn{Text: "I will write that now."}), Faults: firstTry(fault)}
				a := s.start(t, u, wholecall.Policy{})
				text, err := run(t, a)
				a.checkDone(t, u, text, err)
				if !injected(u) {
					t.Error("the fault was never injected")
				}
			})
		}
	})
}

func TestKeepAlivesAreTolerated(t *testing.T) {
	eachLoop(t, func(t *testing.T, _ string, run loop, s setting) {
		u := &wholecalltest.Upstream{Model: plan(wholecalltest.Turn{Pause: 200 * time.Millisecond}), Faults: firstTry(wholecalltest.Truncated)}
		a := s.start(t, u, wholecall.Policy{KeepAlive: 10 * time.Millisecond})
		text, err := run(t, a)
		a.checkDone(t, u, text, err)
		if s.stream && a.keepAlives == 0 {
			t.Error("the SDK handed over no keep-alive")
		}
	})
}

// With text before the call, a stream is open and the error is an event. Otherwise it is an HTTP status.
func TestOurErrorIsRaisedAndNotRetried(t *testing.T) {
	eachLoop(t, func(t *testing.T, _ string, run loop, s setting) {
		for _, text := range []string{"", "Writing."} {
			u := &wholecalltest.Upstream{Model: plan(wholecalltest.Turn{Text: text}), Faults: wholecalltest.Repeat(wholecalltest.Truncated)}
			a := s.start(t, u, wholecall.Policy{}, option.WithMaxRetries(2))
			_, err := run(t, a)
			if !strings.Contains(message(err), "wholecall: the call to write was withheld") || len(a.ran) > 0 || u.Count() != 3 {
				t.Errorf("after %d requests and %d calls, got %v", u.Count(), len(a.ran), err)
			}
			status, isHTTP := errors.AsType[*openai.Error](err)
			if isHTTP != (text == "" || !s.stream) || isHTTP && status.StatusCode != http.StatusBadGateway {
				t.Errorf("after the text %q, got a %T: %v", text, err, err)
			}
		}
	})
}

// A stream that was cut ends in an error, as it would without us. The SDK retries only a document.
func TestCutsAreHandedBack(t *testing.T) {
	eachLoop(t, func(t *testing.T, _ string, run loop, s setting) {
		u := &wholecalltest.Upstream{Model: plan(wholecalltest.Turn{}), Faults: wholecalltest.Sequence(wholecalltest.CutStream, wholecalltest.CutStream)}
		a := s.start(t, u, wholecall.Policy{Attempts: 2}, option.WithMaxRetries(1))
		text, err := run(t, a)
		if s.stream {
			if !strings.Contains(message(err), "Trying again may help") || u.Count() != 2 {
				t.Fatalf("after %d requests, got %v", u.Count(), err)
			}
			text, err = run(t, a)
		}
		a.checkDone(t, u, text, err)
	})
}

func TestProviderErrorIsRaised(t *testing.T) {
	eachLoop(t, func(t *testing.T, _ string, run loop, s setting) {
		fault, want := wholecalltest.RateLimited, "Rate limit reached."
		if s.stream {
			fault, want = wholecalltest.PermanentError, "The prompt was rejected."
		}
		u := &wholecalltest.Upstream{Model: plan(wholecalltest.Turn{Text: "Writing."}), Faults: wholecalltest.Repeat(fault)}
		a := s.start(t, u, wholecall.Policy{})
		if _, err := run(t, a); !strings.Contains(message(err), want) || len(a.ran) > 0 || u.Count() != 1 {
			t.Errorf("after %d requests and %d calls, got %v", u.Count(), len(a.ran), err)
		}
	})
}

// message returns what an error from the SDK says.
func message(err error) string {
	if status, ok := errors.AsType[*openai.Error](err); ok {
		return status.Message
	}
	if err != nil {
		return err.Error()
	}
	return ""
}
