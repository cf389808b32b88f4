package credential

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

const key = "sk-0123456789abcdefghij"

func TestOverwrite(t *testing.T) {
	// Frames are parted by |.
	for name, c := range map[string][2]string{
		"whole, outside JSON": {`bad key ` + key + `.`, `bad key ***********************.`},
		"split": {
			`{"id":"a","t":"\"K=sk-01234"}|{"id":"a","t": "56789abcdef"}|{"t":""}|{"t":"ghij\n"}`,
			`{"id":"a","t":"\"K=********"}|{"id":"a","t": "***********"}|{"t":""}|{"t":"****\n"}`,
		},
		"between another call's pieces": {
			`{"t":"sk-0123456","index":0}|{"t":"other","index":1}|{"t":"789abcdefghij","index":0}`,
			`{"t":"**********","index":0}|{"t":"other","index":1}|{"t":"*************","index":0}`,
		},
		"numbered once": {`{"index":0,"t":"sk-0123456"}|{"t":"789abcdefghij"}`, `{"index":0,"t":"**********"}|{"t":"*************"}`},
		"broken off":    {`{"t":"sk-0123456"}|{"t":"789abcd`, `{"t":"**********"}|{"t":"*******`},
		"snapshots":     {`{"t":"sk-0123456789abcd"}|{"t":"` + key + `!"}`, `{"t":"*****************"}|{"t":"***********************!"}`},
		"too little":    {`{"t":"sk-0123456"}|{"t":"789 and so on"}`, `{"t":"sk-0123456"}|{"t":"789 and so on"}`},
	} {
		frames := bytes.Split([]byte(c[0]), []byte("|"))
		found := Secrets{key}.Overwrite(frames...)
		if got := string(bytes.Join(frames, []byte("|"))); got != c[1] || found != (c[0] != c[1]) {
			t.Errorf("%s: got %s, found %t", name, got, found)
		}
	}
}

func FuzzOverwrite(f *testing.F) {
	f.Add(`{"bytes":"eyJ0Ijoic2stMDEyMzQ1Njc4OWFiY2RlZmdoaWoifQ=="}|{"index":1,"t":"a\`)
	f.Add(`{"t":"sk-0123456"}|{"t":"789abcdefghij"}|` + key)
	f.Fuzz(func(t *testing.T, text string) {
		frames := bytes.Split([]byte(text), []byte("|"))
		found := Secrets{key}.Overwrite(frames...)
		if slices.ContainsFunc(frames, func(frame []byte) bool { return strings.Contains(string(frame), key[:minStart]) }) {
			t.Fatalf("the key is still in %q", frames)
		}
		if got := string(bytes.Join(frames, []byte("|"))); (got != text) != found {
			t.Fatalf("found is %t, and the result %q", found, got)
		}
	})
}
