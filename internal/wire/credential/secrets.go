package credential

import (
	"cmp"
	"encoding/base64"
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
	secret = strings.TrimSpace(secret)
	if len(secret) >= minSecret && !slices.Contains(*s, secret) {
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
	if u.User != nil {
		password, _ := u.User.Password()
		s.addBasic(base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password)))
	}
}

// addBasic adds the token of Basic authentication, and the secret inside it: the password, or a user name that has none.
func (s *Secrets) addBasic(token string) {
	s.Add(token)
	pair, _ := base64.StdEncoding.DecodeString(token) // its start will do
	user, password, _ := strings.Cut(string(pair), ":")
	s.Add(cmp.Or(password, user))
}

func (s *Secrets) addHeader(name, value string) {
	s.Add(value)
	if name == "Cookie" || strings.HasPrefix(value, "AWS4-") {
		for _, field := range strings.FieldsFunc(value, func(r rune) bool { return r == ' ' || r == ',' || r == ';' }) {
			if key, part, _ := strings.Cut(field, "="); key != "SignedHeaders" {
				s.Add(part)
			}
		}
	} else if scheme, token, ok := strings.Cut(value, " "); strings.EqualFold(scheme, "Basic") {
		s.addBasic(token)
	} else if ok {
		s.Add(token)
	}
}

// Hide overwrites each secret with as many asterisks, so that offsets hold. It also
// hides the start of one where a message was shortened in the middle of it.
func (s Secrets) Hide(text string) string {
	if hidden := []byte(text); s.overwrite([][]byte{hidden}) {
		text = string(hidden)
	}
	for _, secret := range s {
		for n := len(secret) - 1; n >= 4 && strings.Contains(text, "…"); n-- {
			text = strings.ReplaceAll(text, secret[:n]+"…", strings.Repeat("*", n)+"…")
		}
	}
	return text
}
