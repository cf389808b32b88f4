package credential

import (
	"net/http"
	"slices"
	"strings"
)

// Identity returns a text that is the same for the requests of one client, and differs between clients.
// It holds their secrets, so it is only for hashing.
func Identity(r *http.Request) string {
	parts := []string{filterQuery(r.URL.RawQuery, isSecret), r.URL.User.String()}
	for name, values := range r.Header {
		if isSecret(name) {
			value := strings.Join(values, " ")
			if strings.HasPrefix(value, "AWS4-") { // the rest changes with each request
				value, _, _ = strings.Cut(value, "/")
			}
			parts = append(parts, name+": "+value)
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, "\n")
}
