package config

import (
	"errors"
	"io"
	"net/url"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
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

func isZero(value any) bool { return value == nil || reflect.ValueOf(value).IsZero() }

// Print writes every setting with its secrets hidden, as YAML or as JSON. Either loads again.
func (s *Settings) Print(w io.Writer, asJSON bool) error {
	all := mappingOf(s.fields(), func(f field) bool { return f.key != "config" })
	text, err := yaml.Dump(all, yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1), yaml.WithQuotePreference(yaml.QuoteDouble))
	if asJSON {
		text, err = json.Marshal(all, jsontext.WithIndent("  "))
		text = append(text, '\n')
	}
	if err == nil {
		_, err = io.WriteString(w, strings.ReplaceAll(string(text), "${", "$${"))
	}
	return err
}

// A mapping is printed with its keys in order, which a Go map would lose.
type mapping []pair

type pair struct {
	key   string
	value any
}

func mappingOf(fields []field, keep func(field) bool) (m mapping) {
	for _, f := range fields {
		if keep(f) {
			m = append(m, pair{f.key, f.get()})
		}
	}
	return m
}

// nonZero returns those of fields that have a value.
func nonZero(fields []field) mapping {
	return mappingOf(fields, func(f field) bool { return !isZero(f.get()) })
}

func (m mapping) MarshalYAML() (any, error) {
	tree := &yaml.Node{Kind: yaml.MappingNode}
	for _, p := range m {
		value := new(yaml.Node)
		if err := value.Encode(p.value); err != nil {
			return nil, err
		}
		tree.Content = append(tree.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: p.key}, value)
	}
	return tree, nil
}

func (m mapping) MarshalJSONTo(out *jsontext.Encoder) error {
	err := out.WriteToken(jsontext.BeginObject)
	for _, p := range m {
		err = errors.Join(err, out.WriteToken(jsontext.String(p.key)), json.MarshalEncode(out, p.value))
	}
	return errors.Join(err, out.WriteToken(jsontext.EndObject))
}
