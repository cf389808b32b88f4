package core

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
		want    bool
	}{
		"prose":          {prose, true},
		"short":          {prose[:100], false},
		"long":           {strings.Repeat("a", maxPacked), false},
		"incompressible": {string(noise), false},
	} {
		object := "{" + c.content + "}"
		text := []byte("\ufeff " + object + "\r\n")
		want := bytes.Clone(text)
		r := Request{Body: NewBody(text)}
		if got := r.Body.Pack(); got != c.want {
			t.Errorf("%s: packed is %t", name, got)
		} else if got {
			clear(text) // nothing may point into it any more
		}
		if !bytes.Equal(r.Body.Text(), want) || string(r.Body.JSON()) != object || r.Body.Len() != len(want) {
			t.Errorf("%s: the body changed", name)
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
