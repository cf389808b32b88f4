package interactions

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/e2e/replay"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

const path = "/v1beta/interactions"

func TestOnlyARequestToAModelOrAnAgentIsATurn(t *testing.T) {
	for body, want := range map[string]bool{
		`{"model":"m","input":"Hi."}`:                true,
		`{"agent":"a","input":[]}`:                   true,
		`{"model":"m","continuation_token":"t"}`:     true,
		`{"type":2,"token":"t","data":{"name":"x"}}`: false,
		`{"model":"sedan","customer":"c"}`:           false,
	} {
		r := &core.Request{Path: path, Body: core.NewBody([]byte(body))}
		if got := r.Body.Validate() && (Dialect{}).Parse(r); got != want {
			t.Errorf("got %v for %s", got, body)
		}
	}
}

func TestRestoreNamesTheReplyThatIsBeingAnswered(t *testing.T) {
	const carried, plain = `{"type":"function_result","call_id":"a_wcid_v1_real"}`, `{"type":"function_result","call_id":"b"}`
	for input, previous := range map[string]string{
		carried: "v1_real",
		`{"type":"user_input","content":[` + carried + `]}`: "v1_real",
		carried + `,{"type":"user_input","content":[]}`:     "v1_real",
		carried + `,{"type":"model_output","content":[]}`:   "v1_shown",
		carried + "," + plain:                               "v1_shown",
	} {
		const request = `{"previous_interaction_id":"v1_shown","input":[INPUT]}`
		body := strings.Replace(request, "INPUT", input, 1)
		want := strings.NewReplacer("_wcid_v1_real", "", "v1_shown", previous).Replace(body)
		if got := (Dialect{}).Restore([]byte(body)); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := (Dialect{}).Restore([]byte(`{"input":"What is a_wcid_b?"}`)); got != nil {
		t.Errorf("a user's text became %s", got)
	}
}

func TestUnstreamedPathKeepsOtherParameters(t *testing.T) {
	if _, query := (Dialect{}).UnstreamedPath(path, "alt=sse&key=k"); query != "key=k" {
		t.Errorf("got %q", query)
	}
}

func TestNoOtherDialectIsRecognized(t *testing.T) {
	for dialect, replies := range replay.Replies(t, "*") {
		if got := slices.ContainsFunc(replies, Dialect{}.Recognize); got != (dialect == "interactions") {
			t.Errorf("got %v for %s", got, dialect)
		}
	}
}

func FuzzStream(f *testing.F) {
	const tools = `[{"type":"function","name":"write","parameters":{"required":["path"]}},{"type":"function","name":"clock"}]`
	setup := replay.Setup(f, Dialect{}, path, `{"model":"m","input":"Hi.","stream":true,"tools":`+tools+`}`)
	replay.Fuzz(f, setup, func(sent []byte) bool {
		size := 0
		for f := range frame.All(new(frame.SSE), sent) {
			size += len(f.Raw)
		}
		return size == len(sent) || json.Valid(sent)
	})
}
