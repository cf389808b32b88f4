package credential

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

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
