package leak

import "slices"

// A format is one way to spell out calls. To add one, add its row here and its
// examples to formats_test.go; spellings.go has the pieces that rows are made of.
//
// In every marker, "|" stands for bars of any glyph and " " for optional spaces.
type format struct {
	name    string
	markers []markers // each pair may stand around calls
	calls   []edge    // how a call starts between them
	bare    []edge    // how one starts without them
}

type markers struct{ open, close string }

var toolCallTags = markers{"<tool_call>", "</tool_call>"}

// Where rows share a marker or a spelling, the first names the leak.
var formats = []format{
	{name: "hermes", markers: []markers{toolCallTags}, calls: jsonCalls},
	{name: "qwen", markers: []markers{toolCallTags}, calls: qwenCalls, bare: qwenCalls},
	{name: "glm", markers: []markers{toolCallTags}, calls: glmCalls},
	{name: "seed", markers: []markers{{"<seed:tool_call>", "</seed:tool_call>"}}, calls: qwenCalls},
	{name: "longcat", markers: []markers{{"<longcat_tool_call>", "</longcat_tool_call>"}}, calls: slices.Concat(jsonCalls, longcatCalls)},
	{name: "invoke", calls: invokeCalls, bare: invokeCalls, markers: []markers{
		{"<function_calls>", "</function_calls>"},
		{"<" + claudePrefix + "function_calls>", "</" + claudePrefix + "function_calls>"},
	}},
	{name: "minimax", markers: []markers{{"<minimax:tool_call>", "</minimax:tool_call>"}}, calls: invokeCalls},
	{name: "dsml", calls: dsmlCalls, bare: dsmlCalls, markers: []markers{
		{"< | DSML | function_calls>", "</ | DSML | function_calls>"},
		{"< | DSML | tool_calls>", "</ | DSML | tool_calls>"},
	}},
	{name: "deepseek-v3", markers: []markers{{"<|tool▁calls▁begin|>", "<|tool▁calls▁end|>"}}, calls: slices.Concat(deepSeekCalls, deepSeekNames), bare: deepSeekCalls},
	{name: "kimi", markers: []markers{{"<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"}}, calls: kimiCalls, bare: kimiCalls},
	{name: "gemma", markers: []markers{{"<|tool_call>", "<tool_call|>"}}, calls: gemmaCalls},
	{name: "lfm", markers: []markers{{"<|tool_call_start|>", "<|tool_call_end|>"}}, calls: pythonCalls},
	{name: "harmony", markers: []markers{{open: "<|start|>assistant"}}, calls: append(slices.Clip(harmonyCalls), harmonyHeader("to=")), bare: harmonyCalls},
	{name: "to-functions", calls: headerWords, bare: looseHeaders},
	{name: "mistral", markers: []markers{{open: "[TOOL_CALLS]"}}, calls: slices.Concat(jsonCalls, mistralCalls)},
	{name: "llama", markers: []markers{{open: "<|python_tag|>"}}, calls: slices.Concat(jsonCalls, qwenCalls), bare: jsonCalls},
	{name: "default-api", calls: defaultAPICalls, bare: looseDefaultAPICalls},
	{name: "fenced-json", calls: jsonCalls, bare: fences},
}

// endTokens end a model's turn, and may follow a leak.
var endTokens = []string{
	"<|im_end|>", "<|endoftext|>", "<|end_of_text|>", "<|eom_id|>", "<|eot_id|>", "<|eom|>", "<|eot|>", "<|end|>",
	"<|return|>", "<|end▁of▁sentence|>", "</s>", "<|observation|>", "<|tool_response>", "<turn|>", "<eos>",
	"<end_of_turn>", "<seed:eos>", "</longcat_s>", "[e~[",
}

// reasoning has the tags around reasoning inside an answer.
var reasoning = []markers{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<seed:think>", "</seed:think>"},
	{"<longcat_think>", "</longcat_think>"},
	{"[THINK]", "[/THINK]"},
	{"<|channel|>analysis<|message|>", "<|end|>"},
	{"<|channel>thought", "<channel|>"},
}
