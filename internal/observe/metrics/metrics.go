// Package metrics counts turns for Prometheus.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/wholecall/wholecall"
)

// The most values that each open-ended label takes. Clients name models and
// models name tools, so those two never share a metric with another open-ended
// label, where their numbers would multiply.
const (
	maxUpstreams = 64
	maxModels    = 100
	maxTools     = 200
)

// durationBuckets, in seconds, reach from a cached reply to a long generation with retries.
var durationBuckets = []float64{0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640}

// Sources are read at each scrape. Either may be nil, which reads as zero.
type Sources struct {
	JournalDropped func() uint64
	Held           func() []wholecall.HeldCall
}

// Metrics is a wholecall.Observer, and the http.Handler that serves what it has counted.
type Metrics struct {
	http.Handler

	upstreams, models, tools *labelSet

	turns, modelTurns           *prometheus.CounterVec
	faults, toolFaults          *prometheus.CounterVec
	attempts, calls             *prometheus.CounterVec
	wastedTokens, wastedSeconds *prometheus.CounterVec
	savedTokens                 *prometheus.CounterVec
	duration                    *prometheus.HistogramVec
}

// New returns Metrics with a registry of their own.
func New(sources Sources) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		sources,
	)
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return &Metrics{
		Handler:   promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		upstreams: newLabelSet(maxUpstreams),
		models:    newLabelSet(maxModels),
		tools:     newLabelSet(maxTools),

		turns:         counter("wholecall_turns_total", "Turns, by the last upstream tried.", "dialect", "upstream", "outcome"),
		modelTurns:    counter("wholecall_model_turns_total", "Turns, by the model that the client asked for.", "model", "outcome"),
		faults:        counter("wholecall_faults_total", "Faults found, mended ones included.", "upstream", "kind", "origin"),
		toolFaults:    counter("wholecall_tool_faults_total", "Faults found in calls to a tool.", "tool", "origin"),
		attempts:      counter("wholecall_attempts_total", "Upstream requests, by how they ended.", "upstream", "ending"),
		calls:         counter("wholecall_calls_total", "Tool calls delivered to clients.", "tool"),
		wastedTokens:  counter("wholecall_wasted_tokens_total", "Tokens spent on discarded attempts.", "upstream", "type"),
		wastedSeconds: counter("wholecall_wasted_seconds_total", "Time spent on discarded attempts.", "upstream"),
		savedTokens:   counter("wholecall_saved_tokens_total", "Output tokens that resumptions did not have to write again.", "upstream"),
		duration: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "wholecall_turn_duration_seconds",
			Help:    "Time from a turn's request to the last byte of its response.",
			Buckets: durationBuckets,
		}, []string{"dialect", "outcome"}),
	}
}

// Observe counts one turn.
func (m *Metrics) Observe(r *wholecall.Report) {
	outcome := string(r.Outcome)
	m.turns.WithLabelValues(r.Dialect, m.upstreams.value(r.Upstream), outcome).Inc()
	m.modelTurns.WithLabelValues(m.models.value(r.Model), outcome).Inc()
	m.duration.WithLabelValues(r.Dialect, outcome).Observe(r.Duration.Seconds())
	for _, call := range r.Calls {
		m.calls.WithLabelValues(m.tools.value(call.Name)).Inc()
	}
	for _, attempt := range r.Attempts {
		m.observeAttempt(attempt)
	}
	for _, fault := range r.Faults {
		// After a failover, the fault belongs to the upstream that made it, not to the last one.
		upstream := r.Upstream
		if fault.Attempt >= 1 && fault.Attempt <= len(r.Attempts) {
			upstream = r.Attempts[fault.Attempt-1].Upstream
		}
		m.faults.WithLabelValues(m.upstreams.value(upstream), fault.Kind, string(fault.Origin)).Inc()
		if fault.Tool != "" {
			m.toolFaults.WithLabelValues(m.tools.value(fault.Tool), string(fault.Origin)).Inc()
		}
	}
}

func (m *Metrics) observeAttempt(a wholecall.Attempt) {
	upstream := m.upstreams.value(a.Upstream)
	m.attempts.WithLabelValues(upstream, a.Ending).Inc()
	if a.SavedTokens > 0 {
		m.savedTokens.WithLabelValues(upstream).Add(float64(a.SavedTokens))
	}
	if !a.Discarded {
		return
	}
	// Token counts are the upstream's word, and a counter panics on a negative step.
	m.wastedTokens.WithLabelValues(upstream, "input").Add(float64(max(a.InputTokens, 0)))
	m.wastedTokens.WithLabelValues(upstream, "output").Add(float64(max(a.OutputTokens, 0)))
	m.wastedSeconds.WithLabelValues(upstream).Add(max(a.Duration, 0).Seconds())
}

var (
	heldCalls      = prometheus.NewDesc("wholecall_held_calls", "Tool calls being held back now.", nil, nil)
	heldBytes      = prometheus.NewDesc("wholecall_held_bytes", "Argument bytes being held back now.", nil, nil)
	journalDropped = prometheus.NewDesc("wholecall_journal_dropped_total", "Turns that the journal could not store.", nil, nil)
)

// Describe implements prometheus.Collector.
func (s Sources) Describe(out chan<- *prometheus.Desc) {
	out <- heldCalls
	out <- heldBytes
	out <- journalDropped
}

// Collect implements prometheus.Collector.
func (s Sources) Collect(out chan<- prometheus.Metric) {
	var calls, bytes, dropped float64
	if s.Held != nil {
		for _, call := range s.Held() {
			calls++
			bytes += float64(call.Bytes)
		}
	}
	if s.JournalDropped != nil {
		dropped = float64(s.JournalDropped())
	}
	out <- prometheus.MustNewConstMetric(heldCalls, prometheus.GaugeValue, calls)
	out <- prometheus.MustNewConstMetric(heldBytes, prometheus.GaugeValue, bytes)
	out <- prometheus.MustNewConstMetric(journalDropped, prometheus.CounterValue, dropped)
}
