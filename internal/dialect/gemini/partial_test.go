package gemini

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/e2e/replay"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// assemblies maps pieces to the arguments that they make, or to "" if they have no sure reading.
var assemblies = map[string]string{
	``: `{}`,
	`{"jsonPath":"$.b.x","numberValue":1e3},{"jsonPath":"$.a","boolValue":true},{"jsonPath":"$.b.y","nullValue":"NULL_VALUE"}`:                                 `{"b":{"x":1e3,"y":null},"a":true}`,
	`{"jsonPath":"$.a","stringValue":"x","willContinue":true},{"jsonPath":"$.b","stringValue":"y"},{"jsonPath":"$.a","stringValue":"x"}`:                       `{"a":"xx","b":"y"}`,
	`{"jsonPath":"$.m[0][0]","numberValue":"12"},{"jsonPath":"$.m[1][0]","stringValue":""},{"json_path":"$.file-name","string_value":"\"","numberValue":null}`: `{"m":[[12],[""]],"file-name":"\""}`,
	`{"jsonPath":"$['it\\'s \"a.b[0]\"']","numberValue":1},{"jsonPath":"$[\"\\u00e9\\\\\"]['0']","numberValue":2},{"jsonPath":"$['']","numberValue":3}`:        `{"it's \"a.b[0]\"":1,"é\\":{"0":2},"":3}`,
	`{"jsonPath":"$.a","stringValue":"x"},{"jsonPath":"$.a","stringValue":""},{"jsonPath":"$.n","numberValue":1},{"jsonPath":"$.n","numberValue":1}`:           `{"a":"x","n":1}`,

	`{"jsonPath":"$.a","stringValue":"x"},{"jsonPath":"$.a","stringValue":"x"}`:  ``,
	`{"jsonPath":"$.a","numberValue":1},{"jsonPath":"$.a","numberValue":2}`:      ``,
	`{"jsonPath":"$.a","numberValue":1},{"jsonPath":"$.a.b","numberValue":2}`:    ``,
	`{"jsonPath":"$.a[0]","numberValue":1},{"jsonPath":"$.a.b","numberValue":2}`: ``,
	`{"jsonPath":"$.a[999999999999]","numberValue":1}`:                           ``,
	`{"jsonPath":"$.a","numberValue":"NaN"}`:                                     ``,
	`{"jsonPath":"$.a","listValue":[1]}`:                                         ``,
	`{"jsonPath":"$.a[-1]","numberValue":1}`:                                     ``,
	`{"jsonPath":"$[0]","numberValue":1}`:                                        ``,
	`{"jsonPath":"$..a","numberValue":1}`:                                        ``,
	`{"jsonPath":"$['a","numberValue":1}`:                                        ``,
	`{"jsonPath":"$","stringValue":"x"}`:                                         ``,
	`{"stringValue":"x"}`:                                                        ``,
}

func assembled(pieces rawjson.Value) string {
	var t tree
	for _, piece := range pieces.Elements() {
		if t.add(piece) != nil {
			return ""
		}
	}
	return string(t.text())
}

func TestAssembly(t *testing.T) {
	for pieces, want := range assemblies {
		if got := assembled(rawjson.Value("[" + pieces + "]")); got != want {
			t.Errorf("%s:\n got %s\nwant %s", pieces, got, want)
		}
	}
}

func FuzzAssembly(f *testing.F) {
	for pieces := range assemblies {
		f.Add(pieces)
	}
	f.Fuzz(func(t *testing.T, text string) {
		pieces, _ := rawjson.Parse([]byte("[" + text + "]"))
		if got := assembled(pieces); got != "" && (!json.Valid([]byte(got)) || got[0] != '{') {
			t.Fatalf("%s is no JSON object", got)
		}
	})
}

// A short path makes many nodes, which the limit on held bytes does not see.
func TestAssemblyIsBounded(t *testing.T) {
	var pieces []rawjson.Value
	for i := range 100 {
		pieces = append(pieces, rawjson.Object("jsonPath", "$.k"+string(rawjson.Int(i))+strings.Repeat(".a", maxDepth-1), "boolValue", true))
	}
	call := rawjson.Object("functionCall", rawjson.Object("name", "store", "partialArgs", rawjson.Array(pieces...)))
	v := replay.Judge(replay.Setup(t, Dialect{}, documentPath, request), newChunk(nil, 0, call), 1<<20)
	if f := v.Blocking(); f == nil || f.Kind != core.OverLimit || !strings.Contains(f.Detail, "64 MiB") {
		t.Errorf("got %+v", f)
	}
}
