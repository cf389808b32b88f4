package wholecall

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect"
	"github.com/wholecall/wholecall/internal/engine/relay"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/coding"
	"github.com/wholecall/wholecall/internal/wire/credential"
)

// An intake is a request to a guarded path, read whole.
type intake struct {
	in      *http.Request
	id      string
	start   time.Time
	path    string // escaped, as the client spelled it
	dialect *dialect.Entry
	lease   *relay.Lease

	raw     []byte        // the body as it came; nil if request has it so
	request *core.Request // nil if it cannot be parsed, and so is forwarded as it is
	unread  string        // why not, if it may be a turn all the same
	refusal *refusal      // set if it cannot be taken at all
}

// A refusal turns a request away before any upstream is asked.
type refusal struct {
	status int
	kind   core.FaultKind
	detail string
}

func overLimit(status int, setting, detail string) *refusal {
	return &refusal{status, core.OverLimit, detail + ". Setting: raise " + setting}
}

func noMemory() *refusal {
	return overLimit(http.StatusServiceUnavailable, "max_memory", "the open turns have used up the memory budget")
}

// Each message, call and tool gets a record of about recordSize bytes. In a large body
// of small objects those outweigh the body, so they are counted before any is made.
const (
	largeBody  = 1 << 20
	recordSize = 128
)

// dialectOf returns the dialect of a request that may be a turn, or nil.
func dialectOf(r *http.Request) *dialect.Entry {
	if r.Method != http.MethodPost || r.Body == nil || r.Body == http.NoBody {
		return nil
	}
	d, _ := matchPath(r.URL)
	return d
}

// matchPath returns a URL's dialect, and the spelling of its path that the dialect reads.
// Servers forgive stray slashes, needless escapes, parameters and capitals, so a turn can come with any of those.
func matchPath(u *url.URL) (*dialect.Entry, string) {
	if d := dialect.ForPath(u.EscapedPath()); d != nil {
		return d, u.EscapedPath()
	}
	bare, _, _ := strings.Cut(u.Path, ";")
	plain := (&url.URL{Path: path.Clean(bare)}).EscapedPath()
	for _, spelling := range []string{path.Clean(u.EscapedPath()), plain, strings.ToLower(plain)} {
		if d := dialect.ForPath(spelling); d != nil {
			return d, spelling
		}
	}
	return nil, ""
}

// admit reads and parses a request. The caller must release the intake's lease.
func (e *engine) admit(in *http.Request, d *dialect.Entry, limits Limits) *intake {
	start := time.Now()
	t := &intake{in: in, id: newTurnID(start), start: start, path: in.URL.EscapedPath(), dialect: d, lease: e.memory.Lease(limits.Memory)}
	t.raw, t.refusal = t.read(in.Body, in.ContentLength, limits)
	if t.refusal != nil {
		return t
	}
	encoding := in.Header.Get("Content-Encoding")
	if encoding == "" {
		t.parse(t.raw)
		if t.request != nil {
			t.raw = nil
		}
		return t
	}

	window := e.memory.Lease(limits.Memory)
	defer window.Release()
	if !window.Cover(coding.Window(encoding)) {
		t.refusal = noMemory()
		return t
	}
	switch body, failed := t.read(coding.Reader(encoding, bytes.NewReader(t.raw)), -1, limits); {
	case failed == nil:
		t.parse(body)
	case failed.kind == core.OverLimit:
		t.refusal = failed
	default:
		t.unread = "its Content-Encoding cannot be undone"
	}
	return t
}

// parse sets the intake's request, if body is a turn.
func (t *intake) parse(body []byte) {
	if len(body) > largeBody && !t.lease.Cover(len(body)+recordSize*bytes.Count(body, []byte("{"))) {
		t.refusal = noMemory()
		return
	}
	r := &core.Request{Body: core.NewBody(body), Query: t.in.URL.RawQuery, BodySigned: credential.SigV4(t.in), Client: clientOf(t.in)}
	_, r.Path = matchPath(t.in.URL)
	isObject := r.Body.Validate()
	switch {
	case isObject && t.dialect.Parse(r):
		for i := range r.Tools {
			r.Tools[i].Schema = slices.Clone(r.Tools[i].Schema) // so that a packed body is freed
		}
		t.request = r
	case isObject && mentionsTools(r.Body.JSON()):
		t.unread = "it declares tools, but is no request of the API that its path names"
	case !isObject && mayBeObject(body):
		t.unread = "its body is not valid JSON"
	}
}

func mentionsTools(object rawjson.Value) bool {
	for key := range object.Members() {
		if name := strings.ToLower(string(key)); strings.HasPrefix(name, "tool") || name == "functions" {
			return true
		}
	}
	return false
}

// mayBeObject reports whether a lenient parser could take body for a JSON object. It
// could not take a form or an upload, which start with a letter, a digit or a boundary.
func mayBeObject(body []byte) bool {
	return len(body) > 0 && !formStart.Match(body[:1])
}

var formStart = regexp.MustCompile(`[\w%-]`)

// refuseUnread turns away a request that would escape a rule because it cannot be read.
func (t *intake) refuseUnread() {
	if t.unread != "" {
		t.refusal = &refusal{http.StatusBadRequest, core.BadRequest, "the request cannot be guarded, since " + t.unread +
			", and the policy rules out some calls. Setting: none; correct the request, or remove the rules that deny, enforce or approve"}
	}
}

// clientOf knows some programs by their User-Agent.
func clientOf(r *http.Request) core.Client {
	agent := strings.ToLower(r.UserAgent())
	is := func(name string) bool { return strings.Contains(agent, name) }
	return core.Client{
		Retries502:         slices.ContainsFunc([]string{"codex", "opencode", "ai-sdk", "aws-sdk", "botocore"}, is),
		HidesErrors:        is("geminicli") && !strings.Contains(r.URL.Path, "v1internal:"), // Cloud Code's errors are text already
		HidesPassingErrors: strings.HasPrefix(agent, "claude-cli/"),
	}
}

// read reads a body of a length that may be unknown, within the limits.
func (t *intake) read(body io.Reader, length int64, limits Limits) ([]byte, *refusal) {
	tooLarge := func() *refusal {
		return overLimit(http.StatusRequestEntityTooLarge, "max_request", fmt.Sprintf("the request is larger than %d bytes", limits.Request))
	}
	if length > int64(limits.Request) {
		return nil, tooLarge()
	}
	var data []byte
	for room := max(int(length)+1, 4<<10); ; room = min(len(data), limits.Request+1-len(data)) {
		if !t.lease.Cover(len(t.raw) + 2*len(data) + room) { // growing needs the old bytes and the new at once
			return nil, noMemory()
		}
		data = slices.Grow(data, room)
		for len(data) < cap(data) {
			n, err := body.Read(data[len(data):cap(data)])
			data = data[:len(data)+n]
			switch {
			case len(data) > limits.Request:
				return nil, tooLarge()
			case errors.Is(err, io.EOF):
				return data, nil
			case errors.Is(err, os.ErrDeadlineExceeded):
				return nil, overLimit(http.StatusRequestTimeout, "max_request_time", fmt.Sprintf("the request took longer than %v to arrive", limits.RequestTime))
			case err != nil:
				return nil, &refusal{http.StatusBadRequest, core.BadRequest, "the request could not be read: " + err.Error()}
			}
		}
	}
}

// replay returns the request with its body to be read again.
func (t *intake) replay() *http.Request {
	out := t.in.WithContext(t.in.Context())
	out.ContentLength, out.TransferEncoding = int64(len(t.raw)), nil
	out.Body = io.NopCloser(bytes.NewReader(t.raw))
	return out
}
