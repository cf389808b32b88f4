package leak

import "slices"

// A spelling is the list of edges by which a call starts. Formats share them.

const (
	endList      = "]"
	claudePrefix = "antml:"
)

// {"name":"f","arguments":{"k":1}}, alone or in a list.
var (
	objectCall = edge{token: "{", to: beforeKey, act: beginObject, plain: true}
	jsonCalls  = []edge{objectCall, {token: "[", to: beforeListItem, opens: endList, plain: true}}
)

// The same in a code fence that starts the message.
var fences = []edge{
	{token: "```", to: inLabel, then: inside, inside: jsonCalls, opens: "```", needs: messageStart, plain: true},
	{token: "~~~", to: inLabel, then: inside, inside: jsonCalls, opens: "~~~", needs: messageStart, plain: true},
}

// <function=f><parameter=k>1</parameter></function>
var qwenCalls = []edge{xmlCall("<function=", &xmlSpelling{
	afterName: []edge{{token: ">", to: xmlBody}},
	parts:     []edge{{token: "<parameter=", to: inKey}, {token: "</function>", to: between, closes: "</function>", act: endCall}},
	keyEnd:    '>',
	afterKey:  []edge{{token: ">", to: inValue}},
	valueEnd:  "</parameter>",
	callEnd:   "</function>",
	padded:    true,
})}

// <invoke name="f"><parameter name="k">1</parameter></invoke>
var (
	invokeCalls = []edge{invokeCall(""), invokeCall(claudePrefix)}
	dsmlCalls   = []edge{invokeCall(" | DSML | ")}
)

func invokeCall(prefix string) edge {
	end := "</" + prefix + "invoke>"
	return xmlCall("<"+prefix+`invoke name = "`, &xmlSpelling{
		afterName: []edge{{token: `" >`, to: xmlBody}, {token: `" />`, to: between, closes: end, act: endCall}},
		parts:     []edge{{token: "<" + prefix + `parameter name = "`, to: inKey}, {token: end, to: between, closes: end, act: endCall}},
		keyEnd:    '"',
		afterKey: []edge{
			{token: ">", to: inValue},
			{token: `"`, to: afterXMLKey},
			{token: `string="true"`, to: afterXMLKey},
			{token: `string="false"`, to: afterXMLKey, act: markTyped},
		},
		valueEnd: "</" + prefix + "parameter>",
		callEnd:  end,
	})
}

// f<arg_key>k</arg_key><arg_value>1</arg_value>
var (
	glmCalls     = []edge{pairsCall("")}
	longcatCalls = []edge{pairsCall("longcat_")}
)

func pairsCall(prefix string) edge {
	return xmlCall("", &xmlSpelling{
		afterName: []edge{{to: xmlBody}},
		parts:     []edge{{token: "<" + prefix + "arg_key>", to: inKey}},
		keyEnd:    '<',
		afterKey:  []edge{{token: "</" + prefix + "arg_key>", to: afterXMLKey}, {token: "<" + prefix + "arg_value>", to: inValue}},
		valueEnd:  "</" + prefix + "arg_value>",
		keyTag:    "</" + prefix + "arg_key>",
	})
}

func xmlCall(token string, spelling *xmlSpelling) edge {
	call := namedCall(token, afterXMLName, spelling.callEnd)
	call.xml = spelling
	return call
}

// namedCall starts a call whose name follows token, and which needs closer, if any, to be complete.
func namedCall(token string, afterName state, closer string) edge {
	return edge{token: token, to: inName, then: afterName, opens: closer, act: beginCall}
}

// function<｜tool▁sep｜>f and fenced JSON, or f<｜tool▁sep｜>{"k":1}
var (
	deepSeekCalls = []edge{{token: "<|tool▁call▁begin|>", to: inside, inside: deepSeekNames, opens: "<|tool▁call▁end|>"}}
	deepSeekNames = []edge{namedCall("function <|tool▁sep|>", afterDeepSeekName, ""), namedCall("", afterDeepSeekName, "")}
)

var (
	// <|tool_call_begin|>functions.f:0<|tool_call_argument_begin|>{"k":1}<|tool_call_end|>
	kimiCalls = []edge{namedCall("<|tool_call_begin|>", afterKimiName, "<|tool_call_end|>")}
	// f[ARGS]{"k":1}
	mistralCalls = []edge{namedCall("", afterMistralName, "")}
	// call:f{k:<|"|>v<|"|>}
	gemmaCalls = []edge{namedCall("call :", afterGemmaName, "")}
	// [f(k="v"), g()]
	pythonCalls = []edge{{token: "[", to: beforePythonCall, opens: endList}}
)

// <|channel|>commentary to=functions.f<|message|>{"k":1}<|call|>
var harmonyCalls = []edge{harmonyHeader("<|channel|>commentary to="), harmonyHeader("<|channel|>analysis to=")}

