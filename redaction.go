package wholecall

import "github.com/wholecall/wholecall/internal/wire/credential"

func secretsOf(t *intake, p plan) (secrets credential.Secrets) {
	secrets.AddRequest(t.in.Header, t.in.URL)
	for _, target := range p.targets {
		if secrets.Add(target.Key); target.URL != nil {
			secrets.AddRequest(target.Header, target.URL)
		}
	}
	return secrets
}

// hide blanks out credentials that an upstream has echoed, or that a prompt repeats.
func (r *Report) hide(secrets credential.Secrets, t *intake) {
	r.Message = secrets.Hide(r.Message)
	for i := range r.Faults {
		r.Faults[i].Detail = secrets.Hide(r.Faults[i].Detail)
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
		overwrite(t.frames(body)...)
	}
}

// frames splits a response to t. The last frame is whatever follows the whole ones.
func (t *intake) frames(b Body) (frames [][]byte) {
	rest := b.Bytes
	for decoder := t.dialect.NewDecoder(t.request, b.ContentType, rest); len(rest) > 0; {
		n := decoder.Split(rest)
		if n == 0 {
			break
		}
		frames, rest = append(frames, rest[:n]), rest[n:]
	}
	return append(frames, rest)
}
