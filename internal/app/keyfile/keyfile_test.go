package keyfile

import (
	"strings"
	"testing"
)

func TestSetChangesOnlyItsKey(t *testing.T) {
	for _, c := range []struct{ name, key, before, after string }{
		{"a.json", "env.URL", "", "{\n  \"env\": {\n    \"URL\": \"new\"\n  }\n}\n"},
		{"a.json", "env.URL", `{"env": {"URL": /* mine */ "old"}} // end`, `{"env": {"URL": /* mine */ "new"}} // end`},
		{"a.json", "URL", "{\n\t\"a\": 1.50 // why\n}", "{\n\t\"a\": 1.50, // why\n\t\"URL\": \"new\"\n}"},
		{"a.jsonc", "URL", "{\n    \"a\": 1,\n}\n", "{\n    \"a\": 1,\n    \"URL\": \"new\",\n}\n"},
		{"a.json", "URL", `{"URL": "a", "URL": "b"}`, `{"URL": "a", "URL": "new"}`},
		{"a.toml", "url", "# mine\n[t]\nurl = 1\n", "url = \"new\"\n# mine\n[t]\nurl = 1\n"},
		{"a.toml", "url", "#:schema s\na = 1\n", "#:schema s\nurl = \"new\"\na = 1\n"},
		{"a.toml", "t.x.url", "[t.\"x\"] # mine\nurl  = 'old' # too\n", "[t.\"x\"] # mine\nurl  = \"new\" # too\n"},
		{"a.toml", "t.x.url", "[t.x] # mine\na = 1\n[u]\n", "[t.x] # mine\nurl = \"new\"\na = 1\n[u]\n"},
		{"a.toml", "t.x.url", "[t]\nx = { a = 1, url = \"old\" }\n", "[t]\nx = { a = 1, url = \"new\" }\n"},
		{"a.toml", "url", "a = '''\nurl = \"text\"\n'''\nurl = \"old\"\n", "a = '''\nurl = \"text\"\n'''\nurl = \"new\"\n"},
		{".env", "URL", "# URL=off\nA=1\n", "# URL=off\nA=1\nURL=new\n"},
		{".env", "URL", "# mine\rURL=old\rA=1", "# mine\rURL=new\rA=1"},
		{".env", "URL", "A=\nexport URL = 'old' # mine\n", "A=\nexport URL = new # mine\n"},
	} {
		for _, ending := range []string{"\n", "\r\n"} {
			if ending != "\n" && !strings.Contains(c.before, "\n") {
				continue
			}
			key, before := strings.Split(c.key, "."), strings.ReplaceAll(c.before, "\n", ending)
			got, err := Set(c.name, []byte(before), key, "new")
			if want := strings.ReplaceAll(c.after, "\n", ending); string(got) != want {
				t.Errorf("%q became %q (%v), want %q", before, got, err, want)
			}
			if tree, _ := Parse(c.name, []byte(before)); tree.Get(key...) == nil && before != "" {
				if back, err := Remove(c.name, got, key); string(back) != before {
					t.Errorf("%q went back to %q (%v)", before, back, err)
				}
			}
		}
	}
}

func TestWhatCannotBeEditedIsRefused(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.json", `{"env": []}`, "env is not an object"},
		{"a.json", `[]`, "no JSON object"},
		{"a.json", "{\n\"a\" 1}", "line 2"},
		{"a.toml", "env = { a = 1 }\n", "cannot change env.URL"},
		{"a.toml", "[env]\nURL = 1\n", "cannot change env.URL"},
	} {
		if got, err := Set(c.name, []byte(c.text), []string{"env", "URL"}, "new"); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q became %q (%v)", c.text, got, err)
		}
	}
}
