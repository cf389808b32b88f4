package gather

import (
	"testing"

	"github.com/wholecall/wholecall/internal/wire/frame"
)

func TestSum(t *testing.T) {
	rules := map[string]Rule{"j": Joined, "x": Indexed}
	for lines, want := range map[string]string{
		`{"a":"one","b":1.10}` + "\n" + `{"a":"two","b":null}`:                                     `{"a":"two","b":1.10}`,
		`{"j":null}` + "\n" + `{"j":""}`:                                                           `{"j":""}`,
		`{"j":"\ud83d"}` + "\n" + `{"j":"\ude00"}`:                                                 `{"j":"😀"}`,
		`{"j":[1]}` + "\n" + `{"j":[]}` + "\n" + `{"j":[2]}`:                                       `{"j":[1,2]}`,
		`{"j":[1]}` + "\n" + `{"j":"a"}`:                                                           `{"j":[1,{"type":"text","text":"a"}]}`,
		`{"a":{"j":"one"}}` + "\n" + `{"a":{"j":"two"}}`:                                           `{"a":{"j":"two"}}`,
		`{"x":[{"index":1,"j":"b"}]}` + "\n" + `{"x":[{"j":"a"},{"index":1,"j":"c","new":false}]}`: `{"x":[{"j":"a"},{"index":1,"j":"bc","new":false}]}`,
	} {
		if got := Sum(frame.All(new(frame.Lines), []byte(lines)), rules); string(got) != want {
			t.Errorf("%s\n got %s\nwant %s", lines, got, want)
		}
	}
}
