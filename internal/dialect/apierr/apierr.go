// Package apierr reads providers' errors. Gateways pass one provider's
// errors through another's API, so all dialects share one reading.
package apierr

import (
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Read classifies an error that came inside a 2xx reply. doc is the error itself
// or an object with an "error" key. The Class is Rejected exactly if the error is final.
func Read(doc rawjson.Value) core.Ending { return read(doc, 0) }

// ReadHTTP is Read for the body of an HTTP error, which need not be JSON.
func ReadHTTP(status int, body []byte) core.Ending {
	doc, ok := rawjson.Parse(body)
	if ok {
		return read(doc.First().Or(doc), status) // Gemini may wrap it in an array
	}
	c := complaint{status: status}
	if text := strings.TrimSpace(string(body[:min(len(body), maxWords)])); !strings.HasPrefix(text, "<") {
		c.words = text // a web page's words are about anything
	}
	return c.classify(core.Ending{Reason: clip(string(body))})
}

func read(doc rawjson.Value, status int) core.Ending {
	c := complaint{status: status}
	c.gather(doc, maxWrappings)
	return c.classify(core.Ending{Fault: core.InBandError, Reason: clip(messageOf(doc)), Error: slices.Clone(doc)})
}

func (c *complaint) classify(end core.Ending) core.Ending {
	end.Status = c.status
	switch {
	case c.beyondCure():
		end.Class = core.Rejected
	case c.blamesModel():
		end.Fault = core.ServerParseError
	default:
		// A history that is blamed would be blamed again, whatever the status says.
		end.Cures = c.cures()
		if end.Cures != nil || !c.transient() {
			end.Class = core.Rejected
		}
	}
	return end
}

const maxReason = 500

func clip(text string) string {
	text = strings.TrimSpace(text)
	if len(text) > maxReason {
		return strings.ToValidUTF8(text[:maxReason], "") + "…"
	}
	return text
}
