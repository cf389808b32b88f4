package history_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

var update = flag.Bool("update", false, "rewrite the expected results in testdata")

// A healCase is one section of testdata/<dialect>.txtar: a request and, after
// a line of "=>", its changes and the healed request. A healthy one has no such line.
type healCase struct {
	dialect       dialect
	name          string
	request, want []byte
}

func archivePath(d dialect) string { return filepath.Join("testdata", d.name+".txtar") }

func readCases(tb testing.TB) (cases []healCase) {
	for _, d := range dialects {
		archive, err := txtar.ParseFile(archivePath(d))
		if err != nil {
			tb.Fatal(err)
		}
		for _, file := range archive.Files {
			request, want, _ := bytes.Cut(bytes.ReplaceAll(file.Data, []byte("\r\n"), []byte("\n")), []byte("=>\n"))
			cases = append(cases, healCase{d, file.Name, request, want})
		}
	}
	return cases
}

func TestCases(t *testing.T) {
	updated := map[string][]byte{}
	for _, c := range readCases(t) {
		t.Run(c.dialect.name+"/"+c.name, func(t *testing.T) {
			if _, ok := rawjson.ParseObject(c.request); !ok {
				t.Fatal("the request is no JSON object")
			}
			healed, changes := history.Heal(c.dialect.shape, c.request, dropBanners)
			if _, again := history.Heal(c.dialect.shape, healed, dropBanners); again != nil {
				t.Errorf("healed again: %v", again)
			}
			var got []byte
			for _, change := range changes {
				got = fmt.Appendf(got, "%d %s %q %q\n", change.Message, change.Kind, change.Tool, change.CallID)
			}
			section := fmt.Appendf(nil, "-- %s --\n%s", c.name, c.request)
			if changes != nil {
				got = append(got, healed...)
				section = fmt.Appendf(section, "=>\n%s", got)
			}
			updated[archivePath(c.dialect)] = append(updated[archivePath(c.dialect)], section...)
			if !*update && !bytes.Equal(got, c.want) {
				t.Errorf("got:\n%s\nwant:\n%s", got, c.want)
			}
		})
	}
	for path, data := range updated {
		if *update {
			if err := os.WriteFile(path, data, 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestTooManyEntriesAreLeftAlone(t *testing.T) {
	request := func(n int) []byte {
		return []byte(`{"messages":[{"role":"tool"}` + strings.Repeat(",0", n) + "]}")
	}
	if _, changes := history.Heal(dialects[0].shape, request(100), history.Options{}); len(changes) != 1 {
		t.Errorf("below the limit: %v", changes)
	}
	if _, changes := history.Heal(dialects[0].shape, request(history.MaxEntries), history.Options{}); changes != nil {
		t.Errorf("above the limit: %v", changes)
	}
}

func BenchmarkGrowth(b *testing.B) {
	args := `{"path":"a.txt","content":"` + strings.Repeat(`a line\n`, 40) + `"}`
	output := strings.Repeat("some \"output\"\n", 40)
	call := func(id, args string) step {
		return step{true, []piece{{call: true, id: id, name: "write", text: args}}}
	}
	result := func(id string) step { return step{false, []piece{{result: true, id: id, name: "write", text: output}}} }
	user := step{false, []piece{{text: "go on"}}}
	turns := func(turn func(id string) []step) func(int) []step {
		return func(n int) (steps []step) {
			for i := range n {
				steps = append(steps, turn(fmt.Sprintf("call_%08d", i))...)
			}
			return steps
		}
	}
	cases := []struct {
		name  string
		steps func(n int) []step
	}{
		{"healthy", turns(func(id string) []step { return []step{call(id, args), result(id)} })},
		{"broken", turns(func(id string) []step {
			return []step{call(id, args[:100]), user, result(id), result("gone"), call("", args), user}
		})},
		{"one-id", func(n int) []step {
			return []step{{true, slices.Repeat(call("a", "{").pieces, n)}, user, {false, slices.Repeat(result("a").pieces, n)}}
		}},
	}
	for _, d := range dialects {
		for _, c := range cases {
			for _, size := range []struct {
				name  string
				bytes int
			}{{"64KB", 64e3}, {"1MB", 1e6}, {"10MB", 10e6}} {
				b.Run(d.name+"-"+c.name+"/"+size.name, func(b *testing.B) {
					body := d.request(c.steps(size.bytes*10/len(d.request(c.steps(10), ""))), "")
					b.SetBytes(int64(len(body)))
					b.ReportAllocs()
					for b.Loop() {
						history.Heal(d.shape, body, history.Options{})
					}
				})
			}
		}
	}
}
