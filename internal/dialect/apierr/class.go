package apierr

import (
	"net/http"
	"slices"
	"time"

	"github.com/wholecall/wholecall/internal/core"
)

// Patterns for names, which are written without separators.
var (
	// finalName outweighs any status and any other name.
	finalName = anyOf(
		`insufficientquota|billing|credit|balance([^r]|$)|payment|budget|spend|insufficient(funds|user)|usage(limit|not)|subscription`,
		`policy|safety|moderat|contentfilter|guardrail|refusal|prohibited|invalidprompt|residency`,
		`context(length|size|window)|toolarge|maxtokens|tokenlimitexceeded|image`,
	)
	// quotaName is about money, unless the quota is one that soon fills again.
	quotaName     = anyOf(`quota`)
	transientName = anyOf(
		`overload|unavailable|unreachable|timeout|timedout|ratelimit|toomanyrequests|throttl|slowdown|busy|capacity|temporar|notready`,
		`server(error|exception)|internal(server|service|error|failure|exception)|^(server|internal|apierror)$`,
		`connection(error|failed|reset|closed|lost)|networkerror|badgateway|upstreamerror|stream(read)?error`,
		`resource.*exhausted|^(deadlineexceeded|aborted)$`, // gRPC's statuses
	)
	// requestName blames the request, even beside a word such as "timeout".
	requestName = anyOf(`^(invalid|unsupported|badrequest|validation|unprocessable)`)
	// emptyName adds nothing to a number: it restates the status, or is the class of an exception.
	emptyName = anyOf(`^(badrequest|invalidrequest|unprocessableentity)(error)?$|^(value|type|index|key|attribute|runtime|assertion|jsondecode)error$`)
)

// Patterns for messages.
var (
	// finalWords must not fit a rate limit, whose message may well speak of quotas and billing.
	finalWords = anyOf(
		`credit balance|insufficient (account )?(balance|funds|credits)|spend(ing)? limit|(out of|more|not enough) credits|payment required`,
		`content (management |filtering )?polic|usage polic`,
	)
	briefLimit = anyOf(`per.(minute|second)|\b[tr]pm\b`)
	// otherSubject is money, policy or size, in an error that is final anyway.
	otherSubject = anyOf(
		`\b(quota|billing|credits|usage limits?)\b`,
		`content.filter|moderation|\bflagged\b|safety (system|reasons|filter)|(inappropriate|sensitive|unsafe) content|敏感`,
		`context.(length|size|window|limit)|(context|prompt|input|request|payload|body) (is )?too (long|large)|too many (input )?tokens|token (count|limit)|maximum (model|prompt|input) length`,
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
	// exceptionWords are Python's for code that trips over a text, which inside a reply is the model's.
	exceptionWords = anyOf(`index out of range|substring not found|'NoneType' object|unterminated string|expecting (value|property name|'.' delimiter)`)
	// storedArguments is llama.cpp's complaint about a call in the history, which comes with status 500.
	storedArguments = anyOf(`failed to parse (tool call arguments|messages)`)
	badOutputName   = anyOf(`^tooluse(failed|error)$|^outputparsefailed$`)
)

// beyondCure reports whether the error is about money, policy or size, which no retry and no cure changes.
func (c *complaint) beyondCure() bool {
	return c.status == http.StatusPaymentRequired || c.named(finalName) || c.says(finalWords) && !c.named(badOutputName) ||
		c.named(quotaName) && !c.says(briefLimit) && (c.wait == 0 || c.wait > time.Minute)
}

// blamesModel reports whether the server says that it could not parse the model's call.
func (c *complaint) blamesModel() bool {
	if c.named(badOutputName) || c.says(badOutput) || c.failedMidway() && c.says(exceptionWords) {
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

// failedMidway reports whether a server that had accepted the request gives nothing but a number for
// why it stopped. That is its own failure, unless it is about credentials, money, policy or size.
func (c *complaint) failedMidway() bool {
	switch c.status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusRequestEntityTooLarge, http.StatusUnavailableForLegalReasons:
		return false
	}
	meaningful := func(name string) bool { return !emptyName.MatchString(name) && !isTransientName(name) }
	return c.accepted && (c.status != 0 || c.numbered) && !slices.ContainsFunc(c.names, meaningful) && !c.says(otherSubject)
}

// transient reports whether the same request may succeed later. A name is final unless it says
// otherwise, or is unknown and comes with a gateway's status or a wait.
func (c *complaint) transient() bool {
	fromGateway := c.status >= http.StatusBadGateway && c.status <= http.StatusGatewayTimeout && !c.says(otherSubject)
	switch {
	case c.status != 0 && !core.Transient(c.status):
		return false
	case len(c.names) == 0 && (c.status != 0 || !c.numbered):
		return true
	case (fromGateway || c.wait > 0 || c.says(briefLimit)) && !c.named(requestName):
		return true
	}
	return slices.ContainsFunc(c.names, isTransientName)
}

func isTransientName(name string) bool {
	return transientName.MatchString(name) && !requestName.MatchString(name)
}
