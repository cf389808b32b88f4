package judge

import (
	"io"
	"slices"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/schema"
	"github.com/wholecall/wholecall/policy"
)

func TestTheCauseOfAVerdict(t *testing.T) {
	const whole = `{"path":"a"}`
	clean, gap := core.Ending{Class: core.Clean}, core.Ending{Class: core.Clean, Doubts: core.FaultKinds{core.IndexGap}}
	for name, c := range map[string]struct {
		tool, arguments string
		end             core.Ending
		err             error
		habit           core.FaultKind
		want            Cause
		fault           core.FaultKind
	}{
		"whole":                             {"write", whole, clean, nil, "", Whole, ""},
		"mended":                            {"write", `{"path":"a",}`, clean, nil, "", Whole, ""},
		"truncated":                         {"write", `{"path":"a`, clean, nil, "", Broken, core.Truncated},
		"a slip":                            {"write", `{"file":"a"}`, clean, nil, "", Slip, core.SchemaViolation},
		"denied":                            {"erase", whole, clean, nil, "", Denied, core.DeniedTool},
		"empty":                             {"", "", clean, nil, "", Empty, core.EmptyTurn},
		"capped":                            {"write", whole, core.Ending{Class: core.Capped}, nil, "", Capped, core.TokenCap},
		"capped without a call":             {"", "", core.Ending{Class: core.Capped}, nil, "", Whole, ""},
		"every token used":                  {"write", whole, core.Ending{Class: core.Clean, Usage: core.Usage{Output: 50}}, nil, "", Capped, core.TokenCap},
		"filtered":                          {"write", whole, core.Ending{Class: core.Filtered}, nil, "", Filtered, core.ContentFilter},
		"a gap":                             {"write", whole, gap, nil, "", Doubted, core.IndexGap},
		"a gap by habit":                    {"write", whole, gap, nil, core.IndexGap, Whole, ""},
		"no finish":                         {"write", whole, core.Ending{Class: core.Silent}, io.EOF, "", Cut, core.CutStream},
		"no finish by habit":                {"write", whole, core.Ending{Class: core.Silent}, io.EOF, core.CutStream, Whole, ""},
		"that habit, and a reset":           {"write", whole, core.Ending{Class: core.Silent}, io.ErrUnexpectedEOF, core.CutStream, Cut, core.CutStream},
		"that habit, and a cut call":        {"write", `{"path":"a`, core.Ending{Class: core.Silent}, io.EOF, core.CutStream, Cut, core.CutStream},
		"an unknown finish":                 {"write", whole, core.Ending{Class: core.Unknown}, nil, "", Cut, core.AbnormalFinish},
		"an unknown finish by habit":        {"write", whole, core.Ending{Class: core.Unknown}, nil, core.AbnormalFinish, Whole, ""},
		"that habit, and a word of failure": {"write", whole, core.Ending{Class: core.Unknown, Reason: "aborted"}, nil, core.AbnormalFinish, Cut, core.AbnormalFinish},
		"that habit, and a slip":            {"write", `{"file":"a"}`, core.Ending{Class: core.Unknown}, nil, core.AbnormalFinish, Slip, core.SchemaViolation},
		"that habit, and a denied tool":     {"erase", whole, core.Ending{Class: core.Unknown}, nil, core.AbnormalFinish, Denied, core.DeniedTool},
		"that habit, and arguments to mend": {"write", `{"path":"a",}`, core.Ending{Class: core.Unknown}, nil, core.AbnormalFinish, Cut, core.AbnormalFinish},
	} {
		reply := &core.Reply{Ending: c.end, Stop: core.Stop{Err: c.err}, Output: len(c.arguments)}
		if c.tool != "" {
			reply.Blocks = []core.Block{{Kind: core.CallPart, Draft: &core.Draft{ID: "1", Name: c.tool, Text: []byte(c.arguments)}}}
		}
		request := &core.Request{Terms: core.Terms{Tools: core.Tools{{Name: "write", Schema: []byte(`{"required":["path"]}`)}, {Name: "erase"}}}}
		p := policy.Policy{Tools: []policy.ToolRule{{Match: "erase", Deny: true}}}.WithDefaults()
		doubts := slices.Clone(reply.Ending.Doubts)
		v := Reply(reply, Rules{Request: request, Policy: &p, Schemas: new(schema.Cache), Cap: 50, Habits: core.FaultKinds{c.habit}})
		if fault := v.Blocking(); v.Cause != c.want || fault != nil && fault.Kind != c.fault {
			t.Errorf("%s: cause %d, faults %+v", name, v.Cause, v.Faults)
		}
		if !slices.Equal(doubts, reply.Ending.Doubts) {
			t.Errorf("%s: the reply was changed", name)
		}
	}
}
