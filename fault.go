package wholecall

// The kinds of Fault, as untyped constants to compare with Fault.Kind. Later
// releases add kinds, so a program should expect some that it does not know.

// The response did not arrive, or not all of it.
const (
	FaultConnectFailed       = "connect-failed"
	FaultHTTPError           = "http-error"
	FaultCutStream           = "cut-stream"
	FaultStall               = "stall"
	FaultInBandError         = "in-band-error"
	FaultUnreadableEvent     = "unreadable-event"
	FaultAbnormalFinish      = "abnormal-finish"
	FaultFinishWithoutCalls  = "finish-without-calls"
	FaultMalformedCallSignal = "malformed-call-signal"
	FaultSignedSplice        = "signed-splice"
	FaultNotTheAPI           = "not-the-api"
)

// The response arrived, but a call in it cannot be used.
const (
	FaultTruncated        = "truncated"
	FaultMalformed        = "malformed"
	FaultNameMissing      = "name-missing"
	FaultRunaway          = "runaway"
	FaultServerParseError = "server-parse-error"
	FaultCapped           = "capped"
	FaultFiltered         = "filtered"
)

// The model's own slips.
const (
	FaultSchema             = "schema"
	FaultUnknownTool        = "unknown-tool"
	FaultToolChoice         = "tool-choice"
	FaultDeniedTool         = "denied-tool"
	FaultTextLeak           = "text-leak"
	FaultNotApproved        = "not-approved"
	FaultEmptyTurn          = "empty-turn"
	FaultSchemaUnchecked    = "schema-unchecked"
	FaultParameterSwallowed = "parameter-swallowed"
	FaultTokenEndsValue     = "token-ends-value"
)

// Faults of framing, which have one right reading.
const (
	FaultIndexReused         = "index-reused"
	FaultIndexMissing        = "index-missing"
	FaultIndexOffset         = "index-offset"
	FaultIDMissing           = "id-missing"
	FaultIDUnstable          = "id-unstable"
	FaultIDDuplicate         = "id-duplicate"
	FaultCallRepeated        = "call-repeated"
	FaultNameRepeated        = "name-repeated"
	FaultNameSplit           = "name-split"
	FaultNameLate            = "name-late"
	FaultMarkupInName        = "markup-in-name"
	FaultArgsObject          = "args-object"
	FaultArgsInStart         = "args-in-start"
	FaultViewsDisagree       = "views-disagree"
	FaultStringifiedNested   = "stringified-nested"
	FaultFinishMismatch      = "finish-mismatch"
	FaultFinishMultiple      = "finish-multiple"
	FaultTerminatorMissing   = "terminator-missing"
	FaultScalarAsString      = "scalar-as-string"
	FaultArgumentsWrapped    = "arguments-wrapped"
	FaultNameSpace           = "name-space"
	FaultNameCase            = "name-case"
	FaultNamespaceUndeclared = "namespace-undeclared"
	FaultNamespaceFlattened  = "namespace-flattened"
	FaultCopiesDespiteSerial = "copies-despite-serial"
	FaultStreamForUnary      = "stream-for-unary"
	FaultCallVoided          = "call-voided"
	FaultEventUnnamed        = "event-unnamed"
	FaultCallFromExample     = "call-from-example"
	FaultCallEchoed          = "call-echoed"
	FaultFreeFormAsFunction  = "free-form-as-function"
	FaultRoleEmpty           = "role-empty"
)

// Oddities around whole calls, after which the turn is asked once more.
const (
	FaultIndexGap     = "index-gap"
	FaultStartedOver  = "started-over"
	FaultCallMerged   = "call-merged"
	FaultCallReopened = "call-reopened"
	FaultOutputLost   = "output-lost"
)

// The guard's own reasons for ending a turn.
const (
	FaultLimit      = "limit"
	FaultInternal   = "internal"
	FaultBadRequest = "bad-request"
	FaultShutdown   = "shutdown"
)

// Faults in a call's arguments that are mended without loss.
const (
	FaultArgsEmpty           = "args-empty"
	FaultSnapshotDeltas      = "snapshot-deltas"
	FaultFullReplay          = "full-replay"
	FaultReplayThrice        = "replay-thrice"
	FaultTokenAfterArguments = "token-after-arguments"
	FaultEmptyObjectPrefix   = "empty-object-prefix"
	FaultRestart             = "restart"
	FaultArgsDoubleEncoded   = "args-double-encoded"
	FaultCodeFence           = "code-fence"
	FaultControlChars        = "control-chars"
	FaultTrailingComma       = "trailing-comma"
	FaultUnquotedKey         = "unquoted-key"
	FaultSingleQuotes        = "single-quotes"
	FaultPythonLiteral       = "python-literal"
)

// The edits of a repair, which changes meaning.
const (
	FaultHalfEscape      = "half-escape"
	FaultHalfCharacter   = "half-character"
	FaultHalfNumber      = "half-number"
	FaultDanglingKey     = "dangling-key"
	FaultDanglingComma   = "dangling-comma"
	FaultDanglingLiteral = "dangling-literal"
	FaultCloseString     = "close-string"
	FaultCloseArray      = "close-array"
	FaultCloseObject     = "close-object"
)

// Faults in a request, which are healed or cured.
const (
	FaultHistoryInvalidArgs       = "history-invalid-args"
	FaultHistoryMissingResult     = "history-missing-result"
	FaultHistoryMisplacedResult   = "history-misplaced-result"
	FaultHistoryOrphanResult      = "history-orphan-result"
	FaultHistoryBadID             = "history-bad-id"
	FaultHistoryMissingName       = "history-missing-name"
	FaultHistoryEmptyCalls        = "history-empty-calls"
	FaultHistoryUnknownReference  = "history-unknown-reference"
	FaultHistoryErrorBanner       = "history-error-banner"
	FaultHistoryEmptyText         = "history-empty-text"
	FaultHistoryLoneSurrogate     = "history-lone-surrogate"
	FaultHistoryIDFormat          = "history-id-format"
	FaultHistoryItemID            = "history-item-id"
	FaultHistoryIDReused          = "history-id-reused"
	FaultHistoryBadName           = "history-bad-name"
	FaultHistoryNoReasoning       = "history-no-reasoning"
	FaultHistoryNoSignature       = "history-no-signature"
	FaultHistoryRoleOrder         = "history-role-order"
	FaultHistoryRefusedReasoning  = "history-refused-reasoning"
	FaultHistoryUnpairedReasoning = "history-unpaired-reasoning"
	FaultHistoryStoredCall        = "history-stored-call"
	FaultHistoryNoOpening         = "history-no-opening"
	FaultHistoryServerResult      = "history-server-result"
	FaultHistoryForeignReasoning  = "history-foreign-reasoning"
	FaultHistoryLostNamespace     = "history-lost-namespace"
	FaultHistoryUnknownField      = "history-unknown-field"
	FaultHistoryRefusedPart       = "history-refused-part"
	FaultSchemaRefused            = "schema-refused"
)
