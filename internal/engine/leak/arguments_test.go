package leak

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

func anyFits([]byte) bool { return true }

func TestInArguments(t *testing.T) {
	const swallowed, ends = "parameter-swallowed /text", "token-ends-value /text"
	for text, want := range map[string]string{
		"x</text>\n<parameter name=\"path\">a.py":                                        swallowed,
		"<text>a</text></text><parameter name=\"path\">a":                                swallowed,
		"x\n</parameter>\n<parameter=path>\na.py":                                        swallowed,
		"x</arg_value><arg_key>path</arg_key><arg_value>a":                               swallowed,
		`x</｜DSML｜parameter><｜DSML｜parameter name="path">a`:                              swallowed,
		`x</text><parameter name="y">1</parameter><parameter=path>`:                      swallowed,
		"x</text>\n</parameter>\n<parameter name=\"path\">a.py</parameter>\n</invoke>\n": swallowed,
		"```\nx\n```\n</text>\n<parameter name=\"path\">a.py":                            swallowed,

		// A file may go on after markup that it quotes, so these are not refused.
		"s = 'x</text><parameter name=\"path\">a'\nprint(s)\n":                ends,
		"The bug:\n```\nx</text>\n<parameter name=\"path\">a.py\n```\n":       "",
		"It writes `x</text><parameter name=\"path\">a` at times.":            "",
		"End at </text>. Then <parameter name=\"path\"> follows.":             "",
		"30</parameter>\n<parameter name=\"path\">/tmp</parameter>\n<other/>": "",

		`a.txt<|"|>`:                   ends,
		`<|"|>a.txt<|"|>`:              ends,
		"x\n</parameter>\n</invoke>\n": ends,
		"x<turn|>":                     ends,
		"x</arg_value>":                ends,
		"x</｜DSML｜parameter>":          ends,
		"<invoke></invoke></invoke>":   ends,
		"x<|im_end|><|endoftext|>":     ends,

		"":                                       "",
		`<text>a</text><parameter name="path">b`: "",
		`<parameter name="a">1</parameter><parameter name="path">b`:  "",
		`End at </parameter>, as in <parameter name="path">a`:        "",
		`x</text><parameter name="other">b`:                          "",
		`x</text><parameter name="mode">b`:                           "",
		`<parameter name="path">b</text>`:                            "",
		`Strings end at <|"|> here.`:                                 "",
		"Close with </invoke>, as in <invoke name=\"f\"></invoke>\n": "",
		`<｜DSML｜invoke name="f"></｜DSML｜invoke>`:                     "",
		"<|im_start|>user\nHi<|im_end|>":                             "",
		"PARAMETER stop <|im_end|>\n":                                "",
		"</div>":                                                     "", "a <|> b <|>": "", "f <| x |>": "", "</invoke> n": "",
	} {
		escaped, _ := json.Marshal(map[string]string{"mode": "w", "text": text}) // writes < as \u003c
		for _, object := range [][]byte{escaped, rawjson.Object("mode", "w", "text", text)} {
			got := ""
			if fault := InArguments(object, []string{"mode", "path", "text"}, anyFits); fault != nil {
				got = string(fault.Kind) + " " + fault.Path
			}
			if got != want {
				t.Errorf("%s: got %q, want %q", object, got, want)
			}
		}
	}
}

func TestSwallowedLinesThatTheCallNeeds(t *testing.T) {
	object := rawjson.Object("path", "a.py</path>\n<parameter name=\"text\">x = 1\ny = 2\n")
	fault := InArguments(object, []string{"path", "text"}, func([]byte) bool { return false })
	if fault == nil || fault.Kind != "parameter-swallowed" {
		t.Errorf("got %+v", fault)
	}
}

func TestMarkupAtAnyDepth(t *testing.T) {
	for object, path := range map[string]string{
		`{ "a":[1,{"b":["x","y</invoke>"]}]}`: "/a/1/b/1",
		`{"a":{"k<|\"|>":1}}`:                 `/a/k<|"|>`,
	} {
		if fault := InArguments([]byte(object), nil, nil); fault == nil || fault.Path != path {
			t.Errorf("%s: got %+v", object, fault)
		}
	}
}

func BenchmarkInArguments(b *testing.B) {
	object := rawjson.Object("text", strings.Repeat("if a < b { return \"<p>\" }\n", 4000))
	b.SetBytes(int64(len(object)))
	b.ReportAllocs()
	for b.Loop() {
		InArguments(object, []string{"path", "text"}, anyFits)
	}
}
