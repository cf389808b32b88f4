package credential

import (
	"strings"
	"testing"
)

func TestEverySpellingOfASecretIsHidden(t *testing.T) {
	var secrets Secrets
	secrets.Add("ab/cdefgh+ijklmnop=qrs")
	for _, spelled := range []string{
		`ab/cdefgh+ijklmnop=qrs`, `ab\/cdefgh\u002Bijklmnop\u003dqrs`, `ab\\\/cdefgh\\u002bijklmnop=qrs`, `ab%2Fcdefgh%2Bijklmnop%3Dqrs`,
	} {
		if got, want := secrets.Hide(`"ab `+spelled+`\n"`), `"ab `+strings.Repeat("*", len(spelled))+`\n"`; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if other := `ab\/cdefgh\u002Cijklmnop=qrs \u00 ab\`; secrets.Hide(other) != other {
		t.Errorf("got %s", secrets.Hide(other))
	}
}
