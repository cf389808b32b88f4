package config

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestPrintHidesSecrets(t *testing.T) {
	s := mustLoad(t, `
token: hunter2
journal: postgres://app:hunter2@db/turns?sslpassword=hunter2
upstream:
  - https://user:hunter2%40x@a/v1?key=hunter2&sig=hunter2
  - https://hunter2@b
routes:
  - upstream: {url: 'https://u:hun@ter2@c', key_env: MAIN_KEY, headers: {Authorization: Bearer hunter2}}
`, nil)
	for _, asJSON := range []bool{false, true} {
		text := printed(t, s, asJSON)
		if strings.Contains(text, "ter2") || strings.Contains(text, "sk-main") || !strings.Contains(text, "app:(hidden)@db/turns") {
			t.Error(text)
		}
		// Served as it stands, the token would be one that everybody knows.
		if _, err := mustLoad(t, text, nil).ProxyRoutes(); err == nil || !strings.Contains(err.Error(), "put the real value there") {
			t.Errorf("serving the printed settings: %v", err)
		}
	}
}

func TestPrintLeavesPathsAlone(t *testing.T) {
	const plain = "http://gateway:8080/run/@vendor/v1"
	if text := printed(t, mustLoad(t, "upstream: "+plain, nil), false); !strings.Contains(text, plain) {
		t.Error(text)
	}
}

func TestOverriddenPlaceholderIsServed(t *testing.T) {
	if _, err := mustLoad(t, "upstream: http://a\ntoken: (hidden)", []string{"WHOLECALL_TOKEN=real"}).ProxyRoutes(); err != nil {
		t.Error(err)
	}
}

// FuzzLoad checks that any file is refused, or prints in forms that load to the same settings.
func FuzzLoad(f *testing.F) {
	f.Add(example(f))
	f.Add("")
	f.Add("deny: [\"a\\x7f\\u0085\"]\nupstream: {url: 'http://a', headers: {'007': a}}")
	f.Add("deny: ['null', 'a:', '#', '*', '$${a}', \"é\\\"\"]\ndrop_errors: ['a: [b] \\s # <c>']\ndrain: 0\nmax_held: 1000")
	f.Add("routes:\n- &r {model: a, deny: [], prefix: /}\n- {<<: *r, model: b}\n- {}")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(fold(text), "cafile") {
			return // it would read whichever file it names
		}
		s, err := Load(nil, append([]string{"WHOLECALL_CONFIG=" + saved(t, text)}, keys...))
		if err != nil {
			return
		}
		want := printed(t, s, true)
		if !json.Valid([]byte(want)) {
			t.Fatalf("not JSON: %s", want)
		}
		for _, form := range []string{want, printed(t, s, false)} {
			if got := printed(t, mustLoad(t, form, nil), true); got != want {
				t.Errorf("%s\nloads as\n%s", form, got)
			}
		}
	})
}
