package openai

import "testing"

func TestRetarget(t *testing.T) {
	for path, want := range map[string]string{
		"/v1/responses":                          "/v1/responses",
		"/openai/deployments/m/chat/completions": "/openai/deployments/team%2Fbig%3F/chat/completions",
	} {
		if got, body := Retarget(path, []byte(`{"model":"m", "n":1}`), "team/big?"); got != want || string(body) != `{"model":"team/big?", "n":1}` {
			t.Errorf("%s: got %s and %s", path, got, body)
		}
	}
}
