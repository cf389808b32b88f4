package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/wholecall/wholecall"
)

// A field is one setting, bound to the place where its value is kept.
type field struct {
	key  string
	help string
	value
}

func (f field) flag() string     { return strings.ReplaceAll(f.key, "_", "-") }
func (f field) variable() string { return envPrefix + strings.ToUpper(f.key) }

const envPrefix = "WHOLECALL_"

// fields is the table of settings.
func (s *Settings) fields() []field {
	return slices.Concat([]field{
		{"config", "YAML file to read", pathValue(&s.File)},
		{"listen", "address to listen on; port 0 picks a free one", atStart(addressValue(&s.Listen))},
		{"upstream", "base URL of the provider; later ones are fallbacks", upstreamsValue(&s.Upstreams)},
	}, s.Policy.fields(), []field{
		{"max_memory", "most bytes kept by all open turns; past it, new turns get 503", sizeValue(&s.Policy.Limits.Memory)},
		{"journal", "where turns are recorded: a file, a postgres:// URL, or off", atStart(journalValue(&s.Journal))},
		{"journal_retention", "how long a record is kept", atStart(durationValue(&s.JournalRetention))},
		{"journal_size", "size past which the oldest records are removed", atStart(sizeValue(&s.JournalSize))},
		{"capture", "which turns are recorded with their bytes", atStart(choiceValue(&s.Capture, "faults", "all", "none"))},
		{"capture_prompts", "record the request body of captured turns too", atStart(boolValue(&s.CapturePrompts))},
		{"token", "secret that clients must present; required beyond loopback", tokenValue(&s.Token)},
		{"allow_host", "name to accept in Host and Origin on loopback, besides localhost", globsValue(&s.AllowHosts)},
		{"tls_cert", "PEM certificate chain; turns HTTPS on", pathValue(&s.TLSCert)},
		{"tls_key", "PEM private key of the certificate", pathValue(&s.TLSKey)},
		{"drain", "how long open turns may take to finish at shutdown", waitValue(&s.Drain)},
		{"log_level", "least level that is logged", choiceValue(&s.LogLevel, "debug", "info", "warn", "error")},
		{"log_format", "form of log lines", atStart(choiceValue(&s.LogFormat, "text", "json"))},
		{"log_file", "file to append the log to", atStart(pathValue(&s.LogFile))},
		// Last, since a route starts from all of the above.
		{"routes", "routes by path prefix and model; the first that matches is used", routesValue(s)},
	})
}

var (
	schemaModes = []wholecall.SchemaMode{wholecall.SchemaRetry, wholecall.SchemaEnforce, wholecall.SchemaFlag, wholecall.SchemaOff}
	repairModes = []wholecall.RepairMode{wholecall.RepairOff, wholecall.RepairLastResort, wholecall.RepairFirst}
)

