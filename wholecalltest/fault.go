package wholecalltest

import (
	"slices"

	"github.com/wholecall/wholecall/internal/testkit/fault"
)

// A Fault names one way for a reply to go wrong. It damages the turn's last call.
// A fault that does not fit a turn, such as cut arguments where there is no call, is skipped.
type Fault string

// Healthy is the absence of a fault.
const Healthy Fault = ""

// The response does not arrive, or not all of it.
const (
	CutStream        Fault = "cut-stream"
	CleanEOF         Fault = "clean-eof"
	CutBetweenCalls  Fault = "cut-between-calls"
	CutBeforeArgs    Fault = "cut-before-args"
	CutInText        Fault = "cut-in-text"
	CutInReasoning   Fault = "cut-in-reasoning"
	CutAnywhere      Fault = "cut-anywhere"
	ConnectFailed    Fault = "connect-failed"
	Stall            Fault = "stall"
	UnreadableEvent  Fault = "unreadable-event"
	InBandError      Fault = "in-band-error"
	PermanentError   Fault = "permanent-error"
	ParserException  Fault = "parser-exception"
	HTTPError        Fault = "http-error"
	RateLimited      Fault = "rate-limited"
	ServerParseError Fault = "server-parse-error"
)

// The turn ends badly.
const (
	Capped              Fault = "capped"
	CappedDisguised     Fault = "capped-disguised"
	CappedValid         Fault = "capped-valid"
	Filtered            Fault = "filtered"
	AbnormalFinish      Fault = "abnormal-finish"
	MalformedCallSignal Fault = "malformed-call-signal"
	FinishWithoutCalls  Fault = "finish-without-calls"
)

// The arguments are damaged.
const (
	Truncated           Fault = "truncated"
	LoneBrace           Fault = "lone-brace"
	BraceDropped        Fault = "brace-dropped"
	ArgsEmpty           Fault = "args-empty"
	Restart             Fault = "restart"
	RestartLosingKey    Fault = "restart-losing-key"
	ConcatenatedObjects Fault = "concatenated-objects"
	Malformed           Fault = "malformed"
	InvalidEscape       Fault = "invalid-escape"
	Runaway             Fault = "runaway"
	SnapshotDeltas      Fault = "snapshot-deltas"
	FullReplay          Fault = "full-replay"
	EmptyObjectPrefix   Fault = "empty-object-prefix"
	ArgsDoubleEncoded   Fault = "args-double-encoded"
	CodeFence           Fault = "code-fence"
	ControlChars        Fault = "control-chars"
	TrailingComma       Fault = "trailing-comma"
	SurrogateSplit      Fault = "surrogate-split"
	StringifiedNested   Fault = "stringified-nested"
)

// The call is whole, but its framing is wrong.
const (
	IndexReused       Fault = "index-reused"
	IndexMissing      Fault = "index-missing"
	IndexOffset       Fault = "index-offset"
	InterleavedCalls  Fault = "interleaved-calls"
	IDUnstable        Fault = "id-unstable"
	BlankIdentity     Fault = "blank-identity"
	NameRepeated      Fault = "name-repeated"
	NameSplit         Fault = "name-split"
	NameLate          Fault = "name-late"
	ArgsObject        Fault = "args-object"
	ArgsInStart       Fault = "args-in-start"
	DoneOnly          Fault = "done-only"
	FinishMultiple    Fault = "finish-multiple"
	TerminatorMissing Fault = "terminator-missing"
	FinishMissing     Fault = "finish-missing"
	FinishMismatch    Fault = "finish-mismatch"
	IDMissing         Fault = "id-missing"
	IDDuplicate       Fault = "id-duplicate"
	CallRepeated      Fault = "call-repeated"
	MarkupInName      Fault = "markup-in-name"
	NameMissing       Fault = "name-missing"
	ViewsDisagree     Fault = "views-disagree"
)

// The model slips.
const (
	SchemaViolation Fault = "schema"
	UnknownTool     Fault = "unknown-tool"
	TextLeak        Fault = "text-leak"
)

