package wholecall

import (
	"github.com/wholecall/wholecall/internal/engine/relay"
	"github.com/wholecall/wholecall/internal/wire/credential"
)

func secretsOf(t *intake, p setup) (secrets credential.Secrets) {
	secrets.AddRequest(t.in.Header, t.in.URL)
	for _, u := range p.upstreams {
		secrets.Add(u.Key)
		if u.URL != nil {
			secrets.AddRequest(u.Header, u.URL)
		}
	}
	return secrets
}

// hide blanks out credentials that an upstream has echoed, or that a prompt repeats.
func (r *Report) hide(secrets credential.Secrets, t *intake) {
	r.Message = secrets.Hide(r.Message)
	for i := range r.Faults {
		f := &r.Faults[i]
		f.Tool, f.Detail, f.Path = secrets.Hide(f.Tool), secrets.Hide(f.Detail), secrets.Hide(f.Path)
	}
	for i := range r.Warnings {
		r.Warnings[i] = secrets.Hide(r.Warnings[i])
	}
	for i := range r.Attempts {
		r.Attempts[i].Reason = secrets.Hide(r.Attempts[i].Reason)
	}
	w := r.Wire
	if w == nil || len(secrets) == 0 {
		return
	}
	overwrite := func(frames ...[]byte) { w.Redacted = secrets.Overwrite(frames...) || w.Redacted }
	overwrite(w.Request)
	for _, tool := range w.Tools {
		overwrite(tool.Schema)
	}
	for _, body := range append([]Body{w.Sent}, w.Responses...) {
		overwrite(relay.Frames(t.dialect, t.request, body.ContentType, body.Bytes)...)
	}
}
