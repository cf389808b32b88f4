package wholecalltest

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/wholecall/wholecall/internal/testkit/fault"
)

// A Schedule picks the fault for a turn, or Healthy. It is called from many goroutines.
type Schedule func(*Request, Turn) Fault

// Sequence gives the nth request the nth fault, and later requests none.
func Sequence(faults ...Fault) Schedule {
	return func(r *Request, _ Turn) Fault {
		if r.Number > len(faults) {
			return Healthy
		}
		return faults[r.Number-1]
	}
}

// Repeat is Sequence that starts again after its last fault. With one fault, every request gets it.
func Repeat(faults ...Fault) Schedule {
	return func(r *Request, _ Turn) Fault {
		if len(faults) == 0 {
			return Healthy
		}
		return faults[(r.Number-1)%len(faults)]
	}
}

// Every damages each nth turn that has a call, taking in rotation those faults that its dialect has.
// A fault that a request provokes, such as the refusal of its history, hits each such request.
func Every(n int, faults ...Fault) Schedule {
	var turns atomic.Int64
	return func(r *Request, t Turn) Fault {
		if f := provoked(r, faults); f != Healthy || len(t.Calls) == 0 || n < 1 {
			return f
		}
		count := int(turns.Add(1))
		if count%n != 0 {
			return Healthy
		}
		return choose(r, faults, count/n-1)
	}
}

// Rate damages a turn that has a call with probability p, taking at random one of the
// faults that its dialect has. The draw depends only on the seed and the request's number.
// A fault that a request provokes hits each such request.
func Rate(p float64, seed uint64, faults ...Fault) Schedule {
	return func(r *Request, t Turn) Fault {
		if f := provoked(r, faults); f != Healthy {
			return f
		}
		random := rand.New(rand.NewPCG(seed, uint64(r.Number)))
		if len(t.Calls) == 0 || random.Float64() >= p {
			return Healthy
		}
		return choose(r, faults, random.Int())
	}
}

// provoked returns the first of the faults that r brings on itself.
func provoked(r *Request, faults []Fault) Fault {
	for _, f := range faults {
		if standing(f) && r.parsed != nil && r.canHave(f) && fault.Named(string(f)).Provoked(r.parsed) {
			return f
		}
	}
	return Healthy
}

func standing(f Fault) bool {
	known := fault.Named(string(f))
	return known != nil && known.Provoked != nil
}

func (r *Request) canHave(f Fault) bool { return slices.Contains(f.Dialects(r.Stream), r.Dialect) }

// choose returns the nth of the faults that r can have. If it can have none it
// returns the nth of all, so that the exchange shows what was skipped.
func choose(r *Request, faults []Fault, n int) Fault {
	faults = slices.DeleteFunc(slices.Clone(faults), standing)
	fitting := slices.DeleteFunc(slices.Clone(faults), func(f Fault) bool { return !r.canHave(f) })
	switch {
	case len(fitting) > 0:
		return fitting[n%len(fitting)]
	case len(faults) > 0:
		return faults[n%len(faults)]
	}
	return Healthy
}
