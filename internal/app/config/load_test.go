package config

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/spf13/cobra"

	"github.com/wholecall/wholecall"
)

var keys = []string{"MAIN_KEY=sk-main", "SPARE_KEY=sk-spare", "TEAM=blue"}

func saved(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "w.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t testing.TB, file string, environ []string, args ...string) (*Settings, error) {
	t.Helper()
	cmd := &cobra.Command{}
	flags := AddFlags(cmd)
	if file != "" {
		args = append(args, "--config", saved(t, file))
	}
	if err := cmd.ParseFlags(args); err != nil {
		return nil, cmd.FlagErrorFunc()(cmd, err)
	}
	return Load(flags, append(environ, keys...))
}

func mustLoad(t testing.TB, file string, environ []string, args ...string) *Settings {
	t.Helper()
	s, err := load(t, file, environ, args...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func printed(t testing.TB, s *Settings, asJSON bool) string {
	t.Helper()
	var out strings.Builder
	if err := s.Print(&out, asJSON); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func example(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/full.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func TestEverySettingHasThreeSpellings(t *testing.T) {
	dir := t.TempDir()
	samples := map[string]string{
		"ADDR": "[::1]:9", "URL": "http://a/v1", "N": "7", "DURATION": "90s", "SIZE": "3MiB", "GLOB": "a*", "SECRET": "s",
		"GLOB=MODE": "a*=first", "REGEXP": "^a$", "PLACE": "off", "FORMAT": "name=mine open=<use> close=</use>", "FILE": filepath.Join(dir, "f"),
	}
	for i, f := range Default().fields() {
		if f.fileOnly || f.key == "config" {
			continue
		}
		text := samples[f.arg]
		if f.choices != nil {
			text = f.choices[len(f.choices)-1]
		} else if f.arg == "" {
			text = map[any]string{true: "false", false: "true"}[f.get()]
		}
		var pair []string
		if other := map[string]string{"tls_cert": "KEY", "tls_key": "CERT"}[f.key]; other != "" {
			pair = []string{"WHOLECALL_TLS_" + other + "=" + dir}
		}
		flag := mustLoad(t, "", pair, "--"+f.flag()+"="+text).fields()[i].exact()
		variable := mustLoad(t, "", append(pair, f.variable()+"="+text)).fields()[i].exact()
		key := mustLoad(t, f.key+": '"+text+"'", pair).fields()[i].exact()
		if reflect.DeepEqual(flag, f.exact()) || !reflect.DeepEqual(flag, variable) || !reflect.DeepEqual(flag, key) {
			t.Errorf("%s: default %v, flag %v, variable %v, key %v", f.key, f.exact(), flag, variable, key)
		}
	}
}

func TestEveryLimitIsASetting(t *testing.T) {
	var s Settings
	for _, f := range s.fields() {
		if strings.HasPrefix(f.key, "max_") {
			if err := f.apply(&node{kind: kindScalar, text: map[string]string{"N": "1", "SIZE": "1", "DURATION": "1ns"}[f.arg]}); err != nil {
				t.Fatal(err)
			}
		}
	}
	for field, value := range reflect.ValueOf(s.Policy.Limits).Fields() {
		if value.Int() != 1 {
			t.Errorf("no setting for Limits.%s", field.Name)
		}
	}
}

func TestPrecedence(t *testing.T) {
	s := mustLoad(t, "attempts: 4\nhold: turn\nleaks: off\nupstream: [http://file]\ndeny: [a]",
		[]string{"WHOLECALL_ATTEMPTS=5", "WHOLECALL_HOLD=none", "WHOLECALL_LEAKS=", "WHOLECALL_UPSTREAM=http://a?x=1,2, http://b"},
		"--attempts", "6", "--deny", "b,c", "--deny", "d")
	got := []any{s.Policy.Attempts, s.Policy.Hold, s.Policy.Leaks, s.Upstreams, s.Policy.Deny}
	want := []any{6, wholecall.HoldNone, wholecall.LeaksOff, []Upstream{{URL: "http://a?x=1,2"}, {URL: "http://b"}}, []string{"b", "c", "d"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRoutesStartFromTheTopLevel(t *testing.T) {
	routes, err := mustLoad(t, example(t), nil, "--attempts", "9", "--leaks", "promote").ProxyRoutes()
	if err != nil || len(routes) != 3 {
		t.Fatalf("%d routes, %v", len(routes), err)
	}
	local, small, rest := routes[0], routes[1], routes[2]
	top := []wholecall.ToolRule{
		{Match: "drop_*", Deny: true}, {Match: "write_*", Repair: "last-resort"}, {Match: "search", Schema: "off"},
	}
	for name, c := range map[string][2]any{
		"prefix":         {local.Prefix, "/local"},
		"own attempts":   {local.Policy.Attempts, 2},
		"flag inherited": {local.Policy.Leaks, wholecall.LeaksPromote},
		"own limit":      {local.Policy.Limits.Silence, 30 * time.Minute},
		"limit":          {local.Policy.Limits.Request, 16 << 20},
		"own rules":      {local.Policy.Tools, append([]wholecall.ToolRule{{Match: "shell", Deny: true}}, top...)},
		"eof of route":   {local.Upstreams[0].EOFIsClean, true},
		"eof of its own": {local.Upstreams[1].EOFIsClean, false},
		"model":          {small.Model, "*-mini"},
		"heal":           {[]bool{small.Policy.KeepHistory, rest.Policy.KeepHistory}, []bool{true, false}},
		"upstreams":      {small.Upstreams, rest.Upstreams},
		"attempts":       {rest.Policy.Attempts, 9},
		"rules":          {rest.Policy.Tools, top},
		"keys":           {[]string{rest.Upstreams[0].Key, rest.Upstreams[1].Key}, []string{"sk-main", "sk-spare"}},
		"header":         {rest.Upstreams[1].Header.Get("X-Team"), "team-blue"},
		"fallback model": {rest.Upstreams[1].Model, "4.10"},
	} {
		if !reflect.DeepEqual(c[0], c[1]) {
			t.Errorf("%s: got %v, want %v", name, c[0], c[1])
		}
	}
}

func TestACeilingOfZeroIsNotAnUnsetOne(t *testing.T) {
	const file = "upstream: http://a\nroutes: [{prefix: /never, max_tokens_ceiling: 0}, {prefix: /some, max_tokens_ceiling: 900}]\n"
	for name, c := range map[string]struct {
		settings *Settings
		never    bool
	}{
		"unset":    {mustLoad(t, file, nil), false},
		"key":      {mustLoad(t, file+"max_tokens_ceiling: 0", nil), true},
		"variable": {mustLoad(t, file+"max_tokens_ceiling: 5", []string{"WHOLECALL_MAX_TOKENS_CEILING=0"}), true},
		"flag":     {mustLoad(t, file, nil, "--max-tokens-ceiling", "0"), true},
	} {
		for _, s := range []*Settings{c.settings, mustLoad(t, printed(t, c.settings, false), nil), mustLoad(t, printed(t, c.settings, true), nil)} {
			routes, err := s.ProxyRoutes()
			if err != nil {
				t.Fatal(err)
			}
			var got []any
			for _, r := range routes {
				got = append(got, r.Policy.KeepMaxTokens, r.Policy.MaxTokensCeiling)
			}
			if want := []any{true, 0, false, 900, c.never, 0}; !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %v, want %v", name, got, want)
			}
		}
	}
}

func TestAnUpstreamOverridesUnstreamed(t *testing.T) {
	routes, err := mustLoad(t, "upstream: ['http://a', {url: 'http://b', unstreamed: false}]", nil, "--unstreamed").ProxyRoutes()
	if err != nil || !routes[0].Upstreams[0].Unstreamed || routes[0].Upstreams[1].Unstreamed {
		t.Errorf("%+v, %v", routes, err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := example(t)
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	respell := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	want := printed(t, mustLoad(t, clean, nil), false)
	for name, text := range map[string]string{
		"BOM":       "\ufeff" + clean,
		"CRLF":      respell("\n", "\r\n"),
		"CR":        respell("\n", "\r"),
		"UTF-16":    string(wide),
		"markers":   "%YAML 1.2\n---\n" + clean + "...\n",
		"last ---":  clean + "---\n# nothing\n",
		"spaces":    respell("\n", "  \n"),
		"case":      respell("on_spent: note", "On_Spent: NOTE", "key_env", "keyEnv", "last-resort", "Last_Resort"),
		"hyphens":   respell("max_request", "max-request", "eof_is_clean", "eof-is-clean"),
		"yes, no":   respell("true", "Yes", "false", "no"),
		"quoted":    respell("attempts: 4", `attempts: "4"`, "true", "'true'"),
		"zeros":     respell("attempts: 4", "attempts: 004"),
		"units":     respell("16MiB", "16 mib", "30m", "30M", "36h", "1d12h"),
		"no list":   respell("['drop_*']", "drop_*"),
		"no values": clean + "token:\nallow_host:\n",
		"merge":     respell("    attempts: 2", "    <<: {attempts: 2, prefix: /other}"),
	} {
		if text == clean {
			t.Fatalf("%s changes nothing", name)
		}
		if s, err := load(t, text, nil); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := printed(t, s, false); got != want {
			t.Errorf("%s gives\n%s", name, got)
		}
	}
}

func TestMistakesInAFile(t *testing.T) {
	for text, want := range map[string]string{
		"hold: turn\r\natempts: 3":                           `w.yaml:2: unknown key "atempts"; did you mean attempts?`,
		"xyzzy: 1":                                           "the keys here are config, listen",
		"routes:\n- listen: 80":                              "w.yaml:2: unknown key \"listen\"; the keys here are prefix, model",
		"upstream:\n- url: http://a\n  api_key: sk":          "w.yaml:3: unknown key \"api_key\"; the keys here are url, name, key_env",
		"\nhold: trun":                                       `w.yaml:2: hold: "trun" is not one of calls, turn, ends, none; did you mean turn?`,
		"on_spent: note\nOn-Spent: error":                    "w.yaml:2: on_spent is given twice, first at",
		"hold: turn\nhold: turn":                             "w.yaml:2: hold is given twice",
		"hold: turn\n---\nleaks: off":                        "w.yaml:3: a second YAML document",
		"hold: turn\n...\nleaks: off":                        "w.yaml:3: a second YAML document",
		"deny: “shell”":                                      "curly quotes",
		"deny: a;b":                                          "separate several with commas",
		"routes:\n" + strings.Repeat("- {}\n", 1001):         "more than 1000 routes",
		strings.Repeat("a:\n", 80_000):                       "more than 100000 values",
		"attempts: 0":                                        "not a whole number from 1",
		"attempts: 2.5":                                      "not a whole number",
		"attempts: [1]":                                      "expected a single value",
		"keep_alive: 10":                                     "write it with a unit",
		"keep_alive: 0s":                                     "longer than zero",
		"max_held: 1,5GiB":                                   "is not a size",
		"heal: ture":                                         "did you mean true?",
		"listen: 1.2.3.4":                                    "is not a host and a port",
		"upstream: localhost:80":                             "start it with http://",
		"upstream: ftp://a":                                  "must start with http://",
		"upstream: http://a:99999":                           "port above",
		"upstream: {model: m}":                               "needs a url",
		"upstream: {url: 'http://a', key_env: ABSENT}":       "the variable ABSENT is not set",
		"upstream: {url: 'http://a', ca_file: w.yaml}":       "holds no PEM certificate",
		"upstream: {url: 'http://a', headers: {a: b, A: c}}": "the header A is given twice",
		"token: ${ABSENT}":                                   `w.yaml:1: the variable "ABSENT" is not set`,
		"deny:\n- *_file":                                    "w.yaml:2: unknown anchor '_file' referenced; look for tabs, no-break spaces, ``` lines, or a value with *",
		"deny: a b":                                          "separate several with commas",
		"repair: write_file":                                 "expected GLOB=MODE",
		"repair: first":                                      "w.yaml:1: expected GLOB=MODE",
		"\nmax_silence: 3 minutes":                           `w.yaml:2: max_silence: "3 minutes" is not a duration`,
		"\u00a0\u00a0hold: turn":                             "w.yaml:1: YAML reads curly quotes and no-break spaces",
		"deny: &a [*a]":                                      "more than 100000 values",
		"drop_errors: ['(']":                                 "missing closing )",
		"tools:\n- deny: true":                               "w.yaml:2: a tool rule needs a match",
		"routes:\n- prefix: /a/*":                            "not a plain path",
		"routes:\n- prefix: /_wholecall/x":                   "own pages",
		"routes:\n\t- prefix: /a":                            "w.yaml:2: ",
		"journal: mysql://a":                                 "postgres:// URL",
		"tls_cert: a":                                        "go together",
		"config: other.yaml":                                 "cannot name another",
		"attempts = 3":                                       `"key: value"`,
		"hold: !x turn":                                      "tags",
		"# caf\xe9\nhold: turn\nlog_file: caf\xe9":           "not YAML in UTF-8",
		strings.Repeat("#", maxFileBytes+1):                  "larger than the limit",
		aliasesOfAliases():                                   "more than 100000 values",
	} {
		if _, err := load(t, text, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q\n got: %v\nwant: %s", text, err, want)
		}
	}
}

func aliasesOfAliases() string {
	lines := []string{"deny:", "- &a [x]"}
	for name := 'b'; name <= 'z'; name++ {
		lines = append(lines, "- &"+string(name)+" ["+strings.Repeat("*"+string(name-1)+", ", 9)+"x]")
	}
	return strings.Join(lines, "\n")
}

func TestErrorsShowNoSecret(t *testing.T) {
	for _, text := range []string{
		"upstream: ftp://u:hunter2@a", "upstream: 'http://u:hunter2@a:b'", "upstream: a?key=hunter2", "upstream: u:hunter2@a",
		"upstream: http://u:hunter2?x@a", "upstream: http://u:x/hunter2@a",
		"upstream: {url: 'http://a', key_env: sk-hunter2}", "upstream: {url: 'http://a', key_env: gsk_hunter2}",
		"token: hunter2 x", "journal: host=a password=hunter2", "token: hunter2: x", `token: "hunter2`,
	} {
		if _, err := load(t, text, nil); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestWarnings(t *testing.T) {
	s := mustLoad(t, "upstream: {url: 'http://a/v1/chat/completions', key_env: WHOLECALL_KEY}\nroutes: [{prefix: /a}, {prefix: /a/b}, {prefix: /ab}]\ntools: [{match: a, deny: false}]",
		[]string{"WHOLECALL_ATEMPTS=2", "WHOLECALL_KEY=k", "WHOLECALL_HOLD=ends", "WHOLECALL_DENY=b"})
	want := []string{"give the base URL", "w.yaml:3: deny: false changes nothing", "never used, since route 1", "hold: ends cannot keep a deny", "WHOLECALL_ATEMPTS is not a setting, and is ignored; did you mean WHOLECALL_ATTEMPTS?"}
	if len(s.Warnings) != len(want) {
		t.Fatalf("%q", s.Warnings)
	}
	for i, warning := range s.Warnings {
		if !strings.Contains(warning, want[i]) {
			t.Errorf("got %q, want %q", warning, want[i])
		}
	}
}

func TestRelativePaths(t *testing.T) {
	s := mustLoad(t, "journal: state/j.db", nil, "--log-file", "w.log")
	here, _ := os.Getwd()
	if s.Journal != filepath.Join(filepath.Dir(s.File), "state", "j.db") || s.LogFile != filepath.Join(here, "w.log") {
		t.Errorf("journal %s, log %s", s.Journal, s.LogFile)
	}
}

func TestJournalTargetNeedsNoKeys(t *testing.T) {
	file := saved(t, strings.Replace(example(t), "journal: off", "journal: j.db", 1))
	for want, c := range map[string]struct {
		journal, config string
		environ         []string
	}{
		"": {},
		filepath.Join(filepath.Dir(file), "j.db"): {environ: []string{"WHOLECALL_CONFIG=" + file}},
		"off":          {config: file, environ: []string{"WHOLECALL_JOURNAL=OFF"}},
		"postgres://a": {journal: "postgres://a", environ: []string{"WHOLECALL_JOURNAL=off"}},
	} {
		if got, err := JournalTarget(c.journal, c.config, c.environ); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestNeedRestart(t *testing.T) {
	before := mustLoad(t, "journal: postgres://u:a@h\nhold: turn", nil)
	after := mustLoad(t, "journal: postgres://u:b@h\nlisten: 9\ntoken: t", nil)
	if got := before.NeedRestart(after); !reflect.DeepEqual(got, []string{"listen", "journal"}) {
		t.Error(got)
	}
}

func TestMemoryBudget(t *testing.T) {
	const none, gib = 1<<63 - 1, 1 << 30
	for limits, want := range map[memoryLimits]int{
		{none, none}: gib, {none, 6 * gib}: gib, {none, 768 << 20}: 256 << 20, {300 << 20, gib}: 100 << 20, {1, none}: 1 << 20,
	} {
		if got := memoryBudget(gib, limits); got != want {
			t.Errorf("%v: got %d, want %d", limits, got, want)
		}
	}
}
