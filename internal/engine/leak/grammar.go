package leak

import "slices"

// A state is a place in an envelope. Most are left by a token, as the grammar
// lists them, after any white space. Those from inName on read free text.
type state uint8

const (
	atStart state = iota
	between       // after an envelope

	inHermes
	inDSML
	inKimi
	inHarmony
	inMistral
	inLlama

	afterQwenName
	qwenBody
	afterQwenValue
	afterDSMLName
	dsmlBody
	afterDSMLKey
	afterDSMLValue
	afterKimiName
	afterHarmonyName
	afterMistralName
	beforeArgs

	beforeListItem // of a JSON list of calls
	afterListItem
	beforeKey // of a call written as one JSON object
	beforeName
	afterName
	beforeType
	beforeArgsValue
	afterMember

	inName
	inID
	inArgs
	inKey
	inValue
)

// A closer is a tag that an envelope needs to be complete.
type closer uint8

const (
	endToolCall closer = 1 << iota
	endFunction
	endDSML
	endKimiSection
	endKimiCall
	endHarmony
	endList
)

// An edge leads from one state to the next by a token.
type edge struct {
	token  string
	to     state
	then   state  // where free text that is read next leads
	format string // the format that the token belongs to
	opens  closer
	closes closer
	act    action
}

type action uint8

const (
	beginCall action = iota + 1
	beginObject
	endObject
	beginArgs // the token is their first byte
	endCall
	markTyped
	beginReasoning
)

var (
	qwenCall     = edge{token: "<function=", to: inName, then: afterQwenName, format: "qwen", opens: endFunction, act: beginCall}
	dsmlCall     = edge{token: `< | DSML | invoke name="`, to: inName, then: afterDSMLName, format: "dsml", act: beginCall}
	kimiCall     = edge{token: "<|tool_call_begin|>", to: inName, then: afterKimiName, format: "kimi", opens: endKimiCall, act: beginCall}
	harmonyCall  = harmonyHeader("<|channel|>commentary to=")
	objectCall   = edge{token: "{", to: beforeKey, act: beginObject}
	listOfCalls  = edge{token: "[", to: beforeListItem, opens: endList}
	argsThenDone = edge{token: "{", to: inArgs, then: between, act: beginArgs}

	qwenParts = []edge{
		{token: "<parameter=", to: inKey, then: qwenBody},
		{token: "</function>", to: between, closes: endFunction, act: endCall},
	}
	dsmlParts = []edge{
		{token: `< | DSML | parameter name="`, to: inKey, then: afterDSMLKey},
		{token: "</ | DSML | invoke>", to: between, act: endCall},
	}
)

func harmonyHeader(token string) edge {
	return edge{token: token, to: inName, then: afterHarmonyName, format: "harmony", opens: endHarmony, act: beginCall}
}

// markers start an envelope.
var markers = []edge{
	objectCall, qwenCall, dsmlCall, kimiCall, harmonyCall,
	harmonyHeader("<|channel|>analysis to="),
	{token: "<tool_call>", to: inHermes, format: "hermes", opens: endToolCall},
	{token: "< | DSML | function_calls>", to: inDSML, opens: endDSML},
	{token: "< | DSML | tool_calls>", to: inDSML, opens: endDSML},
	{token: "<|tool_calls_section_begin|>", to: inKimi, opens: endKimiSection},
	{token: "<|start|>assistant", to: inHarmony},
	{token: "[TOOL_CALLS]", to: inMistral, format: "mistral"},
	{token: "<|python_tag|>", to: inLlama, format: "llama"},
}

// trailers may follow an envelope.
var trailers = []edge{
	{token: "</tool_call>", to: between, closes: endToolCall},
	{token: "</function>", to: between, closes: endFunction},
	{token: "</ | DSML | function_calls>", to: between, closes: endDSML},
	{token: "</ | DSML | tool_calls>", to: between, closes: endDSML},
	{token: "<|tool_call_end|>", to: between, closes: endKimiCall},
	{token: "<|tool_calls_section_end|>", to: between, closes: endKimiSection},
	{token: "<|call|>", to: between, closes: endHarmony},
	{token: ";", to: inLlama, format: "llama"},
	{token: "<|im_end|>", to: between},
	{token: "<|endoftext|>", to: between},
	{token: "<|end_of_text|>", to: between},
	{token: "<|eom_id|>", to: between},
	{token: "<|eot_id|>", to: between},
	{token: "<|eom|>", to: between},
	{token: "<|eot|>", to: between},
	{token: "<|end|>", to: between},
	{token: "<|return|>", to: between},
	{token: "<|end▁of▁sentence|>", to: between},
	{token: "</s>", to: between},
}

// reasoning maps the tags that start reasoning inside an answer to those that end it.
var reasoning = [][2]string{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"[THINK]", "[/THINK]"},
	{"<|channel|>analysis<|message|>", "<|end|>"},
}

func reasoningEdges() (edges []edge) {
	for _, tags := range reasoning {
		edges = append(edges, edge{token: tags[0], act: beginReasoning})
	}
	return edges
}

var grammar = [inName][]edge{
	atStart: slices.Concat(markers, reasoningEdges()),
	between: slices.Concat(trailers, markers),

	inHermes:  {objectCall, listOfCalls, qwenCall},
	inDSML:    {dsmlCall},
	inKimi:    {kimiCall},
	inHarmony: {harmonyCall, harmonyHeader("to=")},
	inMistral: {listOfCalls, objectCall, {to: inName, then: afterMistralName, act: beginCall}},
	inLlama:   {objectCall, listOfCalls, qwenCall},

	afterQwenName:  {{token: ">", to: qwenBody}},
	qwenBody:       append([]edge{argsThenDone}, qwenParts...),
	afterQwenValue: qwenParts,
	afterDSMLName:  {{token: `" >`, to: dsmlBody}},
	dsmlBody:       dsmlParts,
	afterDSMLKey: {
		{token: ">", to: inValue, then: afterDSMLValue},
		{token: `string="true"`, to: afterDSMLKey},
		{token: `string="false"`, to: afterDSMLKey, act: markTyped},
	},
	afterDSMLValue: dsmlParts,
	afterKimiName: {
		{token: ":", to: inID, then: afterKimiName},
		{token: "<|tool_call_argument_begin|>", to: beforeArgs},
	},
	afterHarmonyName: {
		{token: "<|message|>", to: beforeArgs},
		{token: "<|channel|>commentary", to: afterHarmonyName},
		{token: "<|constrain|>", to: afterHarmonyName},
		{token: "json", to: afterHarmonyName},
		{token: "code", to: afterHarmonyName},
	},
	afterMistralName: {
		argsThenDone,
		{token: "[ARGS]", to: beforeArgs},
		{token: "[CALL_ID]", to: inID, then: afterMistralName},
	},
	beforeArgs: {argsThenDone},

	beforeListItem: {objectCall},
	afterListItem:  {{token: ",", to: beforeListItem}, {token: "]", to: between, closes: endList}},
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
