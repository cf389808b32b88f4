// Package web serves the page at /_wholecall/ and the JSON behind it. It checks
// no Host, Origin or token: whoever mounts it does.
package web

import (
	"embed"
	"encoding/json"
	"errors"
	"net/http"
	"path"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/observe/journal"
)

const root = "/_wholecall/"

// contentPolicy lets the page reach nothing but its own files, and makes the
// browser refuse to turn any string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed assets
var assets embed.FS

// contentTypes is used in place of package mime, which on Windows asks the
// registry and may call a script plain text; a browser then refuses to run it.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Sources are what the page shows.
type Sources struct {
	Journal *journal.Journal            // nil when it is off
	Held    func() []wholecall.HeldCall // nil reads as none
	Open    func() []wholecall.OpenTurn // likewise

	// Prefixes returns the path prefix of each route, for the advice on where to point a client.
	Prefixes func() []string
}

// New returns the handler for every path under /_wholecall. It must see the full path.
func New(s Sources) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+root+"{file...}", serveAsset)
	mux.Handle("GET "+root+"api/held", endpoint(s.held))
	mux.Handle("GET "+root+"api/overview", endpoint(s.overview))
	mux.Handle("GET "+root+"api/count", endpoint(s.count))
	mux.Handle("POST "+root+"api/find", endpoint(s.find))
	mux.Handle("GET "+root+"api/turns", endpoint(s.turns))
	mux.Handle("GET "+root+"api/turns/{id}", endpoint(s.detail))
	mux.HandleFunc("GET "+root+"api/turns/{id}/raw/{body}", s.serveRaw)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		protect(w.Header(), contentPolicy)
		mux.ServeHTTP(w, r)
	})
}

func protect(header http.Header, policy string) {
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("file")
	if name == "" {
		name = "index.html"
	}
	content, err := assets.ReadFile("assets/" + name)
	if err != nil {
		writeError(w, &refusal{http.StatusNotFound, "There is nothing at this path. The page is at " + root + "."})
		return
	}
	w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
	_, _ = w.Write(content) // it fails only if the browser has gone
}

// An endpoint answers a request with a value, which is sent as JSON.
type endpoint func(*http.Request) (any, error)

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	value, err := e(r)
	if err != nil {
		writeError(w, err)
		return
	}
	writeJSON(w, http.StatusOK, value)
}

// A refusal is an error in the request. Its message is a sentence, since the page shows it as it is.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func writeError(w http.ResponseWriter, err error) {
	refused, ok := errors.AsType[*refusal](err)
	if !ok {
		refused = &refusal{http.StatusServiceUnavailable, "The journal cannot be read: " + err.Error() + "."}
	}
	writeJSON(w, refused.status, map[string]string{"error": refused.message})
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // it fails only if the browser has gone
}
