package cloudcode

import (
	"bytes"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/e2e/replay"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

const (
	path    = "/v1internal:streamGenerateContent"
	request = `{"model":"m","request":{"contents":[],"tools":[{"functionDeclarations":[{"name":"write"}]}]}}`
)

func TestWhichRequestsAreTurns(t *testing.T) {
	for _, c := range []struct {
		path, body string
		want       bool
	}{
		{path, request, true},
		{"/base/v1internal:generateContent", request, true},
		{path, `{"contents":[]}`, false},
		{path, `{"request":"text"}`, false},
		{"/v1internal:countTokens", request, false},
		{"/v1beta/models/m:generateContent", request, false},
	} {
		r := &core.Request{Path: c.path, Body: core.NewBody([]byte(c.body))}
		got := Dialect{}.Match(c.path) && Dialect{}.Parse(r)
		if got != c.want || got && (r.Model != "m" || len(r.Tools) != 1 || string(r.Body.Text()) != c.body) {
			t.Errorf("%s %s: got %v, %+v", c.path, c.body, got, r)
		}
	}
}

func TestRecognize(t *testing.T) {
	for dialect, replies := range replay.Replies(t, "*") {
		for _, reply := range replies {
			want := dialect == "cloudcode" && bytes.Contains(bytes.SplitN(reply, []byte("\n"), 2)[0], []byte(`"response"`))
			if got := (Dialect{}).Recognize(reply); got != want {
				t.Errorf("got %v for a reply in %s: %.200q", got, dialect, reply)
			}
		}
	}
}

func FuzzEvents(f *testing.F) {
	replay.Fuzz(f, replay.Setup(f, Dialect{}, path+"?alt=sse", request), func(sent []byte) bool {
		for f := range frame.All(frame.SSEOrDocument("", sent), sent) {
			if f.Data.Get(wrapperKey) != nil || f.Data.Get("response", wrapperKey) != nil {
				return false
			}
		}
		return true
	})
}
