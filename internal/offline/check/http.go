package check

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/termtext"
)

var (
	statusLine = regexp.MustCompile(`\A\s*HTTP/[\d.]+ +([1-5]\d\d)\b`)
	blankLine  = regexp.MustCompile(`\n[ \t\r]*\n`)
)

// cutHTTPHeaders removes what curl -i writes before a body, and returns the
// last status, or 0 if there is none. There are several blocks of headers
// after a 100 Continue, a proxy's CONNECT or a redirect.
func cutHTTPHeaders(data []byte) (status int, body []byte) {
	for {
		line := statusLine.FindSubmatch(data)
		if line == nil {
			return status, data
		}
		status, _ = strconv.Atoi(string(line[1]))
		data = data[len(line[0]):]
		end := blankLine.FindIndex(data)
		if end == nil {
			return status, nil
		}
		data = data[end[1]:]
	}
}

func httpError(status int, body []byte) Report {
	detail := fmt.Sprintf("the status is %d", status)
	if words := bytes.Fields(body[:min(len(body), 4<<10)]); len(words) > 0 {
		detail += ": " + termtext.Shorten(string(bytes.Join(words, []byte(" "))), 300)
	}
	return Report{Dialect: "http", Faults: []Fault{{Kind: string(core.HTTPError), Detail: detail}}}
}
