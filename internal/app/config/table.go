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
		{"upstream", "base URL of the provider; any later ones are tried if it fails", upstreamsValue(&s.Upstreams)},
	}, s.Policy.fields(), []field{
		{"max_memory", "memory that all open turns may use together; past it, a new turn gets HTTP 503", sizeValue(&s.Policy.Limits.Memory)},
		{"journal", "where turns are recorded: a file, a postgres:// URL, or off", atStart(journalValue(&s.Journal))},
		{"journal_retention", "how long a record is kept", atStart(durationValue(&s.JournalRetention))},
		{"journal_size", "size past which the oldest records are removed", atStart(sizeValue(&s.JournalSize))},
		{"capture", "which turns have their raw responses kept in the journal", atStart(choiceValue(&s.Capture, "faults", "all", "none"))},
		{"capture_prompts", "keep the requests of those turns too, prompts included", atStart(boolValue(&s.CapturePrompts))},
		{"token", "secret that clients must send; required if other machines can connect", tokenValue(&s.Token)},
		{"allow_host", "another name, besides localhost, by which clients on this machine may call the proxy", globsValue(&s.AllowHosts)},
		{"tls_cert", "PEM certificate chain; turns HTTPS on", pathValue(&s.TLSCert)},
		{"tls_key", "PEM private key of the certificate", pathValue(&s.TLSKey)},
		{"drain", "how long open turns may take to finish at shutdown", waitValue(&s.Drain)},
		{"log_level", "least severe level that is logged", choiceValue(&s.LogLevel, "debug", "info", "warn", "error")},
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
		{"attempts", "most times that the model is asked for one turn", countValue(&p.Attempts, 1)},
		{"hold", "what is kept from the client until the reply has been checked", choiceValue(&p.Hold, wholecall.HoldCalls, wholecall.HoldTurn, wholecall.HoldEnds, wholecall.HoldNone)},
		{"schema", "what to do with a complete call that does not fit its tool's schema", choiceValue(&p.Schema, schemaModes...)},
		{"on_spent", "whether a turn whose attempts all failed ends in an error or in a line of text", choiceValue(&p.OnSpent, wholecall.SpentError, wholecall.SpentNote)},
		{"leaks", "what to do when the model writes a call into its text", choiceValue(&p.Leaks, wholecall.LeaksRetry, wholecall.LeaksPromote, wholecall.LeaksOff)},
		{"leak_formats", "another way in which a model writes calls into its text, as 'name=NAME like=FORMAT open=MARKER close=MARKER'", leakFormatsValue(&p.LeakFormats)},
		{"continue_signed", "retry a turn even after the client has been sent reasoning that the provider signed", oppositeValue(&p.NoContinueSigned)},
		{"resume", "have Anthropic continue a call that hit the token limit, without writing it again", boolValue(&p.Resume)},
		{"max_tokens_ceiling", "a call that hits the token limit is retried with twice the limit, but at most this; 0 never raises it", ceilingValue(&p.Policy)},
		{"keep_alive", "longest that a client's stream stays silent before it gets an empty event", durationValue(&p.KeepAlive)},
		{"eof_is_clean", "accept a stream that ends without a finish reason, for a server that never sends one", boolValue(&p.EOFIsClean)},
		{"unstreamed", "ask the upstream for replies with tools in one piece, if its streaming damages calls", boolValue(&p.Unstreamed)},
		{"repair", "close and deliver unfinished calls to these tools, so that half a value may pass for all of it; MODE is last-resort, first or off", repairValue(&p.Repair)},
		{"deny", "tools whose calls are never delivered", globsValue(&p.Deny)},
		{"tools", "rules for single tools", toolsValue(&p.Tools)},
		{"heal", "when the provider rejects a request, fix a copy of it and send that", oppositeValue(&p.KeepHistory)},
		{"heal_first", "fix a broken history before the provider has rejected it", boolValue(&p.HealFirst)},
		{"drop_errors", "leave out of the history any assistant message that is only text matching this", patternsValue(&p.DropErrors)},
		{"max_request", "largest request body", sizeValue(&limits.Request)},
		{"max_request_time", "longest wait for a request body", durationValue(&limits.RequestTime)},
		{"max_event", "largest event in a stream, and largest reply that is not streamed", sizeValue(&limits.Event)},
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
		{"eof_is_clean", "the policy setting of that name, for this upstream alone", optionalBoolValue(&u.EOFIsClean)},
		{"unstreamed", "the policy setting of that name, for this upstream alone", optionalBoolValue(&u.Unstreamed)},
	}
}

func toolFields(rule *wholecall.ToolRule) []field {
	return []field{
		{"match", "tools that the rule is for; required", textValue(&rule.Match, "GLOB")},
		{"repair", "when their unfinished calls are closed and delivered", choiceValue(&rule.Repair, repairModes...)},
		{"schema", "what to do when their calls do not fit the schema", choiceValue(&rule.Schema, schemaModes...)},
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
