package main

import (
	"bytes"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/wholecalltest"
)

func play(t *testing.T, provider *wholecalltest.Upstream, staging bool) (string, []wholecalltest.Exchange, error) {
	t.Helper()
	server := provider.Start()
	defer server.Close()
	var out strings.Builder
	err := run(server.URL, staging, &out)
	return out.String(), provider.Exchanges(), err
}

func TestStagingMakesTheDifference(t *testing.T) {
	t.Run("fails without staging", failsUnstaged)
	t.Run("passes with staging", passesStaged)
	t.Run("fails again with staging removed", failsUnstaged)
}

func failsUnstaged(t *testing.T) {
	out, exchanges, err := play(t, newProvider(), false)
	if err == nil || !strings.Contains(err.Error(), "400") || strings.Contains(out, "Stock total") {
		t.Fatalf("got %v after:\n%s", err, out)
	}
	if len(exchanges) != 2 || !strings.Contains(exchanges[1].Refusal, "argument") {
		t.Errorf("the stored arguments were not what was refused: %+v", exchanges)
	}
}

func passesStaged(t *testing.T) {
	out, exchanges, err := play(t, newProvider(), true)
	const want = `user: We have 12 bolts and 25 nuts. What is the total?
discarded a turn (truncated); sending the same request again
call: total_stock {"items":[{"name":"bolt","count":12},{"name":"nut","count":25}]}
model: Stock total: 37.
user: Thanks.
model: You are welcome.
`
	if err != nil || out != want || len(exchanges) != 4 {
		t.Fatalf("got %v after %d requests and:\n%s", err, len(exchanges), out)
	}
	cut, retry, answer := exchanges[0], exchanges[1], exchanges[2]
	if cut.Fault != wholecalltest.Truncated || !bytes.Equal(cut.Request.Body, retry.Request.Body) {
		t.Errorf("after the fault %q, the request changed to %s", cut.Fault, retry.Request.Body)
	}
	id := retry.Turn.Calls[0].ID
	if results := answer.Request.Results; len(results) != 1 || results[0].CallID != id || id == cut.Turn.Calls[0].ID {
		t.Errorf("the results %+v are not under the retry's own id %s", results, id)
	}
}

func TestTotalComesFromTheDeliveredArguments(t *testing.T) {
	provider := newProvider()
	provider.Model = func(r *wholecalltest.Request) wholecalltest.Turn {
		turn := model(r)
		for i := range turn.Calls {
			turn.Calls[i].Args = strings.Replace(turn.Calls[i].Args, "25", "30", 1)
		}
		return turn
	}
	if out, _, err := play(t, provider, true); err != nil || !strings.Contains(out, "Stock total: 42.") {
		t.Errorf("got %v after:\n%s", err, out)
	}
}
