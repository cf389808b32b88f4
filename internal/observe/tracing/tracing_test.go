package tracing

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/wholecall/wholecall"
)

const (
	traceID  = "0af7651916cd43dd8448eb211c80319c"
	parentID = "b7ad6b7169203331"
	private  = "rm -rf private"
)

var start = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func retriedTurn() *wholecall.Report {
	return &wholecall.Report{
		ID: "abc", Start: start, Duration: 5 * time.Second, Dialect: "chat", Model: "small", Status: 200,
		Outcome: wholecall.Retried, TraceParent: "00-" + traceID + "-" + parentID + "-01", TraceState: "vendor=1",
		Faults: []wholecall.Fault{
			{Kind: "orphan-call", Origin: wholecall.FromClient, Mended: true},
			{Kind: "truncated", Origin: wholecall.FromProvider, Attempt: 1, Tool: "shell", Detail: private, Path: "/" + private},
		},
		Attempts: []wholecall.Attempt{
			{Start: start, Duration: 2 * time.Second, Upstream: "main", Status: 200, Ending: "cut", Reason: "cannot parse " + private, OutputTokens: 9, Estimated: true, Discarded: true},
			{Start: start.Add(2 * time.Second), Duration: 3 * time.Second, Upstream: "main", Status: 200, Ending: "clean", Reason: "tool_calls", InputTokens: 100, OutputTokens: 40},
		},
	}
}

// setEnv replaces every OTEL_* variable by the given NAME=value pairs.
func setEnv(t *testing.T, pairs ...string) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "") // restores it afterwards
			os.Unsetenv(name)
		}
	}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

// exported is what a receiver got.
type exported struct {
	raw      []byte
	resource []*common.KeyValue
	spans    []*otlp.Span // in the order they ended
}

