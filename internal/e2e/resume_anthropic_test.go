package e2e

import (
	"strings"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/wholecalltest"
)

func TestACappedCallIsResumedOnEveryPlatform(t *testing.T) {
	long := wholecalltest.Call{Name: "write", Args: `{"path":"b.txt","content":"` + strings.Repeat("wörd ", 1200) + `"}`}
	turn := wholecalltest.Turn{Reasoning: "Two files.", Text: "Writing.", Calls: []wholecalltest.Call{meant.Calls[0], long}}
	for _, request := range forms() {
		if request.Dialect != "anthropic" {
			continue
		}
		inBubble(t, formName(request), func(t *testing.T) {
			request.Thinking = true
			upstream := &wholecalltest.Upstream{Model: func(*wholecalltest.Request) wholecalltest.Turn { return turn }}
			reply, report := guardInMemory(t, wholecall.Policy{Resume: true}, upstream).ask(t, request)
			if len(reply.Calls) != 2 || reply.Calls[1].Args != long.Args || reply.Text != turn.Text || reply.Reasoning != turn.Reasoning {
				t.Fatalf("%s, %v: the client got %.2000q", report.Outcome, report.FaultKinds(), reply.Raw)
			}
			exchanges := upstream.Exchanges()
			if len(exchanges) < 3 {
				t.Errorf("the cap was hit in only %d requests", len(exchanges))
			}
			for i, x := range exchanges[1:] {
				if !x.Resumed || x.Refusal != "" {
					t.Errorf("request %d did not resume: %s", i+2, x.Refusal)
				}
			}
		})
	}
}
