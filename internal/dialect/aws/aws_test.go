package aws

import (
	"net/http"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

func TestExceptions(t *testing.T) {
	for name, want := range map[string]core.Class{
		"throttlingException": core.Cut, "validationException": core.Rejected, "AccessDeniedException": core.Rejected,
	} {
		end := ReadException(frame.Frame{Kind: frame.Failure, Name: name, Data: rawjson.Object("message", "no")})
		if end.Class != want || end.Fault != core.InBandError || end.Reason != "no" {
			t.Errorf("%s: got %+v", name, end)
		}
	}
}

func TestAProvidersExceptionIsSpelledAsEachPlaceNeeds(t *testing.T) {
	for given, want := range map[string]string{
		"accessDeniedException":                      "AccessDeniedException",
		"com.amazon.coral#AccessDeniedException":     "AccessDeniedException",
		"AccessDeniedException:http://example.test/": "AccessDeniedException",
		"no\r\nname": "ValidationException",
	} {
		f, h := core.Failure{Message: "no", Provider: rawjson.Object("__type", given)}, http.Header{}
		ErrorBody(h, f)
		if h.Get("X-Amzn-Errortype") != want {
			t.Errorf("%q: the header is %q, want %q", given, h.Get("X-Amzn-Errortype"), want)
		}
		inStream, err := new(frame.AWS).Open(AppendFailure(nil, f))
		if err != nil || inStream.Kind != frame.Failure || inStream.Name != string(want[0]|0x20)+want[1:] {
			t.Errorf("%q: the frame is %+v, %v", given, inStream, err)
		}
	}
}

func TestAnExceptionKeepsItsFields(t *testing.T) {
	f := core.Failure{Message: "no", Provider: []byte(`{"message":"no","originalStatusCode":403,"__type":"modelStreamErrorException"}`)}
	inStream, _ := new(frame.AWS).Open(AppendFailure(nil, f))
	for _, got := range [][]byte{ErrorBody(http.Header{}, f), inStream.Data} {
		if string(got) != `{"message":"no","originalStatusCode":403}` {
			t.Errorf("got %s", got)
		}
	}
}

func TestPaths(t *testing.T) {
	const path = "/base/model/arn%3Aaws%3Abedrock%3Aprofile%2Fm/converse"
	if model, action := SplitPath(path); model != "arn:aws:bedrock:profile/m" || action != "converse" {
		t.Errorf("got %q and %q", model, action)
	}
	if got := WithModel(path, "a/b"); got != "/base/model/a%2Fb/converse" {
		t.Errorf("got %q", got)
	}
}
