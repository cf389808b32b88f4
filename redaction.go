package wholecall

import (
	"bytes"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/relay"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/credential"
)

func secretsOf(t *intake, p setup) (secrets credential.Secrets) {
	secrets.AddRequest(t.in.Header, t.in.URL)
	for _, u := range p.upstreams {
		secrets.Add(u.Key)
		if u.URL != nil {
			secrets.AddRequest(u.Header, u.URL)
		}
	}
	return secrets
}

// redact overwrites what a Report must not hold: credentials, and the prompt where an upstream has echoed it.
func (r *Report) redact(t *intake, p setup) {
	var bodies [][][]byte // the frames of each response, and last of what was sent
	if r.Wire != nil {
		for _, body := range r.Wire.bodies() {
			bodies = append(bodies, relay.Frames(t.dialect, t.request, body.ContentType, body.Bytes))
		}
	}
	r.hideSecrets(secretsOf(t, p), bodies)
	if p.capture.Prompts {
		bodies = nil
	}
	r.hideEchoes(t, bodies)
}

// quotes returns the texts of a Report that may quote an upstream.
func (r *Report) quotes() (texts []*string) {
	for i := range r.Faults {
		texts = append(texts, &r.Faults[i].Detail)
	}
	for i := range r.Attempts {
		texts = append(texts, &r.Attempts[i].Reason)
	}
	return texts
}

// hideSecrets overwrites credentials that an upstream has echoed, or that a prompt repeats.
func (r *Report) hideSecrets(secrets credential.Secrets, bodies [][][]byte) {
	texts := append(r.quotes(), &r.Message)
	for i := range r.Faults {
		texts = append(texts, &r.Faults[i].Tool, &r.Faults[i].Path)
	}
	for i := range r.Warnings {
		texts = append(texts, &r.Warnings[i])
	}
	for _, text := range texts {
		*text = secrets.Hide(*text)
	}
	w := r.Wire
	if w == nil || len(secrets) == 0 {
		return
	}
	overwrite := func(frames ...[]byte) { w.Redacted = secrets.Overwrite(frames...) || w.Redacted }
	overwrite(w.Request)
	for i, tool := range w.Tools {
		overwrite(tool.Schema)
		w.Tools[i].Grammar.Definition = secrets.Hide(tool.Grammar.Definition)
	}
	for _, frames := range bodies {
		overwrite(frames...)
	}
}

// hideEchoes overwrites whatever repeats the request, unless the model wrote it or it is part of a tool's schema.
func (r *Report) hideEchoes(t *intake, bodies [][][]byte) {
	echoes := credential.NewEchoes()
	for _, text := range append(r.quotes(), &r.Message) {
		echoes.ConsiderText([]byte(*text))
	}
	for _, frames := range bodies {
		for _, frame := range frames {
			blankPrompts(frame)
			echoes.Consider(frame)
		}
	}
	if !echoes.Match(t.request.Body.JSON()) {
		return
	}
	for _, tool := range t.request.Tools {
		echoes.Allow([]byte(tool.Name))
		echoes.Allow(tool.Schema)
	}
	for _, namespace := range t.request.Namespaces {
		echoes.Allow([]byte(namespace))
	}
	for i := range bodies {
		// The text that was sent may hold our own message, which quotes the upstream.
		allowOutput(echoes, t, r.Wire.bodies()[i], i == len(bodies)-1)
	}

	for _, text := range r.quotes() {
		hidden := echoes.Hide(*text)
		r.Message, *text = strings.ReplaceAll(r.Message, *text, hidden), hidden
	}
	if r.Outcome != Refused { // a refusal is in our own words, apart from those quotes
		r.Message = echoes.Hide(r.Message)
	}
	for _, frames := range bodies {
		for _, frame := range frames {
			echoes.Overwrite(frame)
		}
	}
}

// allowOutput lets what the model wrote in a body stay, both piece by piece and joined.
func allowOutput(echoes *credential.Echoes, t *intake, body Body, onlyCalls bool) {
	joined := map[[3]int][]byte{}
	allow := func(e *core.Event) {
		if e.Kind == core.CallPart || !onlyCalls {
			echoes.Allow([]byte(e.Call.ID))
			echoes.Allow([]byte(e.Call.Name))
			echoes.Allow(e.Text)
			block := [3]int{int(e.Kind), e.Choice, e.Index}
			joined[block] = append(joined[block], e.Text...)
		}
	}
	rest := bytes.TrimPrefix(body.Bytes, []byte("\ufeff"))
	decoder := t.dialect.NewDecoder(t.request, body.ContentType, rest)
	for n := decoder.Split(rest); n > 0; n = decoder.Split(rest) {
		if decoder.Decode(rest[:n], allow) {
			rest = nil
			break
		}
		rest = rest[n:]
	}
	decoder.End(rest, allow)
	for _, text := range joined {
		echoes.Allow(text)
	}
}

// blankPrompts empties the fields that give a prompt in other words than the request's:
// one that is stored with the provider, or its tokens.
func blankPrompts(frame []byte) {
	if !bytes.Contains(frame, []byte(`"instructions"`)) && !bytes.Contains(frame, []byte(`"prompt`)) {
		return
	}
	start := max(bytes.IndexByte(frame, '{'), 0)
	doc, _ := rawjson.ParseObject(frame[start:])
	for _, holder := range append(doc.Get("choices").List(), doc, doc.Get("response")) {
		for _, key := range []string{"instructions", "prompt_token_ids", "prompt_logprobs"} {
			if value := holder.Get(key); value.IsString() {
				copy(value[1:], bytes.Repeat([]byte("*"), len(value)-2))
			} else if value.IsArray() {
				copy(value[1:], bytes.Repeat([]byte(" "), len(value)-2))
			}
		}
	}
}
