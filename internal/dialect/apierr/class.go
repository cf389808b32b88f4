package apierr

import (
	"net/http"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
)

// Patterns for names, which are written without separators.
var (
	// finalName outweighs any status and any other name.
	finalName = anyOf(
		`quota|billing|credit|balance([^r]|$)|payment|budget|spend|insufficient(funds|user)|usage(limit|not)|subscription`,
		`policy|safety|moderat|contentfilter|guardrail|refusal|prohibited|invalidprompt|residency`,
		`context(length|size|window)|toolarge|maxtokens|tokenlimitexceeded|image`,
	)
	transientName = anyOf(
		`overload|unavailable|timeout|timedout|ratelimit|toomanyrequests|throttl|slowdown|busy|capacity|temporar|notready`,
		`server(error|exception)|internal(server|service|error|failure|exception)|^(server|internal|apierror)$`,
		`connection(error|failed|reset|closed|lost)|networkerror|badgateway|upstreamerror|stream(read)?error`,
		`^(resourceexhausted|deadlineexceeded|aborted)$`, // Google's statuses
	)
	// requestName blames the request, even beside a word such as "timeout".
	requestName = anyOf(`^(invalid|unsupported|badrequest|validation|unprocessable)`)
)

// Patterns for messages.
var (
	// finalWords must not fit a rate limit, whose message may well speak of quotas and billing.
	finalWords = anyOf(
		`credit balance|insufficient (account )?(balance|funds|credits)|spend(ing)? limit`,
		`content (management |filtering )?polic|usage polic`,
	)
	// otherSubject is money, policy or size, in an error that is final anyway.
	otherSubject = anyOf(
		`\b(quota|billing|credits|usage limits?)\b`,
		`content.filter|moderation|\bflagged\b|safety (system|reasons|filter)|inappropriate content`,
		`context (length|size|window|limit)|(prompt|input|request|payload|body) (is )?too (long|large)|too many (input )?tokens|token (count|limit)`,
	)

	// badOutput is a server's parser failing on what the model wrote, under any status.
	badOutput = anyOf(
		`error parsing tool call|failed to parse input at pos|invalid diff:`,
		`model (produced|generated|returned|emitted) (an? )?(output|invalid|malformed)`,
		`unexpected tokens? (\d+ while expecting|remaining in message header)`,
		`validation errors? for list\[(?s:.*)invalid json`,
	)
	// parserWords are the same, unless the request is blamed: a parser fails alike on a stored call.
	parserWords = anyOf(
		`(xml|json) syntax error|(failed|unable) to (parse|unmarshal) (\w+ )?(json|xml|(tool|function).call)`,
		`\b(incomplete|invalid|malformed|unterminated|unclosed) (\w+ ){0,2}(tool|function).call`,
		`(tool|function).call pars(ing|er) (failed|error)|(empty|missing) (function|tool) name|mismatched arg_|(?m:^)tool '.*' not found`,
		`(?m:^)(unexpected end of json input|invalid character '.+' (looking for|after|in) |json: cannot unmarshal)`,
	)
	// storedArguments is llama.cpp's complaint about a call in the history, which comes with status 500.
	storedArguments = anyOf(`failed to parse (tool call arguments|messages)`)
	badOutputName   = anyOf(`^tooluse(failed|error)$|^outputparsefailed$`)
)

// beyondCure reports whether the error is about money, policy or size, which no retry and no cure changes.
func (c *complaint) beyondCure() bool {
	return c.status == http.StatusPaymentRequired || c.named(finalName) || c.says(finalWords) && !c.named(badOutputName)
}

// blamesModel reports whether the server says that it could not parse the model's call.
func (c *complaint) blamesModel() bool {
	if c.named(badOutputName) || c.says(badOutput) {
		return true
	}
	return c.says(parserWords) && !c.says(storedArguments) && !c.blamesRequest() && (c.status == 0 || c.status >= 500)
}

// blamesRequest reports whether the error is a 400 or 422, or its like inside a stream.
func (c *complaint) blamesRequest() bool {
	if c.status == 0 {
		return c.named(requestName) && !c.transient()
	}
	return c.status == http.StatusBadRequest || c.status == http.StatusUnprocessableEntity
}

// transient reports whether the same request may succeed later. A name is final unless it says otherwise.
func (c *complaint) transient() bool {
	switch {
	case c.status != 0 && !core.Transient(c.status):
		return false
	case len(c.names) == 0:
		return c.status != 0 || !c.numbered
	}
	return slices.ContainsFunc(c.names, func(name string) bool {
		return transientName.MatchString(name) && !requestName.MatchString(name)
	})
}
