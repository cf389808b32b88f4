package glob

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzMatchAgreesWithRegexp(f *testing.F) {
	for _, seed := range [][2]string{
		{"*", ""}, {"qwen*", "qwen/3:8b"}, {"*_file", "write_file_x"}, {"a?c", "aéc"}, {"*a*b", "xaxbxb"}, {"m[1]", "m[1]"}, {"", "x"},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, pattern, name string) {
		expr := strings.NewReplacer(`\\`, `\\`, `\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
		re, err := regexp.Compile("^(?s:" + expr + ")$")
		if err != nil || !utf8.ValidString(name) {
			return
		}
		if got, want := Match(pattern, name), re.MatchString(name); got != want {
			t.Errorf("Match(%q, %q) = %t", pattern, name, got)
		}
	})
}
