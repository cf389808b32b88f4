// Package tracing exports turns as OpenTelemetry spans. Spans are built from a
// finished Report, so tracing adds nothing to the path that a response takes.
package tracing

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
)

const scope = "github.com/wholecall/wholecall"

// A Tracer is a wholecall.Observer that exports spans in the background. If the
// collector falls behind, spans are dropped; no turn waits for it.
type Tracer struct {
	provider *sdktrace.TracerProvider
	tracer   trace.Tracer
}

// Start returns a Tracer set up by the standard OTEL_* variables, or nil if they
// do not ask for traces. It fails if they ask for something that is not built in.
func Start(ctx context.Context, version string) (*Tracer, error) {
	if wanted, err := exportWanted(); err != nil || !wanted {
		return nil, err
	}
	// Later options win, so OTEL_SERVICE_NAME replaces the default name.
	service, err := resource.New(ctx,
		resource.WithAttributes(semconv.ServiceName("wholecall"), semconv.ServiceVersion(version)),
		resource.WithTelemetrySDK(),
		resource.WithFromEnv(),
	)
	if err != nil {
		return nil, fmt.Errorf("tracing: OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	var options []otlptracehttp.Option
	if _, endpoint := otlpSetting("ENDPOINT"); endpoint == "" {
		// The standard default is http://localhost:4318; the Go exporter alone would use https.
		options = append(options, otlptracehttp.WithInsecure())
	}
	exporter, err := otlptracehttp.New(ctx, options...)
	if err != nil {
		return nil, fmt.Errorf("tracing: %w", err)
	}
	// The provider reads OTEL_TRACES_SAMPLER and OTEL_BSP_* itself.
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	tracer := provider.Tracer(scope, trace.WithInstrumentationVersion(version), trace.WithSchemaURL(semconv.SchemaURL))
	return &Tracer{provider: provider, tracer: tracer}, nil
}

// Shutdown exports the spans that are still queued. It does nothing on a nil Tracer.
func (t *Tracer) Shutdown(ctx context.Context) error {
	if t == nil {
		return nil
	}
	return t.provider.Shutdown(ctx)
}

var errOnlyHTTP = errors.New("only OTLP over HTTP is built in")

// exportWanted reports whether the environment asks for traces.
func exportWanted() (bool, error) {
	if strings.EqualFold(setting("OTEL_SDK_DISABLED"), "true") {
		return false, nil
	}
	endpointName, endpoint := otlpSetting("ENDPOINT")
	switch exporter := setting("OTEL_TRACES_EXPORTER"); {
	case strings.EqualFold(exporter, "none"), exporter == "" && endpoint == "":
		return false, nil
	case exporter != "" && !listsOTLP(exporter):
		return false, fmt.Errorf("tracing: OTEL_TRACES_EXPORTER is %q, but %w: use otlp or none", exporter, errOnlyHTTP)
	}
	switch name, protocol := otlpSetting("PROTOCOL"); strings.ToLower(protocol) {
	case "", "http/protobuf", "http/json":
	default:
		return false, fmt.Errorf("tracing: %s is %q, but %w: use http/protobuf and the collector's HTTP port, usually 4318", name, protocol, errOnlyHTTP)
	}
	// The exporter would only log a bad endpoint, and send the spans elsewhere.
	// The value stays out of the message, since it may hold a password.
	if endpoint != "" && !isHTTPURL(endpoint) {
		return false, fmt.Errorf("tracing: %s is not an http:// or https:// URL", endpointName)
	}
	return true, nil
}

func listsOTLP(exporters string) bool {
	for name := range strings.SplitSeq(exporters, ",") {
		if strings.EqualFold(strings.TrimSpace(name), "otlp") {
			return true
		}
	}
	return false
}

func isHTTPURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// otlpSetting returns the exporter variable that applies to traces, and its value.
func otlpSetting(suffix string) (name, value string) {
	name = "OTEL_EXPORTER_OTLP_TRACES_" + suffix
	if setting(name) == "" {
		name = "OTEL_EXPORTER_OTLP_" + suffix
	}
	return name, setting(name)
}

func setting(name string) string { return strings.TrimSpace(os.Getenv(name)) }
