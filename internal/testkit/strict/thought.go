package strict

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

// Gemini checks only that a signature is its own, and that the first call of each step has one.

// waivers are the documented stand-ins for a signature.
var waivers = []string{"skip_thought_signature_validator", "context_engineering_is_the_way_to_go"}

// waived also knows a waiver that an SDK has taken for bytes.
func waived(signature string) bool {
	return slices.ContainsFunc(waivers, func(waiver string) bool {
		return standardAlphabet.Replace(signature) == standardAlphabet.Replace(waiver) ||
			signature == base64.StdEncoding.EncodeToString([]byte(waiver))
	})
}

func checkThoughtSignatures(req *provider.Request) error {
	for _, it := range req.History {
		if _, ours := unseal(it.Signature); it.Signature != "" && !ours && !waived(it.Signature) {
			return refusal("Corrupted thought signature.")
		}
	}
	for _, call := range UnsignedSteps(req) {
		if strings.HasSuffix(call.ID, signedMark) {
			return MissingThoughtSignature(call)
		}
	}
	return nil
}

// UnsignedSteps lists the first call of each step since the user last spoke, if it has no signature.
func UnsignedSteps(req *provider.Request) (calls []provider.Item) {
	first := true
	for _, it := range req.History {
		switch it.Kind {
		case provider.User:
			first, calls = true, nil
		case provider.Result:
			first = true
		case provider.Reasoning: // Interactions has the signature in a step of its own
			first = first && (req.Dialect != provider.Interactions || it.Signature == "")
		case provider.Called:
			if first && it.Signature == "" {
				calls = append(calls, it)
			}
			first = false
		}
	}
	return calls
}

// MissingThoughtSignature returns Gemini's refusal of a call that has none.
func MissingThoughtSignature(call provider.Item) provider.Failure {
	return refusal("Function call is missing a thought_signature in functionCall parts. This is required for tools to work correctly. "+
		"Additional data, function call `default_api:%s` , position %d.", call.Name, call.Place.Message+1)
}
