package apierr

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
)

// A refusal is one way of rejecting a request for good, and its remedy.
// Wording varies, so it is known by a field and a complaint about that field.
type refusal struct {
	field, complaint *regexp.Regexp
	remedy           string

	// where returns the remedy's Where, narrowest first. If it is nil, there is one, which is empty.
	where func(words string) []string
}

var (
	anything = anyOf(``)
	callID   = anyOf(`call.?ids?\b`, `tool.?use.?\W{0,2}ids?\b`, `tool_calls\W+\d+\W+id\b`, `function.?(call|response)\.id\b`)
	itemID   = anyOf(`input\W+\d+\W+id\b`, `\bitem id\b`)
	badForm  = anyOf(`pattern|regular expression|too long|length|at most \d+|must (be a-z|match|contain|only)|characters|alphanumeric|begins? with|prefix|format`)
	missing  = anyOf(`missing|passed back|required?\b|preserved|must (be (provided|included|present)|contain|include|have)|lacks?\b`)
)

// refusals has the likeliest first, where several fit.
var refusals = []refusal{
	{anyOf(`surrogate|end of hex escape|could not parse the json body|body: failed to parse json`), anything, history.LoneSurrogate, nil},
	{anyOf(`function_?declarations\W+\d+\W+parameters\b`), anything, history.SchemaRefused, keyword},

	{anyOf(`thought.?signature|reasoning.details`), anyOf(`missing|preserved|required|lacks?\b`), history.NoSignature, signatureField},
	{anyOf(`reasoning_(content|text)|content\[\]\.thinking`), missing, history.NoReasoning, nil},
	{anyOf(`reasoning`), anyOf(`without its required`), history.UnpairedReasoning, nil},
	{anyOf(`reasoning`), anyOf(`without its required`), history.RefusedReasoning, firstRefused},
	{anyOf(`input\W+\d+\W+content\b`), anyOf(`array too long`), history.ForeignReasoning, nil},
	{anyOf(`items are not persisted`), anyOf(`item with id \W?rs_`), history.RefusedReasoning, firstRefused},
	{anyOf(`item with id`), anyOf(`not found`), history.UnknownReference, namedItems},
	{anyOf(`item with id \W?rs_|items are not persisted`), anyOf(`not found`), history.RefusedReasoning, firstRefused},
	{
		anyOf(`thinking\W+(block|signature)|thought.?signature|encrypted.content|reasoning.?(content\W.*signature|details|opaque)|connector_text|signature.*thinking`),
		anyOf(`invalid\W+(\w+\W+)?(signature|data|encrypted|reasoning)|(is|are) invalid|not valid|corrupt|verif|decrypt|modified|different conversation|signature\W+field required|must contain|expired|mismatch|base64|decod`),
		history.RefusedReasoning, firstRefused,
	},
	{anyOf(`final block`), anyOf(`thinking`), history.RefusedReasoning, firstRefused},

	{namedOpenCall, anything, history.StoredCall, openCall},
	{itemID, badForm, history.ItemID, quotedID},
	{anyOf(`duplicate item`), anything, history.ItemID, nil},
	{callID, anyOf(`unique|duplicate|already (been )?used|more than once`), history.IDReused, nil},
	{anyOf(`duplicate ids|duplicate (function|tool).call|multiple .tool_result`), anything, history.IDReused, nil},
	{callID, badForm, history.IDFormat, statedIDForms},
	{anyOf(`(messages|input|contents)\W+\d+\S*\Wname\b`, `tool.?use\.name|function.?(call|response)\.name|function name was`), badForm, history.BadName, namePatterns},

	{
		anyOf(`\btext\W+(content|block|field|part|parameter)|\.text\b`, `(messages?|contents)\b.*\b(content|parts)\b`, `message at position`),
		anyOf(`non-?empty|non-?white.?space|(not be|is|are) (empty|blank)|empty (text|content)|only white.?space|must have a text parameter`),
		history.EmptyText, nil,
	},
	{anyOf(`content\b.{0,12}\btool.calls|oneof field 'data'|tool_?result.*cannot be empty`), anyOf(`must|cannot`), history.EmptyText, nil},
	{anyOf(`first message|(start|begin)s? with|function call turn`), anyOf(`\buser\b`), history.NoOpening, nil},
	{anyOf(`server_tool_use|mcp_tool_use|\w_tool_result|srvtoolu_`), anything, history.ServerResult, nil},
	{anyOf(`missing namespace|input\W+\d+\W+namespace`), anything, history.LostNamespace, nil},
	{namedPath, anyOf(`unknown (parameter|field|key|propert)|unrecognized|extra (inputs|fields)|property \S+ is unsupported`), history.UnknownField, pathOf},
	{anyOf(`\Wuser\W.{0,40}(after|follow).{0,20}\Wtool\b|roles must alternate|blocks and tool result blocks`), anything, history.RoleOrder, nil},

	// A 400 is healed whatever it says. These are for servers that answer 500.
	{storedArguments, anything, history.Broken, nil},
	{anyOf(`function\.arguments|tool.call arguments`), anyOf(`must be (a )?(valid json|json|object)`), history.Broken, nil},
	{anyOf(`tool.?(call|use|result|output|role|message)|role \W?tool`), anyOf(`no previous|preceding|must be followed|no tool (output|call) found|were found without`), history.Broken, nil},
}

