package core

// Oddities around whole calls, which may be a server's habit: see Ending.Doubts.
const (
	IndexGap     FaultKind = "index-gap"
	StartedOver  FaultKind = "started-over"
	CallReopened FaultKind = "call-reopened"
	CallMerged   FaultKind = "call-merged"
	OutputLost   FaultKind = "output-lost"
)

// Mistakes of a server's parser that have one right reading.
const (
	CallFromExample    FaultKind = "call-from-example"
	CallEchoed         FaultKind = "call-echoed"
	FreeFormAsFunction FaultKind = "free-form-as-function"
)