// A call is spelled out as text, in one model's markup or another's.
const (
	LeakGLM             Fault = "leak-glm"
	LeakInvoke          Fault = "leak-invoke"
	LeakMiniMax         Fault = "leak-minimax"
	LeakGemma           Fault = "leak-gemma"
	LeakLFM             Fault = "leak-lfm"
	LeakSeed            Fault = "leak-seed"
	LeakLongCat         Fault = "leak-longcat"
	LeakDeepSeekV3      Fault = "leak-deepseek-v3"
	LeakToFunctions     Fault = "leak-to-functions"
	LeakOnlyAFence      Fault = "leak-only-a-fence"
	LeakArglessSibling  Fault = "leak-argless-sibling"
	LeakClosers         Fault = "leak-closers"
	LeakInReasoning     Fault = "leak-in-reasoning"
	LeakBesideEmptyCall Fault = "leak-beside-empty-call"
)

// The reply parses, but the model did not mean it, or was told not to.
const (
	ChoiceNoneCall     Fault = "choice-none-call"
	ChoiceNoneLeak     Fault = "choice-none-leak"
	ParameterSwallowed Fault = "parameter-swallowed"
	TokenEndsValue     Fault = "token-ends-value"
)

// A server has a habit with one reading.
const (
	TokenAfterArguments Fault = "token-after-arguments"
	ScalarAsString      Fault = "scalar-as-string"
	ArgumentsWrapped    Fault = "arguments-wrapped"
	ReplayThrice        Fault = "replay-thrice"
	NameSpace           Fault = "name-space"
	NameCase            Fault = "name-case"
	NamespaceUndeclared Fault = "namespace-undeclared"
	NamespaceFlattened  Fault = "namespace-flattened"
)

// The turn as a whole is wrong.
const (
	CopiesDespiteSerial Fault = "copies-despite-serial"
	EmptyTurn           Fault = "empty-turn"
	NotTheAPI           Fault = "not-the-api"
	StreamForUnary      Fault = "stream-for-unary"
	RoleEmpty           Fault = "role-empty"
)

// A careless reader gets a wrong call that looks right.
const (
	FreeFormCut        Fault = "free-form-cut"
	FreeFormReplayed   Fault = "free-form-replayed"
	FreeFormDoubled    Fault = "free-form-doubled"
	StreamRestarted    Fault = "stream-restarted"
	ArglessCallMerged  Fault = "argless-call-merged"
	UnknownCallItem    Fault = "unknown-call-item"
	EarlyFinishDropped Fault = "early-finish-dropped"
)

// The provider refuses, with HTTP 400, each request that has a certain flaw.
const (
	HistoryLoneSurrogate Fault = "history-lone-surrogate"
	HistoryIDFormat      Fault = "history-id-format"
	HistoryItemID        Fault = "history-item-id"
	HistoryIDReused      Fault = "history-id-reused"
	HistoryBadName       Fault = "history-bad-name"
	HistoryNoReasoning   Fault = "history-no-reasoning"
	HistoryNoSignature   Fault = "history-no-signature"
	HistoryRoleOrder     Fault = "history-role-order"
	SchemaRefused        Fault = "schema-refused"
)

// The server's parser changes a call and leaves it valid, which no proxy can be sure to see.
const (
	NewlineLost      Fault = "newline-lost"
	IndentationLost  Fault = "indentation-lost"
	EntityDecoded    Fault = "entity-decoded"
	TypeChanged      Fault = "type-changed"
	CallDropped      Fault = "call-dropped"
	ParameterDropped Fault = "parameter-dropped"
)

// Faults lists every fault that shows in a reply, which leaves out the group that starts with [NewlineLost].
func Faults() []Fault {
	all := make([]Fault, len(fault.All))
	for i, f := range fault.All {
		all[i] = Fault(f.Name)
	}
	return all
}

// Explain says in one line what the fault does. It is empty for an unknown name.
func (f Fault) Explain() string {
	if known := fault.Named(string(f)); known != nil {
		return known.Summary()
	}
	return ""
}

// Dialects lists the dialects whose replies, streamed or not, can have the fault.
func (f Fault) Dialects(stream bool) []string {
	if known := fault.Named(string(f)); known != nil {
		return slices.Clone(known.Dialects(stream))
	}
	return nil
}