// defects are what a history may show whatever the refusal says, the likeliest first.
// A cure that finds nothing to change costs no request.
var defects = []core.Cure{
	{Kind: history.Broken},
	{Kind: history.EmptyText, Where: history.Unprompted},
	{Kind: history.LoneSurrogate},
	{Kind: history.ServerResult},
	{Kind: history.NoOpening, Where: history.Unprompted},
	{Kind: history.LostNamespace},
	{Kind: history.UnpairedReasoning, Where: history.Unprompted},
	{Kind: history.IDReused},
	{Kind: history.ItemID},
	{Kind: history.BadName},
	{Kind: history.IDFormat, Where: "[a-zA-Z0-9_-]{1,64}"},
}

// lastResorts also change what is healthy elsewhere, so they wait until the history shows no defect.
var lastResorts = []refusal{
	{callID, badForm, history.IDFormat, func(string) []string { return []string{"", strictestID} }},
	{anyOf(`\b(content|text|parts?)\b`), anyOf(`\b(empty|blank)\b|too short`), history.EmptyText, nil},
	{namedPath, anything, history.RefusedPart, pathOf},
}

// mayBlameHistory reports whether the error can be about the conversation. Responses answers 404 for an item that it has not stored.
func (c *complaint) mayBlameHistory() bool {
	fits := c.blamesRequest() || c.status == 0 || c.status == http.StatusInternalServerError || c.status == http.StatusNotFound
	return fits && !c.says(otherSubject)
}

// matching returns the cures of those refusals that fit the error's words.
func (c *complaint) matching(list []refusal) (cures []core.Cure) {
	for _, r := range list {
		if c.says(r.field) && c.says(r.complaint) {
			for _, where := range r.places(c.words) {
				cures = append(cures, core.Cure{Kind: core.FaultKind(r.remedy), Where: where})
			}
		}
	}
	return cures
}

// cures returns what may get the request accepted, the likeliest first, and whether the error's words name any of it.
func (c *complaint) cures() (cures []core.Cure, named bool) {
	if !c.mayBlameHistory() {
		return nil, false
	}
	first := c.matching(refusals)
	if first == nil && !c.blamesRequest() {
		return nil, false
	}
	// Reasoning is left out, and never quoted.
	mayQuote := !slices.ContainsFunc(first, func(cure core.Cure) bool { return cure.Kind == history.RefusedReasoning })
	for _, cure := range slices.Concat(first, defects, c.matching(lastResorts)) {
		if !slices.Contains(cures, cure) && (mayQuote || cure.Kind != history.RefusedPart) {
			cures = append(cures, cure)
		}
	}
	return cures, first != nil
}

func (r refusal) places(words string) []string {
	if r.where == nil {
		return []string{""}
	}
	return r.where(words)
}

var (
	namedKeyword  = anyOf(`unknown name \\?["']([$\w-]{1,64})\\?["']`)
	namedMessage  = anyOf(`messages[.\[](\d{1,6})`)
	namedItem     = anyOf(`item (?:with id )?'?([a-z]+_[\w-]{1,200})`)
	namedID       = anyOf(`\.id': '([^']{1,200})'`)
	namedPattern  = anyOf(`pattern:? ['"]?(\^?\[[^\s'"]{1,100}?[+*}]\$?)(?:['"\s.;,]|$)`)
	namedMost     = anyOf(`(?:maximum length(?: of)?|at most|less than or equal to|longer than) (\d{1,3})\b`)
	namedOpenCall = anyOf(`no tool output found for ([a-z_ ]{1,30}?)[ _]call \W?([\w-]{1,200})`)
	namedPath     = anyOf(`\b(?:messages|input|contents)[.\[](\d{1,6}(?:\]?[.\[]\w{1,64}){0,12})`)
	namedLength   = anyOf(`\ba length of (9)\b`)
)

// found returns what a pattern's group finds in words, in a list that is empty if it finds nothing.
func found(pattern *regexp.Regexp, words string) []string {
	if match := pattern.FindStringSubmatch(words); match != nil {
		return []string{match[1]}
	}
	return nil
}

func keyword(words string) []string { return append(found(namedKeyword, words), "") }

func namedItems(words string) []string { return found(namedItem, words) }

// pathOf returns the place in the conversation that words point at, as steps with dots between them.
func pathOf(words string) []string {
	return []string{strings.NewReplacer("]", "", "[", ".").Replace(found(namedPath, words)[0])}
}

func quotedID(words string) []string { return append(found(namedID, words), "") }

func firstRefused(words string) []string {
	return slices.Concat(found(namedMessage, words), found(namedItem, words), []string{""})
}

func openCall(words string) []string {
	match := namedOpenCall.FindStringSubmatch(words)
	kind := strings.ReplaceAll(strings.ToLower(match[1]), " ", "_")
	if kind == "tool" {
		kind = "function"
	}
	return []string{kind + "_call " + match[2]}
}

func signatureField(words string) []string {
	if strings.Contains(words, "OpenRouter") || strings.Contains(words, "reasoning_details") {
		return []string{"reasoning_details"}
	}
	return []string{""}
}

// statedForms returns the patterns that words demand, outright or as a greatest length.
func statedForms(words string) []string {
	forms := found(namedPattern, words)
	for _, most := range found(namedMost, words) {
		forms = append(forms, ".{1,"+most+"}")
	}
	return forms
}

func namePatterns(words string) []string { return append(statedForms(words), "") }

// strictestID is the one form that every provider takes.
const strictestID = "[a-zA-Z0-9]{9}"

func statedIDForms(words string) []string {
	if namedLength.MatchString(words) {
		return []string{strictestID}
	}
	return statedForms(words)
}
