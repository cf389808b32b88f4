package wholecall_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/wholecalltest"
)

// A long request is compressed while its turn is open. Whatever needs it later must get it whole.
func TestALongRequestIsSentAgainWhole(t *testing.T) {
	for _, request := range forms() {
		request.Prompt = strings.Repeat(sourceLine, 1000)
		inBubble(t, formName(request), func(t *testing.T) {
			upstream := &wholecalltest.Upstream{Model: scripted, Faults: wholecalltest.Sequence(wholecalltest.CutStream, wholecalltest.UnknownTool)}
			g := guardInMemory(t, wholecall.Policy{}, upstream)
			g.proxy.Capture.Prompts = true
			_, object, _ := request.Build()
			sent := []byte(" " + string(object) + "\r\n")
			toProxy := g.client.Transport
			g.client.Transport = roundTripFunc(func(r *http.Request) (*http.Response, error) {
				r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(sent)), int64(len(sent))
				return toProxy.RoundTrip(r)
			})

			reply, report := g.ask(t, request)
			exchanges := upstream.Exchanges()
			if !isMeant(reply.Calls) || len(exchanges) != 3 {
				t.Fatalf("got %+v after %d requests; faults %+v", reply.Calls, len(exchanges), report.Faults)
			}
			if !bytes.Equal(exchanges[0].Request.Body, sent) || !bytes.Equal(exchanges[1].Request.Body, sent) || !bytes.Equal(report.Wire.Request, object) {
				t.Error("the request changed")
			}
			if corrected := exchanges[2].Request.Body; bytes.Count(corrected, []byte("return err")) != 1000 || !bytes.Contains(corrected, []byte("no such tool")) {
				t.Error("the feedback lacks the conversation or the error")
			}
		})
	}
}
