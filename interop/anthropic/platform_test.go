package anthropic

import (
	"context"
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2/bedrock"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/vertex"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/interop/sdkrig"
	"github.com/wholecall/wholecall/wholecalltest"
)

// A platform is a cloud that serves the Messages API in its own way.
type platform struct {
	name          string
	option        func(context.Context) option.RequestOption
	authorization string // how that header starts
	unary, stream string // how the paths end
	signs         bool
}

var platforms = []platform{
	{name: "vertex", option: onVertex, authorization: "Bearer dummy", unary: "/mock:rawPredict", stream: "/mock:streamRawPredict"},
	{name: "bedrock", option: onBedrock, authorization: "Bearer dummy", unary: "/mock/invoke", stream: "/mock/invoke-with-response-stream"},
	{name: "bedrock with SigV4", option: onSignedBedrock, authorization: "AWS4-HMAC-SHA256 Credential=dummy/", signs: true,
		unary: "/mock/invoke", stream: "/mock/invoke-with-response-stream"},
}

func onVertex(ctx context.Context) option.RequestOption {
	token := oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "dummy"})
	return vertex.WithCredentials(ctx, "us-east5", "project", &google.Credentials{TokenSource: token})
}

func onBedrock(context.Context) option.RequestOption {
	return bedrock.WithConfig(aws.Config{Region: "us-east-1", BearerAuthTokenProvider: bedrock.NewStaticBearerTokenProvider("dummy")})
}

func onSignedBedrock(context.Context) option.RequestOption {
	return bedrock.WithConfig(aws.Config{Region: "us-east-1", Credentials: credentials.NewStaticCredentialsProvider("dummy", "dummy", "")})
}

func TestPlatforms(t *testing.T) {
	for _, p := range platforms {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			sdkrig.EachWay(t, func(t *testing.T, way sdkrig.Way, stream bool) {
				if p.signs && way == sdkrig.Proxy {
					e := sdkrig.Connect(t, way, new(wholecalltest.Upstream), wholecall.Policy{})
					wantError(t, newAgent(e, stream, p.option(t.Context())).run(t.Context()), http.StatusBadRequest, "SigV4")
					return
				}
				p.completesTheLoop(t, way, stream)
				p.raisesOurError(t, way, stream)
			})
		})
	}
}

func (p platform) completesTheLoop(t *testing.T, way sdkrig.Way, stream bool) {
	faults, path := []wholecalltest.Fault{wholecalltest.CutStream, wholecalltest.CleanEOF}, p.unary
	if stream {
		faults, path = append(faults, wholecalltest.Truncated, wholecalltest.Restart, wholecalltest.InBandError, wholecalltest.UnreadableEvent), p.stream
	}
	for _, fault := range faults {
		u := sdkrig.Faulty(fault, "", preamble)
		newAgent(sdkrig.Connect(t, way, u, wholecall.Policy{}), stream, p.option(t.Context())).run(t.Context()).WantDone(t, u)
		sdkrig.WantInjected(t, u, fault)
		for _, x := range u.Exchanges() {
			if got := x.Request.Header.Get("Authorization"); !strings.HasPrefix(got, p.authorization) || !strings.HasSuffix(x.Request.Path, path) {
				t.Errorf("%s: request %d went to %s with authorization %q", fault, x.Request.Number, x.Request.Path, got)
			}
		}
	}
}

func (p platform) raisesOurError(t *testing.T, way sdkrig.Way, stream bool) {
	u := &wholecalltest.Upstream{Model: sdkrig.Model("", preamble), Faults: wholecalltest.Repeat(wholecalltest.CutStream)}
	status := http.StatusBadGateway
	if stream {
		status = http.StatusOK
	}
	e := sdkrig.Connect(t, way, u, wholecall.Policy{Attempts: 2})
	wantError(t, newAgent(e, stream, p.option(t.Context())).run(t.Context()), status, "wholecall:")
}

func TestKeepAlivesInBedrockFrames(t *testing.T) {
	encoded := func(start string) string { return base64.StdEncoding.EncodeToString([]byte(start[:len(start)/3*3])) }
	for _, before := range []string{`{"type":"message_start"`, `{"type":"content_block_stop"`, `{"type":"message_delta"`} {
		u := sdkrig.Faulty(wholecalltest.Healthy, thought, preamble)
		e := sdkrig.Lull{Before: encoded(before), KeepAlive: encoded(`{"type":"ping"}`)}.Connect(t, sdkrig.Proxy, u)
		newAgent(e, true, onBedrock(t.Context())).thinking().run(t.Context()).WantDone(t, u)
	}
}
