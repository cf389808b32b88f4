package web

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"net/http"
	"strings"
	"sync"
)

//go:embed token
var tokenFiles embed.FS

// tokenPage has its style and script in it, since a browser without the token can fetch nothing else.
var tokenPage = sync.OnceValues(func() (html, policy string) {
	read := func(files embed.FS, name string) string {
		content, _ := files.ReadFile(name) // it is embedded
		return strings.ReplaceAll(string(content), "\r\n", "\n")
	}
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	style, script := read(assets, "assets/base.css"), read(tokenFiles, "token/token.js")
	html = strings.NewReplacer("/* style */", style, "/* script */", script).Replace(read(tokenFiles, "token/token.html"))
	policy = strings.NewReplacer(
		"style-src 'self'", "style-src "+hash(style), "script-src 'self'", "script-src "+hash(script), "img-src 'self'", "img-src data:",
	).Replace(contentPolicy)
	return html, policy
})

// WantsPage reports whether r is a browser's request for something to show.
func WantsPage(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html")
}

// AskForToken answers 401 with a form that says what to type, which a browser's own prompt cannot.
// The form needs every other request without the token to get a Basic challenge.
func AskForToken(w http.ResponseWriter) {
	html, policy := tokenPage()
	protect(w.Header(), policy)
	w.Header().Set("Content-Type", contentTypes[".html"])
	w.Header().Set("WWW-Authenticate", "Bearer")
	w.WriteHeader(http.StatusUnauthorized)
	_, _ = w.Write([]byte(html)) // it fails only if the browser has gone
}
