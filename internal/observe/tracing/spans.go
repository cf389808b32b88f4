package tracing

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0" // the last version with the GenAI attributes
	"go.opentelemetry.io/otel/trace"

	"github.com/wholecall/wholecall"
)

// providers names the API that a dialect belongs to, where the conventions have
// another name for it than ours.
var providers = map[string]string{
	"chat":         "openai",
	"responses":    "openai",
	"gemini":       "gcp.gen_ai",
	"interactions": "gcp.gen_ai",
	"bedrock":      "aws.bedrock",
}

// plainName matches a finish reason or a tool name. The same fields can carry a
// server's message or a garbled call, which may quote arguments.
var plainName = regexp.MustCompile(`^[\w.:/-]{1,128}$`)

// Observe exports a span for the turn and, under it, one for each attempt.
func (t *Tracer) Observe(r *wholecall.Report) {
	ctx := propagation.TraceContext{}.Extract(context.Background(),
		propagation.MapCarrier{"traceparent": r.TraceParent, "tracestate": r.TraceState})
	ctx, span := t.tracer.Start(ctx, "wholecall turn",
		trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(r.Start), trace.WithAttributes(turnAttributes(r)...))
	defer span.End(trace.WithTimestamp(r.Start.Add(r.Duration)))
	if !span.IsRecording() {
		return
	}
	addFaults(span, r, 0, r.Start)
	for i := range r.Attempts {
		t.attempt(ctx, r, i+1)
	}
	if r.Outcome == wholecall.Refused || r.Outcome == wholecall.Failed || r.Status >= http.StatusInternalServerError {
		fail(span, errorType(r, len(r.Attempts), r.Status))
	}
}

// attempt exports the nth attempt as a GenAI inference span. Usage is given only
// here, so that a backend that adds up spans counts each token once.
func (t *Tracer) attempt(ctx context.Context, r *wholecall.Report, n int) {
	a := r.Attempts[n-1]
	operation := semconv.GenAIOperationNameChat
	if r.Dialect == "gemini" {
		operation = semconv.GenAIOperationNameGenerateContent
	}
	model := short(cmp.Or(a.Model, r.Model))
	name := strings.TrimSpace(operation.Value.AsString() + " " + model)
	_, span := t.tracer.Start(ctx, name, trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(a.Start),
		trace.WithAttributes(
			operation,
			semconv.GenAIProviderNameKey.String(cmp.Or(providers[r.Dialect], r.Dialect)),
			semconv.GenAIRequestModel(model),
			attribute.Int("wholecall.attempt.number", n),
		),
		trace.WithAttributes(attemptAttributes(a)...))
	end := a.Start.Add(a.Duration)
	addFaults(span, r, n, end)
	if a.Discarded || a.Status >= http.StatusBadRequest {
		fail(span, errorType(r, n, a.Status))
	}
	span.End(trace.WithTimestamp(end))
}

func turnAttributes(r *wholecall.Report) []attribute.KeyValue {
	tokens, spent := r.Wasted()
	return []attribute.KeyValue{
		semconv.GenAIRequestModel(short(r.Model)),
		semconv.GenAIRequestStream(r.Stream),
		semconv.HTTPResponseStatusCode(r.Status),
		attribute.String("wholecall.turn.id", r.ID),
		attribute.String("wholecall.dialect", r.Dialect),
		attribute.String("wholecall.outcome", string(r.Outcome)),
		attribute.Int("wholecall.attempts", len(r.Attempts)),
		attribute.Int("wholecall.calls", len(r.Calls)),
		attribute.Int("wholecall.wasted.tokens", tokens),
		attribute.Float64("wholecall.wasted.seconds", spent.Seconds()),
	}
}

func attemptAttributes(a wholecall.Attempt) []attribute.KeyValue {
	list := []attribute.KeyValue{
		attribute.String("wholecall.upstream", short(a.Upstream)),
		attribute.String("wholecall.attempt.ending", a.Ending),
		attribute.Bool("wholecall.attempt.discarded", a.Discarded),
	}
	if a.Status != 0 {
		list = append(list, semconv.HTTPResponseStatusCode(a.Status))
	}
	if a.Change != "" {
		list = append(list, attribute.String("wholecall.attempt.change", a.Change))
	}
	if a.Cap > 0 {
		list = append(list, semconv.GenAIRequestMaxTokens(a.Cap))
	}
	if plainName.MatchString(a.Reason) {
		list = append(list, semconv.GenAIResponseFinishReasons(a.Reason))
	}
	if !a.Estimated && a.InputTokens+a.OutputTokens > 0 {
		list = append(list, semconv.GenAIUsageInputTokens(a.InputTokens), semconv.GenAIUsageOutputTokens(a.OutputTokens))
	}
	return list
}

// addFaults adds an event for each fault of the nth attempt, or of the request if
// n is 0. Detail and Path are left out: they quote the arguments.
func addFaults(span trace.Span, r *wholecall.Report, n int, at time.Time) {
	for _, f := range r.Faults {
		if f.Attempt != n {
			continue
		}
		list := []attribute.KeyValue{
			attribute.String("wholecall.fault.kind", f.Kind),
			attribute.String("wholecall.fault.origin", string(f.Origin)),
			attribute.Bool("wholecall.fault.mended", f.Mended),
		}
		if plainName.MatchString(f.Tool) {
			list = append(list, semconv.GenAIToolName(f.Tool))
		}
		span.AddEvent("wholecall.fault", trace.WithTimestamp(at), trace.WithAttributes(list...))
	}
}

// errorType names why the nth attempt failed: its first fault that stood, or else its status.
func errorType(r *wholecall.Report, n, status int) string {
	for _, f := range r.Faults {
		if f.Attempt == n && !f.Mended {
			return f.Kind
		}
	}
	if status >= http.StatusBadRequest {
		return strconv.Itoa(status)
	}
	return semconv.ErrorTypeOther.Value.AsString()
}

func fail(span trace.Span, kind string) {
	span.SetAttributes(semconv.ErrorTypeKey.String(kind))
	span.SetStatus(codes.Error, kind)
}

// short bounds a name that came from outside. One invalid byte would make the
// protobuf encoder reject the whole batch.
func short(name string) string {
	const limit = 128
	return strings.Clone(strings.ToValidUTF8(name[:min(len(name), limit)], "?"))
}
