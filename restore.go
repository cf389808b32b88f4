package wholecall

import (
	"net/http"
	"path"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect"
)

// historyReaders are the endpoints, below a dialect's own, that take a conversation but make no turn.
var historyReaders = []string{"compact", "input_tokens", "count_tokens"}

// admitBeside reads a request to such an endpoint, and takes out the marks that recovered turns have left
// in its conversation. It returns nil for any other request. The caller must release the intake's lease.
func (e *engine) admitBeside(r *http.Request, limits Limits) *intake {
	parent, last := path.Split(r.URL.EscapedPath())
	if r.Method != http.MethodPost || r.Body == nil || !slices.Contains(historyReaders, last) {
		return nil
	}
	d := dialect.ForPath(path.Clean(parent))
	if d == nil {
		return nil
	}
	restorer, ok := d.Dialect.(core.Restorer)
	if !ok {
		return nil
	}
	t := e.admit(r.Clone(r.Context()), d, limits)
	if t.request == nil {
		return t
	}
	if t.raw == nil {
		t.raw = t.request.Body.Text()
	}
	if body := restorer.Restore(t.request.Body.JSON()); body != nil && !t.request.BodySigned {
		t.raw = body
		t.in.Header.Del("Content-Encoding")
	}
	return t
}
