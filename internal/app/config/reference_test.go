package config

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/configuration.md")

const manual = "../../../docs/configuration.md"

func readManual(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile(manual)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func TestReferenceMatchesTheTable(t *testing.T) {
	s := Default()
	s.Policy.Limits.Memory = wholecall.DefaultLimits().Memory
	policy := s.Policy.fields()
	inPolicy := func(f field) bool { return slices.ContainsFunc(policy, func(p field) bool { return p.key == f.key }) }

	got := readManual(t)
	want := got
	for heading, fields := range map[string][]field{
		"Service":   slices.DeleteFunc(s.fields(), inPolicy),
		"Policy":    policy,
		"Route":     slices.DeleteFunc(new(Route).fields(), inPolicy),
		"Upstream":  new(Upstream).fields(),
		"Tool rule": toolFields(new(wholecall.ToolRule)),
	} {
		section := regexp.MustCompile(`(?m)^### ` + heading + `\n(?:[^|\n].*\n|\n)*((?:\|.*\n)+)`).FindStringSubmatchIndex(want)
		if section == nil {
			t.Fatalf("no table under %q", heading)
		}
		want = want[:section[2]] + referenceTable(fields) + want[section[3]:]
	}
	if *update {
		if err := os.WriteFile(manual, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if got != want {
		t.Error("docs/configuration.md differs from the code; run: go test ./internal/app/config -run Reference -update")
	}
}

func referenceTable(fields []field) string {
	var table strings.Builder
	table.WriteString("| Key | Value | Default | Meaning |\n|---|---|---|---|\n")
	for _, f := range fields {
		kind, initial, meaning := cmp.Or(f.arg, "`true`, `false`"), "", f.help
		switch {
		case f.fileOnly:
			kind = "list; file only"
		case f.many:
			kind = "list of " + kind
		case f.choices != nil:
			kind = "`" + strings.Join(f.choices, "`, `") + "`"
		}
		if value := f.get(); !f.many && (!isZero(value) || value == false) {
			initial = fmt.Sprintf("`%v`", value)
		}
		if f.restart {
			meaning += " †"
		}
		fmt.Fprintf(&table, "| `%s` | %s | %s | %s |\n", f.key, kind, initial, meaning)
	}
	return table.String()
}

func TestExamplesInTheManualCanBeServed(t *testing.T) {
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readManual(t), -1)
	if len(examples) == 0 {
		t.Fatal("no examples")
	}
	for _, example := range examples {
		s := mustLoad(t, example[1], []string{"OPENAI_API_KEY=a", "OPENROUTER_API_KEY=b", "ANTHROPIC_API_KEY=c"})
		if _, err := s.ProxyRoutes(); err != nil || len(s.Warnings) > 0 {
			t.Errorf("%s: %v %q", example[1], err, s.Warnings)
		}
	}
}
