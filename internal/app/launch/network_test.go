package launch

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func asPairs(variables []string) pairs {
	env := pairs{}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	return env
}

func TestProxyVariables(t *testing.T) {
	const local = "localhost,127.0.0.1,::1"
	for _, c := range []struct {
		scene
		https, http, except string // as the command gets them
		chained             string
	}{
		{scene{}, "ours", "", local, ""},
		{scene{env: pairs{openai: "http://127.0.0.1:8000"}}, "ours", "", local, ""},
		{scene{guard: "127.0.0.1:8000", env: pairs{"NO_PROXY": "127.0.0.0/8, corp"}}, "ours", "ours", "corp", ""},
		{scene{env: pairs{"https_proxy": "http://p", "no_proxy": "corp,.openai.com,mine.openai.azure.com"}}, "ours", "", "corp," + local, "http://p"},
		{scene{env: pairs{"ALL_PROXY": "socks5://p", "NO_PROXY": "*"}}, "ours", "ours", local, "socks5://p"},
		{scene{command: "claude", files: pairs{".claude/settings.json": `{"env": {"HTTPS_PROXY": "http://p"}}`}}, "ours", "", local, "http://p"},

		// Only the program knows whether it reads these files.
		{scene{files: pairs{"project/.env": "https_proxy=http://p"}}, "", "", "", ""},
		{scene{files: pairs{"project/.env": "NO_PROXY=corp"}}, "ours", "", "", ""},
		{scene{files: pairs{"project/.env": "HTTPS_PROXY=http://p"}, env: pairs{"HTTPS_PROXY": "http://q"}}, "ours", "", local, "http://q"},
		{scene{command: "claude", files: pairs{"project/.env": "HTTPS_PROXY=http://p"}}, "ours", "", local, ""},
	} {
		plan := c.plan(t)
		variables, warning := plan.proxyVariables("ours")
		env := asPairs(variables)
		for name, want := range (pairs{"HTTPS_PROXY": c.https, "HTTP_PROXY": c.http, "NO_PROXY": c.except}) {
			if env[name] != want || env[strings.ToLower(name)] != want {
				t.Errorf("%v: got %q", c, variables)
			}
		}
		if got := plan.userProxies().HTTPSProxy; got != c.chained || (warning != "") != (c.https == "") {
			t.Errorf("%v: the user's proxy is %q, and the warning %q", c, got, warning)
		}
	}
}

func TestEachVariableKeepsItsRoots(t *testing.T) {
	home := t.TempDir()
	for name, text := range (pairs{"node": "NODE", "ssl": "SSL", "pip": "PIP", "pip.conf": "[global]\r\ncert = " + filepath.Join(home, "pip") + "\r\n"}) {
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	plan := scene{
		env:   pairs{extraRoots: filepath.Join(home, "node"), "SSL_CERT_FILE": filepath.Join(home, "ssl"), "PIP_CONFIG_FILE": filepath.Join(home, "pip.conf")},
		files: pairs{"project/.env": "CURL_CA_BUNDLE=own.pem"},
	}.plan(t)
	variables, err := plan.trustVariables(t.TempDir(), home, []byte("OURS"))
	env := asPairs(variables)
	if err != nil || len(env) != 3 {
		t.Fatal(variables, err)
	}
	for name, want := range (pairs{extraRoots: "NODE\nOURS", "SSL_CERT_FILE": "SSL\nOURS", "REQUESTS_CA_BUNDLE": ".*SSL\n.*PIP\nOURS"}) {
		if got, err := os.ReadFile(env[name]); err != nil || !regexp.MustCompile("(?s)^"+want+"$").Match(got) {
			t.Errorf("%s ends in %q (%v)", name, got[max(0, len(got)-40):], err)
		}
	}
}

func TestGoProgramsTrustOnlyTheSystemOutsideLinux(t *testing.T) {
	self, err := os.Executable()
	if err != nil || !trustsOnlyTheSystem(self, "darwin") || trustsOnlyTheSystem(self, "linux") || trustsOnlyTheSystem("sh", "darwin") {
		t.Error("a program was taken for what it is not", err)
	}
}
