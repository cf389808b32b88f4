package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
)

// hidden stands for a secret in printed settings. It is valid in every part of a URL.
const hidden = "(hidden)"

func hide(secret string) string {
	if secret == "" {
		return ""
	}
	return hidden
}

var (
	userInfo = regexp.MustCompile(`^([\w+.-]+://)([^:/?@]*:)?[^/?]*@`)
	// In a URL that does not parse, the password may hold a / or a ? that should have been escaped.
	looseUserInfo = regexp.MustCompile(`(?s)^([\w+.-]+://)?([^:/?@]*:)?.*@`)
	queryValue    = regexp.MustCompile(`([?&][^=&]*=)[^&]*`)
)

// hideInURL hides a password, a user name that stands alone and so may be a key,
// and query values. It works on text, since a URL that does not parse has secrets too.
func hideInURL(text string) string {
	if filepath.IsAbs(text) {
		return text
	}
	pattern := userInfo
	if u, err := url.Parse(text); err != nil || u.Host == "" {
		pattern = looseUserInfo
	}
	return queryValue.ReplaceAllString(pattern.ReplaceAllString(text, "${1}${2}"+hidden+"@"), "${1}"+hidden)
}

func isMasked(n *node) bool { return strings.Contains(n.text, hidden) }

func isZero(value any) bool { return reflect.ValueOf(value).IsZero() }

// Print writes every setting with its secrets hidden, as YAML or as JSON. Either loads again.
func (s *Settings) Print(w io.Writer, asJSON bool) error {
	var all yaml.MapSlice
	for _, f := range s.fields() {
		if f.key != "config" {
			all = append(all, yaml.MapItem{Key: f.key, Value: f.get()})
		}
	}
	if !asJSON {
		return yaml.NewEncoder(w, yaml.IndentSequence(true), yaml.CustomMarshaler(quoteYAML)).Encode(all)
	}
	var out bytes.Buffer
	if err := json.Indent(&out, []byte(compactJSON(all)), "", "  "); err != nil {
		return err
	}
	_, err := fmt.Fprintln(w, out.String())
	return err
}

var plainText = regexp.MustCompile(`^[\w/][\w/.:=*()@?&-]*[\w/*)]$`)

func quoteYAML(text string) ([]byte, error) {
	if plainText.MatchString(text) && !strings.EqualFold(text, "null") {
		return []byte(text), nil
	}
	return []byte(compactJSON(text)), nil
}

// compactJSON keeps the order of keys, which encoding/json does only for structs.
func compactJSON(value any) string {
	var parts []string
	switch value := value.(type) {
	case yaml.MapSlice:
		for _, item := range value {
			parts = append(parts, compactJSON(item.Key)+":"+compactJSON(item.Value))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case []any:
		for _, item := range value {
			parts = append(parts, compactJSON(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // text, numbers and booleans cannot fail
	return strings.ReplaceAll(strings.TrimSpace(out.String()), "${", "$${")
}
