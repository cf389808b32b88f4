package heal

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

var marks = regexp.MustCompile(`mark\d+\.`)

// claudeLine and codexLine write the nth line of a log. what picks among text, empty text, a call, a result and a line that is no message.
func claudeLine(n, what int, id string, r *rand.Rand) string {
	link, mark := fmt.Sprintf(`"parentUuid":"n%d","uuid":"n%d"`, n-1, n), fmt.Sprintf("mark%d.", n)
	if n == 0 {
		link = `"parentUuid":null,"uuid":"n0"`
	}
	role := []string{"user", "assistant"}[r.IntN(2)]
	var content string
	switch what {
	case 0:
		content = fmt.Sprintf("%q", mark)
	case 1:
		content = []string{`[]`, `""`, `[{"type":"text","text":" "}]`}[r.IntN(3)]
	case 2:
		role, content = "assistant", fmt.Sprintf(`[{"type":"tool_use","id":%q,"name":"f","input":{"k":%q}}]`, id, mark)
	case 3:
		role, content = "user", fmt.Sprintf(`[{"type":"tool_result","tool_use_id":%q,"content":%q}]`, id, mark)
	default:
		return fmt.Sprintf(`{%s, "type": "attachment", "note": %q}`, link, mark)
	}
	return fmt.Sprintf(`{%s,"type":%q,"message":{"id":"m%d","role":%[2]q,"content":%[4]s}}`, link, role, n/3, content)
}

func codexLine(n, what int, id string, _ *rand.Rand) string {
	mark := fmt.Sprintf("mark%d.", n)
	return fmt.Sprintf(`{"type":"response_item","payload":%s}`, []string{
		fmt.Sprintf(`{"type":"message","role":"user","content":%q}`, mark),
		fmt.Sprintf(`{"type":"message","role":"assistant","id":"odd","content":%q}`, mark),
		fmt.Sprintf(`{"type":"function_call","call_id":%q,"name":"f","arguments":%q}`, id, mark),
		fmt.Sprintf(`{"type":"function_call_output","call_id":%q,"output":%q}`, id, mark),
		`{"type":"reasoning","encrypted_content":"e"}`,
	}[what])
}

func TestHealedLogsAreHealthyWholeAndLinked(t *testing.T) {
	for seed := range uint64(600) {
		r := rand.New(rand.NewPCG(seed, 1))
		line := []func(int, int, string, *rand.Rand) string{claudeLine, codexLine}[seed%2]
		data := []byte(line(0, 0, "", r))
		for n := range r.IntN(12) {
			data = append(append(data, '\n'), line(n+1, r.IntN(5), []string{"a", "b", "f:0"}[r.IntN(3)], r)...)
		}
		healed, err := File(data, Options{})
		if err != nil {
			t.Fatalf("%s: %v", data, err)
		}
		if again, err := File(healed.Document, Options{}); err != nil || len(again.Changes) > 0 {
			t.Fatalf("%s\nbecame\n%s\nwhich is not healthy: %v %+v", data, healed.Document, err, again)
		}
		for _, mark := range marks.FindAll(data, -1) {
			if bytes.Count(healed.Document, mark) != 1 {
				t.Fatalf("%s\nbecame\n%s\nwhich does not have %s once", data, healed.Document, mark)
			}
		}
		parent := ""
		for line := range bytes.Lines(healed.Document) {
			v, ok := rawjson.ParseObject(line)
			if !ok || v.Get("parentUuid").Text() != parent {
				t.Fatalf("%s\nbecame\n%s\nwhere %s does not follow %q", data, healed.Document, line, parent)
			}
			parent = v.Get("uuid").Text()
		}
		back, err := File(data, Options{Rollback: true})
		if err != nil || string(back.Document)+string(back.Removed) != string(data) {
			t.Fatalf("%s\nwas rolled back to %+v: %v", data, back, err)
		}
	}
}
