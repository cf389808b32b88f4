package inspect

import (
	"errors"
	"fmt"
	"testing"

	"github.com/wholecall/wholecall"
)

func TestToolsInEveryForm(t *testing.T) {
	const plain = `[{f {"a":1} false}]`
	for doc, want := range map[string]string{
		`[{"type":"function","function":{"name":"f","parameters":{"a":1}}}]`:                              plain,
		`{"model":"m","tools":[{"name":"f","input_schema":{"a":1}}]}`:                                     plain,
		`{"tools":[{"functionDeclarations":[{"name":"f","parametersJsonSchema":{"a":1}}]}]}`:              plain,
		`{"toolConfig":{"tools":[{"toolSpec":{"name":"f","inputSchema":{"json":{"a":1}}}}]}}`:             plain,
		`[{"type":"namespace","name":"n","tools":[{"type":"function","name":"f","parameters":{"a":1}}]}]`: plain,
		`[{"type":"custom","custom":{"name":"f"}},{"type":"bash_20250124","name":"bash"},{"name":"g"}]`:   `[{f  true} {bash  false} {g {} false}]`,
	} {
		tools, err := Tools([]byte(doc))
		var got []any
		for _, tool := range tools {
			got = append(got, struct{ n, s, f any }{tool.Name, string(tool.Schema), tool.FreeForm})
		}
		if fmt.Sprint(got) != want || err != nil {
			t.Errorf("%s gives %v, %v", doc, got, err)
		}
	}
	if _, err := Tools([]byte(`{"messages":[]}`)); err == nil {
		t.Error("a request without tools was accepted")
	}
}

func TestResponse(t *testing.T) {
	const cut = `data: {"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{\"k\":[1,2]"}}]}}]}` + "\n\n"
	r, err := Response([]byte(cut), Options{Rules: []wholecall.ToolRule{{Match: "f", Repair: wholecall.RepairLastResort}}})
	if err != nil || r.Whole || r.Ending != "cut" || r.Faults[0].Offset != 10 || string(r.Repaired[0].Args) != `{"k":[1,2]}` {
		t.Errorf("got %+v, %v", r, err)
	}
	if _, err := Response([]byte(`{"path":"a"}`), Options{}); !errors.Is(err, ErrUnknownDialect) {
		t.Errorf("bare arguments give %v", err)
	}
}
