package apierr

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// spell lets "broken" stand for all the defects, which follow it in every list.
func spell(cures []core.Cure) string {
	var words []string
	for i, c := range cures {
		if slices.Contains(cures[:i], defects[0]) && slices.Contains(defects, c) {
			continue
		}
		words = append(words, strings.TrimSuffix(strings.TrimPrefix(string(c.Kind), "history-")+"="+c.Where, "="))
	}
	return cmp.Or(strings.Join(words, " "), "none")
}

func TestRefusalsNameTheirCures(t *testing.T) {
	data, err := os.ReadFile("testdata/refusals.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range strings.Split(strings.TrimSpace(string(data)), "\n\n")[1:] {
		refusal, want, _ := strings.Cut(c, "\n")
		status, err := strconv.Atoi(refusal[:3])
		if err != nil {
			t.Fatal(err)
		}
		message := refusal[4:]
		ends := []core.Ending{ReadHTTP(status, []byte(message))}
		if !strings.HasPrefix(message, "{") {
			ends = append(ends, ReadHTTP(status, rawjson.Object("error", rawjson.Object("type", "api_error", "message", message))))
		}
		if !strings.HasPrefix(message, "{") && !strings.HasPrefix(want, "broken") { // inside a reply, a number needs words that blame the history
			ends = append(ends, Read(rawjson.Object("error", rawjson.Object("code", status, "message", message))))
		}
		if status == 400 && !strings.HasPrefix(message, "{") {
			ends = append(ends, Read(rawjson.Object("__type", "validationException", "message", message)))
		}
		for _, end := range ends {
			if got := spell(end.Cures); got != want || end.Cures != nil && end.Class != core.Rejected {
				t.Errorf("%s\nas %s\ngot  %s (%s)\nwant %s", refusal, end.Error, got, sort(end), want)
				break
			}
		}
	}
}

func TestAnUnknownCodeInAStreamIsNotCured(t *testing.T) {
	end := Read(rawjson.Value(`{"error":{"code":"never_seen","message":"blocked"}}`))
	if end.Class != core.Rejected || end.Cures != nil {
		t.Errorf("got %s, cures %v", sort(end), end.Cures)
	}
}