// export sends r through a Tracer to an OTLP receiver on loopback.
func export(t *testing.T, r *wholecall.Report, env ...string) (got exported) {
	t.Helper()
	var mu sync.Mutex
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(req.Body)
		var data otlp.TracesData // has the wire form of the export request
		if err := proto.Unmarshal(body, &data); err != nil || req.URL.Path != "/v1/traces" {
			t.Errorf("export to %s: %v", req.URL.Path, err)
		}
		got.raw = append(got.raw, body...)
		for _, batch := range data.GetResourceSpans() {
			got.resource = batch.GetResource().GetAttributes()
			got.spans = append(got.spans, batch.GetScopeSpans()[0].GetSpans()...)
		}
	}))
	defer receiver.Close()
	setEnv(t, append(env, "OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.URL)...)
	tracer, err := Start(t.Context(), "1.2.3")
	if err != nil || tracer == nil {
		t.Fatalf("Start: %v, %v", tracer, err)
	}
	tracer.Observe(r)
	if err := tracer.Shutdown(t.Context()); err != nil {
		t.Fatal(err)
	}
	return got
}

func plain(v *common.AnyValue) string {
	switch v := v.GetValue().(type) {
	case *common.AnyValue_IntValue:
		return fmt.Sprint(v.IntValue)
	case *common.AnyValue_ArrayValue:
		return plain(v.ArrayValue.GetValues()[0])
	}
	return v.GetStringValue()
}

// wantAttributes checks key=value pairs; an empty value stands for an absent key.
func wantAttributes(t *testing.T, list []*common.KeyValue, pairs ...string) {
	t.Helper()
	got := map[string]string{}
	for _, kv := range list {
		got[kv.GetKey()] = plain(kv.GetValue())
	}
	for _, pair := range pairs {
		if key, want, _ := strings.Cut(pair, "="); got[key] != want {
			t.Errorf("%s = %q, want %q", key, got[key], want)
		}
	}
}

func TestTurnBecomesSpans(t *testing.T) {
	got := export(t, retriedTurn())
	if len(got.spans) != 3 {
		t.Fatalf("%d spans, want 3", len(got.spans))
	}
	cut, whole, turn := got.spans[0], got.spans[1], got.spans[2]
	for _, want := range []struct {
		span         *otlp.Span
		name, parent string
		from, to     time.Duration
		status       otlp.Status_StatusCode
		events       int
	}{
		{turn, "wholecall turn", parentID, 0, 5 * time.Second, otlp.Status_STATUS_CODE_UNSET, 1},
		{cut, "chat small", hex.EncodeToString(turn.SpanId), 0, 2 * time.Second, otlp.Status_STATUS_CODE_ERROR, 1},
		{whole, "chat small", hex.EncodeToString(turn.SpanId), 2 * time.Second, 5 * time.Second, otlp.Status_STATUS_CODE_UNSET, 0},
	} {
		s := want.span
		if s.Name != want.name || hex.EncodeToString(s.TraceId) != traceID || hex.EncodeToString(s.ParentSpanId) != want.parent ||
			s.TraceState != "vendor=1" || s.GetStatus().GetCode() != want.status || len(s.Events) != want.events ||
			int64(s.StartTimeUnixNano) != start.Add(want.from).UnixNano() || int64(s.EndTimeUnixNano) != start.Add(want.to).UnixNano() {
			t.Fatalf("got %v\nwant %+v", s, want)
		}
	}
	wantAttributes(t, got.resource, "service.name=wholecall", "service.version=1.2.3")
	wantAttributes(t, turn.Attributes, "wholecall.turn.id=abc", "wholecall.outcome=retried", "wholecall.wasted.tokens=9", "gen_ai.usage.output_tokens=")
	wantAttributes(t, turn.Events[0].Attributes, "wholecall.fault.origin=client")
	wantAttributes(t, cut.Attributes, "error.type=truncated", "gen_ai.usage.output_tokens=", "gen_ai.response.finish_reasons=")
	wantAttributes(t, cut.Events[0].Attributes, "wholecall.fault.kind=truncated", "wholecall.fault.origin=provider", "gen_ai.tool.name=shell")
	wantAttributes(t, whole.Attributes, "gen_ai.operation.name=chat", "gen_ai.provider.name=openai", "gen_ai.request.model=small",
		"gen_ai.usage.input_tokens=100", "gen_ai.usage.output_tokens=40", "gen_ai.response.finish_reasons=tool_calls", "error.type=")
	if strings.Contains(string(got.raw), private) {
		t.Error("argument text was exported")
	}
}

func TestRefusedTurnWithOddNames(t *testing.T) {
	r := retriedTurn()
	r.Outcome, r.Attempts, r.TraceParent = wholecall.Refused, r.Attempts[:1], "nonsense"
	r.Model, r.Faults[1].Tool = "\xff"+strings.Repeat("語", 5000), `shell{"cmd":"`+private
	got := export(t, r, "OTEL_SERVICE_NAME=edge")
	if len(got.spans) != 2 || len(got.raw) > 4000 || strings.Contains(string(got.raw), private) {
		t.Fatalf("%d spans in %q", len(got.spans), got.raw)
	}
	turn := got.spans[1]
	if len(turn.ParentSpanId) != 0 || turn.GetStatus().GetCode() != otlp.Status_STATUS_CODE_ERROR {
		t.Errorf("want a failed root span, got %v", turn)
	}
	wantAttributes(t, turn.Attributes, "error.type=truncated")
	wantAttributes(t, got.resource, "service.name=edge")
}

func TestAnAttemptNamesTheModelThatWasAsked(t *testing.T) {
	r := retriedTurn()
	r.Attempts[1].Model = "spare"
	spans := export(t, r).spans
	if spans[0].Name != "chat small" || spans[1].Name != "chat spare" {
		t.Errorf("the attempts are %q and %q", spans[0].Name, spans[1].Name)
	}
	wantAttributes(t, spans[1].Attributes, "gen_ai.request.model=spare")
}

func TestSampling(t *testing.T) {
	unsampled := retriedTurn()
	unsampled.TraceParent = "00-" + traceID + "-" + parentID + "-00"
	if got := export(t, unsampled); len(got.spans) != 0 {
		t.Errorf("%d spans under an unsampled parent", len(got.spans))
	}
	if got := export(t, unsampled, "OTEL_TRACES_SAMPLER=always_on"); len(got.spans) != 3 {
		t.Errorf("%d spans with always_on", len(got.spans))
	}
}

func TestEnvironment(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://collector.invalid "
	for _, test := range []struct {
		env     string
		wanted  bool
		mistake string
	}{
		{"", false, ""},
		{"OTEL_SERVICE_NAME=x OTEL_EXPORTER_OTLP_PROTOCOL=grpc", false, ""},
		{endpoint, true, ""},
		{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=https://collector.invalid/traces", true, ""},
		{"OTEL_TRACES_EXPORTER=console,OTLP", true, ""},
		{endpoint + "OTEL_SDK_DISABLED=TRUE", false, ""},
		{endpoint + "OTEL_TRACES_EXPORTER=none", false, ""},
		{endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=grpc OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf", true, ""},
		{endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", false, `OTEL_EXPORTER_OTLP_PROTOCOL is "grpc", but only OTLP over HTTP`},
		{"OTEL_TRACES_EXPORTER=zipkin", false, `OTEL_TRACES_EXPORTER is "zipkin", but only OTLP over HTTP`},
		{"OTEL_EXPORTER_OTLP_ENDPOINT=collector.invalid:4318", false, "OTEL_EXPORTER_OTLP_ENDPOINT is not an http"},
	} {
		t.Run(test.env, func(t *testing.T) {
			setEnv(t, strings.Fields(test.env)...)
			wanted, err := exportWanted()
			if wanted != test.wanted || (err == nil) != (test.mistake == "") || !strings.Contains(fmt.Sprint(err), test.mistake) {
				t.Errorf("got %v, %v; want %v, %q", wanted, err, test.wanted, test.mistake)
			}
		})
	}
}

func TestOffByDefault(t *testing.T) {
	setEnv(t)
	tracer, err := Start(t.Context(), "1.2.3")
	if tracer != nil || err != nil || tracer.Shutdown(t.Context()) != nil {
		t.Errorf("got %v, %v", tracer, err)
	}
}
