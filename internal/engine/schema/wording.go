package schema

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/text/termtext"
)

const (
	maxListed     = 12
	maxListBytes  = 200
	maxQuoteBytes = 80
	maxPathBytes  = 120
)

var (
	pointerEscaper   = strings.NewReplacer("~", "~0", "/", "~1")
	pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")
)

// word says what a failed keyword wants. It quotes names and the schema, but
// never a value of the arguments, since the message is logged.
func word(k jsonschema.ErrorKind) string {
	switch k := k.(type) {
	case *kind.Format:
		return k.Err.Error()
	case *kind.Required:
		return "must have " + quoteList(k.Missing)
	case *kind.Dependency:
		return fmt.Sprintf("must have %s along with %s", quoteList(k.Missing), quote(k.Prop))
	case *kind.DependentRequired:
		return fmt.Sprintf("must have %s along with %s", quoteList(k.Missing), quote(k.Prop))
	case *kind.AdditionalProperties:
		return "must not have " + quoteList(slices.Sorted(slices.Values(k.Properties)))
	case *kind.PropertyNames:
		return "must not use the key " + quote(k.Property)
	case *kind.Pattern:
		return "must match the pattern " + termtext.Clip(k.Want, maxListBytes)
	case *kind.FalseSchema:
		return "must be left out"
	case *kind.Not:
		return `must not fit the schema under "not"`
	case *kind.OneOf:
		return `must fit only one of the schemas under "oneOf"`
	case *kind.Contains:
		return `must have an item that fits "contains"`
	}
	return wordLimit(k)
}

func wordLimit(k jsonschema.ErrorKind) string {
	switch k := k.(type) {
	case *kind.Minimum:
		return "must be at least " + wordNumber(k.Want)
	case *kind.Maximum:
		return "must be at most " + wordNumber(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be more than " + wordNumber(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be less than " + wordNumber(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + wordNumber(k.Want)
	case *kind.MinLength:
		return wordCount("characters", k.Got, k.Want)
	case *kind.MaxLength:
		return wordCount("characters", k.Got, k.Want)
	case *kind.MinItems:
		return wordCount("items", k.Got, k.Want)
	case *kind.MaxItems:
		return wordCount("items", k.Got, k.Want)
	case *kind.MinProperties:
		return wordCount("keys", k.Got, k.Want)
	case *kind.MaxProperties:
		return wordCount("keys", k.Got, k.Want)
	case *kind.MinContains:
		return wordCount("matching items", len(k.Got), k.Want)
	case *kind.MaxContains:
		return wordCount("matching items", len(k.Got), k.Want)
	}
	return "must fit " + quote(strings.Join(k.KeywordPath(), "/"))
}

func wordCount(unit string, got, want int) string {
	if got < want {
		return fmt.Sprintf("must have %d or more %s, not %d", want, unit, got)
	}
	return fmt.Sprintf("must have %d or fewer %s, not %d", want, unit, got)
}

func wordNumber(r *big.Rat) string {
	digits, _ := r.FloatPrec()
	if text := r.FloatString(digits); len(text) <= maxQuoteBytes {
		return text
	}
	return new(big.Float).SetRat(r).Text('g', 17)
}

func quote(v any) string {
	if text, ok := v.(string); ok {
		return string(rawjson.String(termtext.Clip(text, maxQuoteBytes)))
	}
	text, _ := json.Marshal(v) // a decoded tree always encodes
	return termtext.Clip(string(text), maxQuoteBytes)
}

func quoteList[T any](values []T) string {
	var list strings.Builder
	for i, v := range values {
		if i > 0 {
			list.WriteString(", ")
		}
		if i == maxListed || list.Len() > maxListBytes {
			list.WriteString("…")
			break
		}
		list.WriteString(quote(v))
	}
	return list.String()
}

// pointer returns path as a JSON Pointer that shares no memory with it.
func pointer(path []string) string {
	var p strings.Builder
	for _, token := range path {
		p.WriteByte('/')
		p.WriteString(pointerEscaper.Replace(token))
	}
	return p.String()
}
