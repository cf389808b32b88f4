package relay

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/plan"
	"github.com/wholecall/wholecall/internal/engine/turn"
	"github.com/wholecall/wholecall/internal/wire/credential"
)

// A caller is a client's credentials with the upstream that it asks first, and the model, as hashes.
// Nothing that is remembered of one caller holds for another.
type caller struct{ client, model uint64 }

var seed = maphash.MakeSeed()

func callerOf(job *Job) caller {
	server := cmp.Or(job.Route[0].Name, job.In.URL.Host)
	return caller{maphash.Comparable(seed, [2]string{credential.Identity(job.In), server}), maphash.String(seed, job.Request.Model)}
}

// A Memory keeps what turns have taught, by hashes alone. Losing it only costs requests. The zero value is empty.
type Memory struct {
	callers Recent[caller, callerMemory]
	cures   Recent[prefix, []core.Cure] // by the conversation up to the last message that they changed
	gaveUp  Recent[prefix, time.Time]   // by the conversation up to the last message that is not the model's
}

// A callerMemory says until when it is worth looking for a caller's conversations, which takes reading the request.
type callerMemory struct{ curesUntil, gaveUpUntil time.Time }

// A prefix is the hash of a caller, a request's settings, and its messages up to some point.
type prefix uint64

const (
	retryWindow  = time.Minute // how soon after we gave up a request counts as the client's own retry
	memoryLasts  = time.Hour
	maxCures     = 16
	maxCureWhere = 512 // bytes; an upstream chose them
)

// prefixes returns those of a conversation, from the one without any message to the one with all.
func prefixes(c caller, conversation history.Conversation) []prefix {
	var h maphash.Hash
	h.SetSeed(seed)
	maphash.WriteComparable(&h, c)
	_, _ = h.Write(conversation.Settings) // it cannot fail
	all := []prefix{prefix(h.Sum64())}
	for _, message := range conversation.Messages {
		_, _ = h.Write(message)
		all = append(all, prefix(h.Sum64()))
	}
	return all
}

// recall returns what earlier turns have taught about a job.
func (m *Memory) recall(c caller, job *Job) (lessons plan.Lessons) {
	known, now := m.callers.Get(c), time.Now()
	if now.After(known.curesUntil) && now.After(known.gaveUpUntil) {
		return lessons
	}
	conversation := history.ReadConversation(job.History, job.Request.Body.JSON())
	all := prefixes(c, conversation)
	// Each give-up explains one retry, so that it cannot take the attempts of many requests that are alike.
	m.gaveUp.Update(all[conversation.Asked], func(at time.Time) (time.Time, bool) {
		lessons.IsRetry = now.Sub(at) < retryWindow
		return at, false
	})
	for _, p := range slices.Backward(all) {
		if lessons.Cures != nil || now.After(known.curesUntil) {
			break
		}
		lessons.Cures = m.cures.Get(p)
	}
	return lessons
}

// learn takes note of how a job ended.
func (m *Memory) learn(c caller, job *Job, record *turn.Record) {
	if len(record.Cures) == 0 && !record.GaveUp {
		return
	}
	conversation := history.ReadConversation(job.History, job.Request.Body.JSON())
	all, now := prefixes(c, conversation), time.Now()
	if record.GaveUp {
		m.gaveUp.Set(all[conversation.Asked], now)
	}
	switch ending := record.Attempts[len(record.Attempts)-1].Ending; {
	case record.Outcome == turn.Failed && ending != judge.EndCut: // the cures may be to blame
		for _, p := range all {
			m.cures.Update(p, func([]core.Cure) ([]core.Cure, bool) { return nil, false })
		}
	case len(record.Cures) > len(job.Lessons.Cures) && record.Outcome != turn.Failed:
		m.rememberCures(job, conversation, all, record.Cures)
	}
	m.callers.Update(c, func(known callerMemory) (callerMemory, bool) {
		if len(record.Cures) > 0 {
			known.curesUntil = now.Add(memoryLasts)
		}
		if record.GaveUp {
			known.gaveUpUntil = now.Add(retryWindow)
		}
		return known, true
	})
}

// rememberCures ties cures to all the content that they changed, so that they apply only where that very content comes again.
func (m *Memory) rememberCures(job *Job, conversation history.Conversation, all []prefix, cures []core.Cure) {
	var lasting []core.Cure
	body := job.Request.Body.JSON()
	for _, cure := range cures {
		if history.Lasting(cure) && len(lasting) < maxCures && len(cure.Where) <= maxCureWhere {
			lasting = append(lasting, core.Cure{Kind: cure.Kind, Where: strings.Clone(cure.Where)})
			body, _ = history.Cure(job.History, body, cure)
		}
	}
	m.cures.Set(all[conversation.ChangedUpTo(history.ReadConversation(job.History, body))], lasting)
}

// rememberedHabits are an upstream's, towards one caller.
type rememberedHabits struct {
	plan.Habits
	at, finishedAt time.Time
}

// knownTo returns what the plan is to know of an upstream in a caller's turn.
func (u *Upstream) knownTo(c caller) plan.Upstream {
	known, remembered := u.Upstream, u.habits.Get(c)
	if time.Since(remembered.at) < memoryLasts {
		known.Habits = remembered.Habits
	}
	known.Habits.Finishes = time.Since(remembered.finishedAt) < memoryLasts
	known.Habits.EndsSilently = known.Habits.EndsSilently && !known.Habits.Finishes
	return known
}

func (u *Upstream) learn(c caller, habits plan.Habits) {
	u.habits.Update(c, func(remembered rememberedHabits) (rememberedHabits, bool) {
		remembered.Habits, remembered.at = habits, time.Now()
		if habits.Finishes {
			remembered.finishedAt = remembered.at
		}
		return remembered, true
	})
}
