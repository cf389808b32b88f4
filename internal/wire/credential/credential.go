// Package credential finds the secrets in a request, to keep them from other upstreams and from reports.
// It also finds where a reply repeats the request, to keep prompts from reports.
package credential

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// isSecret judges a header or query parameter by its name. Gateways invent their own, so no list would do.
func isSecret(name string) bool {
	name = strings.ToLower(name)
	if name == "idempotency-key" || name == "sec-websocket-key" {
		return false
	}
	return name == "sig" || name == "code" || slices.ContainsFunc(
		[]string{"auth", "key", "token", "secret", "cookie", "credential", "password", "signature"},
		func(word string) bool { return strings.Contains(name, word) })
}

// SigV4 reports whether a request is signed the AWS way, over its body and host.
func SigV4(r *http.Request) bool {
	return strings.HasPrefix(r.Header.Get("Authorization"), "AWS4-") || strings.Contains(r.URL.RawQuery, "X-Amz-Signature=")
}

// DropKeys removes the providers' API keys from a request, so that another can take their place.
func DropKeys(h http.Header, u *url.URL) {
	for _, name := range []string{"Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key", "X-Amz-Security-Token"} {
		h.Del(name)
	}
	u.RawQuery = filterQuery(u.RawQuery, func(name string) bool { return !isSecret(name) })
}

// DropAll leaves only what describes the request itself, for an upstream that the client did not choose.
func DropAll(h http.Header, u *url.URL) {
	harmless := []string{"Accept", "Content-", "User-Agent", "Anthropic-Version", "Anthropic-Beta", "Openai-Beta", "Traceparent", "Tracestate"}
	for name := range h {
		if !slices.ContainsFunc(harmless, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			delete(h, name)
		}
	}
	u.RawQuery = filterQuery(u.RawQuery, func(name string) bool { return name == "alt" || name == "api-version" || name == "beta" })
}

// filterQuery leaves the parameters that it keeps as they were spelled.
func filterQuery(query string, keep func(name string) bool) string {
	return strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		name, err := url.QueryUnescape(name)
		return err != nil || !keep(name)
	}), "&")
}
