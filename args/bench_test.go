package args_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/args"
)

func manyKeys(count int) string {
	members := make([]string, count)
	for i := range members {
		members[i] = fmt.Sprintf(`"k%d":%d`, i, i)
	}
	return string(objectOf(members))
}

func fill(piece string, size int) string { return strings.Repeat(piece, size/len(piece)) }

func sourceFile(size int) string {
	return `{"path":"a.go","content":"` + fill(`\tif err := run(ctx, \"name\"); err != nil {\n`, size) + `"}`
}

// Each case builds about size bytes, with ¦ at the fragment boundaries.
var growthCases = []struct {
	name     string
	accepted bool
	build    func(size int) string
}{
	{"healthy", true, sourceFile},
	{"many-keys", true, func(size int) string { return manyKeys(size / 14) }},
	{"repeated-key", true, func(size int) string { return `{"a":1.` + fill("0", size/2) + fill(`,"a":1`, size/2) + "}" }},
	{"deep", true, func(size int) string { return `{"l":[` + fill(nested(500)+",", size) + "0]}" }},
	{"too-deep", false, func(size int) string { return `{"a":` + fill("[", size) }},
	{"snapshots", true, func(size int) string {
		var text strings.Builder
		n := 0
		for ; text.Len() < size; n++ {
			text.WriteString(`{"a":"` + fill("x", n) + "¦")
		}
		return text.String() + `{"a":"` + fill("x", n) + `"}`
	}},
	{"brace-at-every-boundary", false, func(size int) string { return fill(`{"a":"x¦`, size) + `{"a":"y"}` }},
	{"restart", true, func(size int) string { return sourceFile(size)[:size/2] + "¦" + sourceFile(size) }},
	{"replay", true, func(size int) string { return manyKeys(size/28) + "{ " + manyKeys(size / 28)[1:] }},
	{"huge-exponent", true, func(size int) string {
		return fmt.Sprintf(`{"n":10e%s,"n":1e1%s}`, fill("9", size/2), fill("0", size/2))
	}},
	{"raw-newlines", true, func(size int) string { return `{"a":"` + fill("\n", size) + `"}` }},
	{"python-literals", true, func(size int) string { return `{"a":[` + fill("None,", size) + "]}" }},
	{"cut-in-backslashes", true, func(size int) string { return `{"a":"` + fill(`\`, size+1) }},
}

// BenchmarkGrowth runs Repair, which does all that Mend does, on inputs built
// to be slow. Throughput should be about the same at both sizes.
func BenchmarkGrowth(b *testing.B) {
	for _, c := range growthCases {
		for _, megabytes := range []int{1, 10} {
			b.Run(fmt.Sprintf("%s/%dMB", c.name, megabytes), func(b *testing.B) {
				text, boundaries := fragments(c.build(megabytes * 1e6))
				b.SetBytes(int64(len(text)))
				b.ReportAllocs()
				for b.Loop() {
					if _, err := args.Repair(text, args.Options{Boundaries: boundaries}); (err == nil) != c.accepted {
						b.Fatalf("got error %v", err)
					}
				}
			})
		}
	}
}

func BenchmarkMendSmallCall(b *testing.B) {
	text := []byte(`{"command":"go test ./...","timeout":120,"env":{"CI":"1"},"background":false}`)
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := args.Mend(text, args.Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
