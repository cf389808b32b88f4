package strict

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

// mayChange lists the fields in which a resuming request may differ from the paused one.
var mayChange = []string{"messages", "resumption", "max_tokens", "stream", "server_timeout_minutes", "service_tier", "cache_control"}

// CheckResumed returns the reason why req cannot resume the turn that paused asked for, or nil.
// complete holds the blocks that the turn has finished.
func CheckResumed(req, paused *provider.Request, complete []provider.Item) error {
	changed := func(what string) error {
		return ResumptionError("resumption_request_changed", what+": This differs from the paused request.")
	}
	if req.Flaw != "" {
		return refusal("%s", req.Flaw)
	}
	now, then := fields(req), fields(paused)
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(then)), slices.Sorted(maps.Keys(now))) {
		if now[key] != then[key] {
			return changed(key)
		}
	}
	if !slices.Equal(req.Betas(), paused.Betas()) {
		return changed("anthropic-beta")
	}
	var got, want prefix
	got.extend(req.History...)
	want.extend(slices.Concat(paused.History, complete)...)
	if got != want || len(req.History) != len(paused.History)+len(complete) {
		return changed("messages")
	}
	return nil
}

// fields returns those that must stay as they are. In a tool's schema even the order of keys counts.
func fields(req *provider.Request) map[string]string {
	var raw map[string]json.RawMessage
	_ = json.Unmarshal(req.Body, &raw) // it has been parsed before
	kept := map[string]string{}
	for key, value := range raw {
		if !slices.Contains(mayChange, key) {
			kept[key] = canonical(string(value))
		}
	}
	kept["system"], kept["tools"] = canonical(string(req.Preamble[0])), ""
	for i, tool := range req.Tools {
		kept["tools"] += canonical(string(req.Preamble[i+1])) + strings.Join(strings.Fields(string(tool.Schema)), "")
	}
	return kept
}

// ResumptionError returns one of Anthropic's refusals to resume.
func ResumptionError(code, message string) error {
	return withDetail(code, refusal("%s", message))
}
