package wholecall

import (
	"errors"
	"fmt"

	"github.com/wholecall/wholecall/internal/engine/leak"
	"github.com/wholecall/wholecall/policy"
)

// Policy says how turns are guarded. Package [policy] explains each of its fields.
type Policy = policy.Policy

type (
	// ToolRule adjusts the Policy for some tools.
	ToolRule = policy.ToolRule
	// Limits bound what one turn may use.
	Limits = policy.Limits
	// LeakFormat describes how a model spells out a call as text.
	LeakFormat = policy.LeakFormat
	// PendingCall is a whole call that waits for approval.
	PendingCall = policy.PendingCall
	// Hold says what is kept from the client until the turn has ended.
	Hold = policy.Hold
	// SchemaMode says what happens to a whole call that does not fit the tools.
	SchemaMode = policy.SchemaMode
	// OnSpent says how a turn ends when no attempt gave whole calls.
	OnSpent = policy.OnSpent
	// LeakMode says what happens to a call that the model spelled out as text.
	LeakMode = policy.LeakMode
	// RepairMode says when a truncated call is closed.
	RepairMode = policy.RepairMode
)

// The values of the modes.
const (
	HoldCalls = policy.HoldCalls
	HoldTurn  = policy.HoldTurn
	HoldEnds  = policy.HoldEnds
	HoldNone  = policy.HoldNone

	SchemaRetry   = policy.SchemaRetry
	SchemaEnforce = policy.SchemaEnforce
	SchemaFlag    = policy.SchemaFlag
	SchemaOff     = policy.SchemaOff

	SpentError = policy.SpentError
	SpentNote  = policy.SpentNote

	LeaksRetry   = policy.LeaksRetry
	LeaksPromote = policy.LeaksPromote
	LeaksOff     = policy.LeaksOff

	RepairOff        = policy.RepairOff
	RepairLastResort = policy.RepairLastResort
	RepairFirst      = policy.RepairFirst
)

// DefaultLimits returns the limits that apply where a Policy gives none.
func DefaultLimits() Limits { return policy.DefaultLimits() }

// checked returns a valid Policy with its defaults filled in.
func checked(p Policy) (*Policy, error) {
	if err := errors.Join(p.Validate(), leak.Validate(p.LeakFormats)); err != nil {
		return nil, fmt.Errorf("wholecall: invalid policy: %w", err)
	}
	return new(p.WithDefaults()), nil
}
