// Package apierr reads providers' errors. Gateways pass one provider's
// errors through another's API, so all dialects share one reading.
package apierr

import (
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/text/termtext"
)

// Read classifies an error that came inside a 2xx reply. doc is the error itself
// or an object with an "error" key. The Class is Rejected exactly if the error is final.
func Read(doc rawjson.Value) core.Ending { return read(doc, complaint{accepted: true}) }

// ReadHTTP is Read for the body of an HTTP error, which need not be JSON.
func ReadHTTP(status int, body []byte) core.Ending {
	c := complaint{status: status}
	if doc, ok := rawjson.Parse(body); ok {
		return read(doc.First().Or(doc), c) // Gemini may wrap it in an array
	}
	if text := strings.TrimSpace(string(body[:min(len(body), maxWords)])); !strings.HasPrefix(text, "<") {
		c.words = text // a web page's words are about anything
	}
	return c.classify(core.Ending{Reason: clip(string(body))})
}

func read(doc rawjson.Value, c complaint) core.Ending {
	c.gather(doc, maxWrappings)
	return c.classify(core.Ending{Fault: core.InBandError, Reason: clip(messageOf(doc)), Error: slices.Clone(doc)})
}

func (c *complaint) classify(end core.Ending) core.Ending {
	for _, span := range found(statedWait, c.words) {
		c.wait = max(c.wait, parseWait(span))
	}
	end.Status = c.status
	if !c.transient() {
		end.MaxCap = c.maxCap()
	}
	switch cures, named := c.cures(); {
	case c.beyondCure():
		end.Class = core.Rejected
	case c.blamesModel():
		end.Fault = core.ServerParseError
	case named || end.MaxCap > 0: // the same request would be blamed again, whatever the status says
		end.Class, end.Cures = core.Rejected, cures
	case c.failedMidway() && c.blamesRequest(): // this is how servers report an exception in their parser
		end.Fault, end.Status = core.ServerParseError, 0
	case c.transient():
		end.Wait = c.wait
	case c.failedMidway():
		end.Status = 0
	default:
		end.Class, end.Cures = core.Rejected, cures
	}
	return end
}

const maxReason = 500

func clip(text string) string { return termtext.Clip(strings.TrimSpace(text), maxReason) }
