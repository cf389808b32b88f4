package bedrock

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/document"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/interop/sdkrig"
	"github.com/wholecall/wholecall/wholecalltest"
)

var dummy = aws.Credentials{AccessKeyID: "dummy", SecretAccessKey: "dummy-secret", SessionToken: "dummy-token"}

func withSigV4(o *bedrockruntime.Options) {
	o.Credentials = credentials.StaticCredentialsProvider{Value: dummy}
}

// verifying refuses a request unless signing what arrived gives the signature that came with it.
func verifying(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if claimed := r.Header.Get("Authorization"); err != nil || claimed == "" || claimed != signature(r, body) {
			w.Header().Set("X-Amzn-Errortype", "AccessDeniedException")
			http.Error(w, `{"message":"the signature does not match"}`, http.StatusForbidden)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
}

func signature(r *http.Request, body []byte) string {
	_, names, _ := strings.Cut(r.Header.Get("Authorization"), "SignedHeaders=")
	names, _, _ = strings.Cut(names, ",")
	covered := r.Clone(r.Context())
	covered.Header = http.Header{}
	for name := range strings.SplitSeq(names, ";") {
		if name != "host" && name != "content-length" { // the signer takes these from the request's fields
			covered.Header[http.CanonicalHeaderKey(name)] = r.Header.Values(name)
		}
	}
	sum := sha256.Sum256(body)
	when, err := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
	if err != nil || v4.NewSigner().SignHTTP(r.Context(), dummy, covered, hex.EncodeToString(sum[:]), "bedrock", region, when) != nil {
		return ""
	}
	return covered.Header.Get("Authorization")
}

func TestTheVerifierNoticesAChangedBody(t *testing.T) {
	tampering := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short read is a change too
		r.Body = io.NopCloser(bytes.NewReader(bytes.Replace(body, []byte("both"), []byte("many"), 1)))
		verifying(new(wholecalltest.Upstream)).ServeHTTP(w, r)
	})
	run := newAgent(sdkrig.Connect(t, sdkrig.Direct, tampering, wholecall.Policy{}), true, withSigV4).run(t.Context())
	wantError(t, run, new(types.AccessDeniedException), "signature")
}

func TestTransportRetriesSignedRequests(t *testing.T) {
	for stream, faults := range map[bool][]wholecalltest.Fault{
		true:  {wholecalltest.CutStream, wholecalltest.Truncated, wholecalltest.Restart, wholecalltest.InBandError, wholecalltest.HTTPError},
		false: {wholecalltest.CutStream, wholecalltest.MalformedCallSignal, wholecalltest.ConnectFailed},
	} {
		for _, fault := range faults {
			u := sdkrig.Faulty(fault, "", preamble)
			newAgent(sdkrig.Connect(t, sdkrig.Transport, verifying(u), wholecall.Policy{}), stream, withSigV4).run(t.Context()).WantDone(t, u)
			sdkrig.WantInjected(t, u, fault)
		}
	}
}

func leaveACallUnanswered(a *agent) {
	call := types.ToolUseBlock{ToolUseId: new("tooluse_lost"), Name: new(sdkrig.Tool), Input: document.NewLazyDocument(sdkrig.Files[0])}
	a.add(types.ConversationRoleAssistant, &types.ContentBlockMemberToolUse{Value: call})
	a.add(types.ConversationRoleUser, &types.ContentBlockMemberText{Value: "Go on."})
}

// Each case changes a request that has a bearer key, which is the control.
func TestSignedRequestsAreNeverChanged(t *testing.T) {
	cases := []struct {
		name    string
		fault   wholecalltest.Fault
		history func(*agent)
		changed func(*wholecalltest.Request) bool
	}{
		{"healing", wholecalltest.Healthy, leaveACallUnanswered, hasResults},
		{"feedback on a recurring fault", wholecalltest.Truncated, func(*agent) {}, hasResults},
		{"feedback on the schema", wholecalltest.SchemaViolation, func(*agent) {}, hasResults},
		{"a raised cap", wholecalltest.Capped, func(*agent) {}, func(r *wholecalltest.Request) bool { return r.Cap != maxCap }},
	}
	for _, c := range cases {
		for _, signed := range []bool{true, false} {
			u := &wholecalltest.Upstream{Model: sdkrig.Model("", ""), Faults: wholecalltest.Repeat(c.fault), Lenient: true}
			upstream, auth := http.Handler(u), withKey
			if signed {
				upstream, auth = verifying(u), withSigV4
			}
			arrived := make(chan struct{}, 16)
			counting := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				arrived <- struct{}{}
				upstream.ServeHTTP(w, r)
			})
			a := newAgent(sdkrig.Connect(t, sdkrig.Transport, counting, wholecall.Policy{MaxTokensCeiling: 4 * maxCap, HealFirst: true}), true, auth)
			c.history(a)
			_, err := a.turn(t.Context())
			if u.Count() == 0 || u.Count() != len(arrived) {
				t.Fatalf("%s: %d of %d requests were accepted; the turn's error is %v", c.name, u.Count(), len(arrived), err)
			}
			if last := u.Exchanges()[u.Count()-1].Request; c.changed(last) == signed {
				t.Errorf("%s, signed=%v: the last request was %s", c.name, signed, last.Body)
			}
		}
	}
}

func hasResults(r *wholecalltest.Request) bool { return len(r.Results) > 0 }

func TestTheProxyExplainsWhySigV4CannotPass(t *testing.T) {
	for _, stream := range []bool{true, false} {
		u := new(wholecalltest.Upstream)
		run := newAgent(sdkrig.Connect(t, sdkrig.Proxy, u, wholecall.Policy{}), stream, withSigV4).run(t.Context())
		for _, says := range []string{"SigV4", "API key", "wholecall.Transport"} {
			wantError(t, run, new(types.ValidationException), says)
		}
		if u.Count() > 0 {
			t.Errorf("the upstream got %d requests", u.Count())
		}
	}
}
