package event

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestPack(t *testing.T) {
	noise := make([]byte, MinPacked)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // cannot fail
	prose := strings.Repeat("a word, ", MinPacked/8)
	for name, c := range map[string]struct {
		content string
		schema  int // how much of it is a tool's schema
		want    bool
	}{
		"prose":          {prose, 10, true},
		"short":          {prose[:100], 10, false},
		"long":           {strings.Repeat("a", maxPacked), 10, false},
		"incompressible": {string(noise), 10, false},
		"mostly schema":  {prose, len(prose) - 100, false},
	} {
		object := "{" + c.content + "}"
		text := []byte("\ufeff " + object + "\r\n")
		want := bytes.Clone(text)
		r := Request{Body: NewBody(text), Tools: []Tool{{Schema: text[:c.schema]}, {}}}
		if got := r.Pack(); got != c.want {
			t.Errorf("%s: packed is %t", name, got)
		} else if got {
			clear(text) // nothing may point into it any more
		}
		if !bytes.Equal(r.Body.Text(), want) || string(r.Body.JSON()) != object || r.Body.Len() != len(want) {
			t.Errorf("%s: the body changed", name)
		}
		if !bytes.Equal(r.Tools[0].Schema, want[:c.schema]) || r.Tools[1].Schema != nil {
			t.Errorf("%s: the schemas changed", name)
		}
	}
}

func TestABlankBodyHasNoJSON(t *testing.T) {
	for _, b := range []*Body{nil, NewBody(nil), NewBody([]byte(" \n")), NewBody([]byte("\ufeff"))} {
		if got := b.JSON(); len(got) > 0 {
			t.Errorf("%q gives %q", b.Text(), got)
		}
	}
}
