package apierr

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// maxWait keeps an absurd wait from overflowing.
const maxWait = 365 * 24 * time.Hour

var (
	statedWait = anyOf(`\b(?:try|retry|retrying|wait|resets?)(?: again| your request)?(?: in| after| for)?:?(?: about)? ((?:\d+(?:\.\d+)? ?(?:milliseconds?|ms|seconds?|secs?|s|minutes?|mins?|m|hours?|h) ?)+)\b`)
	waitTerm   = regexp.MustCompile(`(?i)([\d.]+) ?(mil|ms|s|m|h)?`)
	waitUnits  = map[string]time.Duration{"mil": time.Millisecond, "ms": time.Millisecond, "": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour}
	waitKey    = anyOf(`^retry_?(after|delay)(_?s(ec(ond)?s?)?|_?(ms))?$`)
)

// parseWait reads a span such as "1m30s" or "6 seconds". A bare number counts seconds.
func parseWait(text string) time.Duration {
	total := 0.0
	for _, term := range waitTerm.FindAllStringSubmatch(text, -1) {
		n, _ := strconv.ParseFloat(term[1], 64)
		total += n * float64(waitUnits[strings.ToLower(term[2])])
	}
	return time.Duration(min(total, float64(maxWait)))
}

// addWaits reads the fields that state a wait, in v and in the objects and lists inside it.
func (c *complaint) addWaits(v rawjson.Value, depth int) {
	if depth == 0 {
		return
	}
	for key, value := range v.Members() {
		if match := waitKey.FindSubmatch(key); match != nil && !strings.ContainsAny(plain(value), "-:") { // neither negative nor a date
			c.wait = max(c.wait, parseWait(plain(value)+string(match[len(match)-1])))
		}
		c.addWaits(value, depth-1)
	}
	for _, value := range v.Elements() {
		c.addWaits(value, depth-1)
	}
}

// minCap is below any model's output limit. A smaller number counts something else.
const minCap = 16

var (
	capName     = anyOf(`max(imum)?[_ ]?(completion|output|new)?[_ ]?tokens|(output|completion) tokens|num_predict`)
	contextName = anyOf(`context.(length|size|window|limit)`)
	// numberInWord takes a whole word, so that the digits in a model's name are no number.
	numberInWord = anyOf(`([\w.-]*\d(?:[\w.-]|,\d{3}\b)*)( \(exclusive\))?`)
)

// maxCap returns the highest output limit that the error says the model takes, or 0. Such an error
// names the limit and then the maximum, with or without the greater number that was asked for.
func (c *complaint) maxCap() (most int) {
	name := capName.FindStringIndex(c.words)
	if name == nil || c.says(contextName) {
		return 0
	}
	// A number may stand just before the name, as in "at most 4096 output tokens".
	from := strings.LastIndexByte(strings.TrimRight(c.words[:name[0]], " "), ' ') + 1
	for _, match := range numberInWord.FindAllStringSubmatch(c.words[from:], -1) {
		n, err := strconv.Atoi(strings.ReplaceAll(strings.TrimRight(match[1], ".-"), ",", ""))
		if match[2] != "" {
			n--
		}
		if err == nil && n >= minCap && (most == 0 || n < most) {
			most = n
		}
	}
	return most
}
