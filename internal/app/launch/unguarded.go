package launch

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
)

// A passage is the requests that went by unguarded for one reason.
type passage struct {
	requests int
	targets  []string
}

// maxTargets bounds a list of paths, which may hold ids.
const maxTargets = 5

var ownPrefix = regexp.MustCompile(`^` + originPrefix + `\d+`)

// Unguarded counts a request that was passed on without being guarded. One that only fetches can hold no turn.
func (t *Tally) Unguarded(r *http.Request, why string) {
	method := r.Method
	if r.Header.Get("Upgrade") != "" {
		method = "WebSocket"
	} else if method == http.MethodGet || method == http.MethodHead {
		return
	}
	target := method + " " + ownPrefix.ReplaceAllString(r.URL.EscapedPath(), "")

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.passed == nil {
		t.passed = map[string]*passage{}
	}
	p := cmp.Or(t.passed[why], new(passage))
	t.passed[why] = p
	p.requests++
	if len(p.targets) >= maxTargets && !slices.Contains(p.targets, target) {
		target = "others"
	}
	if !slices.Contains(p.targets, target) {
		p.targets = append(p.targets, target)
	}
}
