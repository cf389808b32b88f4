package history

import "github.com/wholecall/wholecall/internal/core"

// The kinds of Change that healing makes.
const (
	InvalidArgs      = "history-invalid-args"
	MissingResult    = "history-missing-result"
	MisplacedResult  = "history-misplaced-result"
	OrphanResult     = "history-orphan-result"
	BadID            = "history-bad-id"
	MissingName      = "history-missing-name"
	EmptyCalls       = "history-empty-calls"
	UnknownReference = "history-unknown-reference" // also a cure, whose Where is the id of an item that the provider has not stored
	ErrorBanner      = "history-error-banner"
)

// Broken is the kind of cure that heals. Its changes have the kinds above.
const Broken = "history-broken"

// The other kinds of cure, each of which is also the kind of its changes.
// A comment says what the cure's Where holds. That may be empty.
const (
	EmptyText         = "history-empty-text" // Unprompted, if the refusal does not speak of text
	LoneSurrogate     = "history-lone-surrogate"
	IDFormat          = "history-id-format" // a pattern that ids must match
	ItemID            = "history-item-id"   // an id that was refused
	IDReused          = "history-id-reused"
	BadName           = "history-bad-name" // a pattern that names must match
	NoReasoning       = "history-no-reasoning"
	NoSignature       = "history-no-signature" // the field in which a gateway wants it
	RoleOrder         = "history-role-order"
	NoOpening         = "history-no-opening" // Unprompted, if the refusal does not speak of the first message
	ServerResult      = "history-server-result"
	RefusedReasoning  = "history-refused-reasoning"  // the index of the first message concerned, or an item's id
	UnpairedReasoning = "history-unpaired-reasoning" // Unprompted, if the refusal does not speak of reasoning
	ForeignReasoning  = "history-foreign-reasoning"
	LostNamespace     = "history-lost-namespace"
	StoredCall        = "history-stored-call"   // the type of a call that is not in the request, a space and its id
	UnknownField      = "history-unknown-field" // a path into the conversation, such as 1.content.0.extra: see Aim
	RefusedPart       = "history-refused-part"  // the same
	SchemaRefused     = "schema-refused"        // the keyword that was refused
)

// Lasting reports whether a cure is still right on later turns of its conversation, and so may be remembered.
func Lasting(cure core.Cure) bool { return cure.Kind != StoredCall } // the server stores that answer

// CureKinds lists the kinds of cure that can be applied without a refusal.
var CureKinds = []string{
	Broken, EmptyText, LoneSurrogate, IDFormat, ItemID, IDReused, BadName,
	NoReasoning, NoSignature, RoleOrder, NoOpening, ServerResult,
	RefusedReasoning, UnpairedReasoning, ForeignReasoning, LostNamespace, SchemaRefused,
}
