package leak

// A state is a place in an envelope. Most are left by the token of an edge,
// after any white space. Those from inName on read free text.
type state uint8

const (
	atStart state = iota
	between       // after an envelope
	inside        // after an opening marker

	afterXMLName
	xmlBody
	afterXMLKey
	afterXMLValue

	afterKimiName
	afterHarmonyName
	afterMistralName
	afterDeepSeekName
	beforeArgs
	afterFence

	afterGemmaName
	afterBareName
	beforePythonCall
	afterPythonName
	afterPythonCall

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
	inLabel // of a code fence
	inArgs
	inLooseArgs
	inKey
	inValue
)

// An edge leads from one state to the next by a token. An empty token always fits.
type edge struct {
	token string
	to    state
	then  state // where free text that is read next leads
	act   action

	needs  place // where the token must stand
	ifOwed bool  // the token counts only where it closes something

	opens   string // a closing marker that the envelope needs from here on
	closes  string
	wrapper string // the closing marker of the format's pair, for the first edge inside it

	format    string
	inside    []edge       // the edges of the state inside
	xml       *xmlSpelling // of the call that begins
	plain     bool         // the token is ordinary JSON or Markdown, and does not vouch for a call
	needsArgs bool         // a name alone is no call
}

// A place is a set of facts about the text before a token.
type place uint8

const (
	messageStart  place = 1 << iota // nothing but white space and reasoning
	sentenceStart                   // or the start of a line
	afterTo                         // the word "to"
	noEnvelope                      // no envelope for an undeclared tool
)

type action uint8

const (
	beginCall action = iota + 1
	beginObject
	beginEcho
	endObject
	beginArgs // the token is their first byte
	endCall
	markTyped
	markDoubtful
	beginClosers   // the token closes a call whose start was lost
	beginReasoning // which the edge's opens ends
)