func harmonyHeader(token string) edge { return namedCall(token, afterHarmonyName, "<|call|>") }

// assistant to=functions.f commentary json {"k":1}: Harmony without its tokens.
//
// Plain words must not be held wherever they occur, so they count at the start
// of a sentence only. Elsewhere the leak starts at "=", and "to" stays text.
var (
	headerWords = []edge{
		wordHeader("to=functions.", sentenceStart),
		wordHeader("commentary to=functions.", sentenceStart),
		wordHeader("analysis to=functions.", sentenceStart),
	}
	looseHeaders = append(slices.Clip(headerWords),
		edge{token: "assistant", to: inside, inside: slices.Concat(harmonyCalls, headerWords), needs: sentenceStart},
		wordHeader("=functions.", afterTo),
	)
)

func wordHeader(token string, needs place) edge {
	header := namedCall(token, afterHarmonyName, "")
	header.needs, header.needsArgs = needs, true
	return header
}

// default_api:f{k:v} and print(default_api.f(k="v")): Gemini's own notations.
var (
	defaultAPICalls = []edge{
		defaultAPICall("default_api:", ""), defaultAPICall("call:default_api:", ""), defaultAPICall("declaration:default_api:", ""),
		defaultAPICall("default_api.", ""), defaultAPICall("print(default_api.", ")"),
	}
	looseDefaultAPICalls = append(slices.Clip(defaultAPICalls),
		edge{token: "```tool_code", to: inside, inside: defaultAPICalls, opens: "```", needs: messageStart},
	)
)

func defaultAPICall(token, closer string) edge {
	call := namedCall(token, afterBareName, closer)
	call.needs, call.needsArgs = sentenceStart, true
	return call
}

// f({"k":1}) or f(k=1). This is ordinary text, unless it echoes a real call.
var echoCalls = []edge{{to: inName, then: afterBareName, act: beginEcho, needs: sentenceStart, needsArgs: true, plain: true, format: "echo"}}

var (
	argsThenDone = edge{token: "{", to: inArgs, then: between, act: beginArgs}
	extraBrace   = []edge{{token: "}", to: between, act: markDoubtful}}
	endOfList    = edge{token: endList, to: between, closes: endList}
)

// moves has the edges of the states that are the same in every grammar.
var moves = [inName][]edge{
	afterKimiName: {
		{token: ":", to: inID, then: afterKimiName},
		{token: "<|tool_call_argument_begin|>", to: beforeArgs},
	},
	afterHarmonyName: {
		argsThenDone,
		{token: "<|message|>", to: beforeArgs},
		{token: "<|channel|>", to: afterHarmonyName},
		{token: "<|constrain|>", to: afterHarmonyName},
		{token: "commentary", to: afterHarmonyName},
		{token: "analysis", to: afterHarmonyName},
		{token: "assistant", to: afterHarmonyName},
		{token: "json", to: afterHarmonyName},
		{token: "code", to: afterHarmonyName},
	},
	afterMistralName: {
		argsThenDone,
		{token: "[ARGS]", to: beforeArgs},
		{token: "[CALL_ID]", to: inID, then: afterMistralName},
	},
	afterDeepSeekName: {
		argsThenDone,
		{token: "<|tool▁sep|>", to: afterDeepSeekName},
		{token: "```", to: inLabel, then: beforeArgs, opens: "```"},
	},
	beforeArgs: {argsThenDone},
	afterFence: {{token: "`", to: afterFence}, {token: "~", to: afterFence}, {to: between}},

	afterGemmaName: {{token: "{", to: inLooseArgs, then: between, act: beginArgs}},
	afterBareName: {
		{token: "{", to: inLooseArgs, then: between, act: beginArgs},
		{token: "(", to: inLooseArgs, then: between, act: beginArgs},
	},
	beforePythonCall: {namedCall("", afterPythonName, "")},
	afterPythonName:  {{token: "(", to: inLooseArgs, then: afterPythonCall, act: beginArgs}},
	afterPythonCall:  {{token: ",", to: beforePythonCall}, endOfList},

	beforeListItem: {objectCall},
	afterListItem:  {{token: ",", to: beforeListItem}, endOfList},
	beforeKey: {
		{token: `"name" :`, to: beforeName},
		{token: `"arguments" :`, to: beforeArgsValue},
		{token: `"parameters" :`, to: beforeArgsValue},
		{token: `"type" :`, to: beforeType},
	},
	beforeName: {{token: `"`, to: inName, then: afterName}},
	afterName:  {{token: `"`, to: afterMember}},
	beforeType: {{token: `"function"`, to: afterMember}},
	beforeArgsValue: {
		{token: "{", to: inArgs, then: afterMember, act: beginArgs},
		{token: `"`, to: inArgs, then: afterMember, act: beginArgs},
	},
	afterMember: {
		{token: `, "id" : "`, to: inID, then: afterName},
		{token: ",", to: beforeKey},
		{token: "}", act: endObject},
	},
}
