package credential

import (
	"net/http"
	"net/url"
	"testing"
)

func TestHide(t *testing.T) {
	u, _ := url.Parse("https://user:pass-word@host/?key=a%2Bb-secret&alt=sse-stream")
	var secrets Secrets
	secrets.AddRequest(http.Header{
		"Authorization": {"AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/x, SignedHeaders=content-type, Signature=0123456789"},
		"X-Api-Key":     {"EMPTY"},
		"Helicone-Auth": {"Bearer sk-gateway"},
	}, u)
	for text, want := range map[string]string{
		"pass-word a+b-secret a%2Bb-secret": "********* ********** ************",
		"sk-gateway, or cut to sk-gat… ":    "**********, or cut to ******… ",
		"signed 0123456789":                 "signed **********",
		"EMPTY content-type sse-stream":     "EMPTY content-type sse-stream",
	} {
		if got := secrets.Hide(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestDropKeysLeavesTheRestAsItWasSpelled(t *testing.T) {
	h, u := http.Header{"X-Api-Key": {"k"}, "Openai-Project": {"p"}}, &url.URL{RawQuery: "b=%41&%6bey=k&a"}
	DropKeys(h, u)
	if len(h) != 1 || u.RawQuery != "b=%41&a" {
		t.Errorf("left %v and %s", h, u.RawQuery)
	}
}
