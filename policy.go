package wholecall

import (
	"errors"
	"fmt"

	"github.com/wholecall/wholecall/internal/engine/leak"
	"github.com/wholecall/wholecall/policy"
)

// Policy says how turns are guarded. Package [policy] explains each of its fields.
type Policy = policy.Policy

// The parts of a Policy.
type (
	ToolRule    = policy.ToolRule
	Limits      = policy.Limits
	LeakFormat  = policy.LeakFormat
	PendingCall = policy.PendingCall
	Hold        = policy.Hold
	SchemaMode  = policy.SchemaMode
	OnSpent     = policy.OnSpent
	LeakMode    = policy.LeakMode
	RepairMode  = policy.RepairMode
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
