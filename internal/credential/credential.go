// Package credential finds the secrets in a request, to keep them from other upstreams and from reports.
package credential

import (
	"bytes"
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

// Secrets is a set of texts that must not be repeated.
type Secrets []string

// minSecret keeps placeholders such as "EMPTY" from being blanked out of ordinary text.
const minSecret = 8

// Add adds one secret.
func (s *Secrets) Add(secret string) {
	if secret = strings.TrimSpace(secret); len(secret) >= minSecret && !slices.Contains(*s, secret) {
		*s = append(*s, secret)
		slices.SortFunc(*s, func(a, b string) int { return len(b) - len(a) }) // one may hold another
	}
}

// AddRequest adds the secrets in a header and a URL.
func (s *Secrets) AddRequest(h http.Header, u *url.URL) {
	for name, values := range h {
		if isSecret(name) {
			for _, value := range values {
				s.addHeader(name, value)
			}
		}
	}
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		if name, value, _ := strings.Cut(pair, "="); isSecret(name) {
			plain, _ := url.QueryUnescape(value) // if that fails, the spelling itself is added
			s.Add(value)
			s.Add(plain)
		}
	}
	if password, ok := u.User.Password(); ok {
		s.Add(password)
	}
}

func (s *Secrets) addHeader(name, value string) {
	s.Add(value)
	if name == "Cookie" || strings.HasPrefix(value, "AWS4-") {
		for _, field := range strings.FieldsFunc(value, func(r rune) bool { return r == ' ' || r == ',' || r == ';' }) {
			if key, part, _ := strings.Cut(field, "="); key != "SignedHeaders" {
				s.Add(part)
			}
		}
	} else if _, token, ok := strings.Cut(value, " "); ok {
		s.Add(token)
	}
}

// Hide overwrites each secret with as many asterisks, so that offsets hold. It also
// hides the start of one where a message was shortened in the middle of it.
func (s Secrets) Hide(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, strings.Repeat("*", len(secret)))
	}
	for _, secret := range s {
		for n := len(secret) - 1; n >= 4 && strings.Contains(text, "…"); n-- {
			text = strings.ReplaceAll(text, secret[:n]+"…", strings.Repeat("*", n)+"…")
		}
	}
	return text
}

// HideBytes is Hide for bytes, and reports whether it found any. It does not change data.
func (s Secrets) HideBytes(data []byte) (_ []byte, found bool) {
	for _, secret := range s {
		if bytes.Contains(data, []byte(secret)) {
			data, found = bytes.ReplaceAll(data, []byte(secret), bytes.Repeat([]byte("*"), len(secret))), true
		}
	}
	return data, found
}