func (p *Policy) fields() []field {
	limits := &p.Limits
	return []field{
		{"attempts", "most upstream requests in a turn", countValue(&p.Attempts, 1)},
		{"hold", "what is held until the turn has ended", choiceValue(&p.Hold, wholecall.HoldCalls, wholecall.HoldTurn, wholecall.HoldNone)},
		{"schema", "what to do with a whole call that breaks its schema", choiceValue(&p.Schema, schemaModes...)},
		{"on_spent", "how a turn ends when no attempt gave whole calls", choiceValue(&p.OnSpent, wholecall.SpentError, wholecall.SpentNote)},
		{"leaks", "what to do with a call spelled out as text", choiceValue(&p.Leaks, wholecall.LeaksRetry, wholecall.LeaksPromote, wholecall.LeaksOff)},
		{"leak_formats", "more ways in which calls are spelled out, each as 'name=NAME like=FORMAT open=MARKER close=MARKER'", leakFormatsValue(&p.LeakFormats)},
		{"continue_signed", "go on from signed reasoning that has been shown, in place of giving up", oppositeValue(&p.NoContinueSigned)},
		{"resume", "ask Anthropic for resumption tokens, and continue a capped call from them", boolValue(&p.Resume)},
		{"max_tokens_ceiling", "retry a capped call with its token limit doubled, up to this; 0 never raises it", countValue(&p.MaxTokensCeiling, 0)},
		{"keep_alive", "longest that an open stream goes without a write", durationValue(&p.KeepAlive)},
		{"eof_is_clean", "the upstream ends healthy streams without a finish", boolValue(&p.EOFIsClean)},
		{"repair", "close truncated calls to these tools, which changes their meaning; MODE is last-resort, first or off", repairValue(&p.Repair)},
		{"deny", "tools whose calls are never delivered", globsValue(&p.Deny)},
		{"tools", "rules for single tools", toolsValue(&p.Tools)},
		{"heal", "cure a request that the provider rejects, and send it again", oppositeValue(&p.KeepHistory)},
		{"heal_first", "heal broken history without waiting for a rejection", boolValue(&p.HealFirst)},
		{"drop_errors", "leave out stored assistant turns that hold only text matching this", patternsValue(&p.DropErrors)},
		{"max_request", "largest request body", sizeValue(&limits.Request)},
		{"max_request_time", "longest wait for a request body", durationValue(&limits.RequestTime)},
		{"max_event", "largest upstream event, or reply that is one document", sizeValue(&limits.Event)},
		{"max_held", "most bytes held back in one attempt", sizeValue(&limits.Held)},
		{"max_calls", "most calls in a turn", countValue(&limits.Calls, 1)},
		{"max_nesting", "deepest nesting in a call's arguments", countValue(&limits.Nesting, 1)},
		{"max_whitespace", "longest run of white space in arguments, outside strings", sizeValue(&limits.Whitespace)},
		{"max_silence", "longest wait for the upstream to send a byte, or the client to take one", durationValue(&limits.Silence)},
	}
}

func (r *Route) fields() []field {
	return append([]field{
		{"prefix", "leading path segments to match; they are removed before forwarding", prefixValue(&r.Prefix)},
		{"model", "models to match", textValue(&r.Model, "GLOB")},
		{"upstream", "the route's upstreams, in place of the top-level ones", upstreamsValue(&r.Upstreams)},
	}, r.Policy.fields()...)
}

func (u *Upstream) fields() []field {
	return []field{
		{"url", "base URL; required", urlValue(&u.URL)},
		{"name", "its name in logs and reports; the default is its host", textValue(&u.Name, "TEXT")},
		{"key_env", "variable that holds its API key, which replaces the client's", keyValue(u)},
		{"model", "model to ask for, in place of the client's", textValue(&u.Model, "TEXT")},
		{"headers", "headers added to every request", headersValue(&u.Headers)},
		{"ca_file", "PEM certificates to trust besides the system's", caValue(u)},
		{"eof_is_clean", "it ends healthy streams without a finish", optionalBoolValue(&u.EOFIsClean)},
	}
}

func toolFields(rule *wholecall.ToolRule) []field {
	return []field{
		{"match", "tools that the rule is for; required", textValue(&rule.Match, "GLOB")},
		{"repair", "when their truncated calls are closed", choiceValue(&rule.Repair, repairModes...)},
		{"schema", "what to do when their calls break the schema", choiceValue(&rule.Schema, schemaModes...)},
		{"deny", "never deliver their calls", boolValue(&rule.Deny)},
	}
}

func leakFormatFields(format *wholecall.LeakFormat) []field {
	return []field{
		{"name", "its name in reports; required", textValue(&format.Name, "TEXT")},
		{"like", "the known format whose spelling stands between the markers; the default is hermes", textValue(&format.Like, "TEXT")},
		{"open", "the marker before a call; required", textValue(&format.Open, "TEXT")},
		{"close", "the marker after it", textValue(&format.Close, "TEXT")},
	}
}

// atStart marks a setting that a reload cannot change.
func atStart(v value) value {
	v.restart = true
	return v
}

// NeedRestart names the settings in which next differs from s and that a running proxy cannot take up.
func (s *Settings) NeedRestart(next *Settings) (keys []string) {
	after := next.fields()
	for i, f := range s.fields() {
		if f.restart && !reflect.DeepEqual(f.exact(), after[i].exact()) {
			keys = append(keys, f.key)
		}
	}
	if (s.TLSCert == "") != (next.TLSCert == "") {
		keys = append(keys, "tls_cert")
	}
	return keys
}
