package strict

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"regexp"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

type digest [8]byte

func digestOf(parts ...string) digest {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return digest(sum[:8])
}

// A seal is what a signature holds: digests of content, never of bytes, since
// clients reorder keys, add fields and trim white space when they replay a turn.
type seal struct {
	Reply     digest // makes each signature unique
	Context   digest // the conversation before the turn
	Reasoning digest
	Text      digest
	TextSize  uint32
	Names     digest // of the calls
	IDs       digest
	Args      digest // zero if they were damaged, and so may come back mended
}

// An output is a model's step, from its signed reasoning on.
type output struct {
	text             string
	names, ids, args []string
}

func outputOf(items []provider.Item) (o output) {
	var text strings.Builder
	for _, it := range items {
		switch it.Kind {
		case provider.Text:
			text.WriteString(squeeze(it.Text))
		case provider.Called:
			o.names, o.ids, o.args = append(o.names, it.Name), append(o.ids, it.ID), append(o.args, canonical(it.Text))
		}
	}
	o.text = text.String()
	return o
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), "") }

func canonical(args string) string {
	var value any
	if json.Unmarshal([]byte(args), &value) != nil {
		return args
	}
	sorted, _ := json.Marshal(value)
	return string(sorted)
}

// extend adds an item to the digest of a conversation. The system prompt and the
// text of results are left out, because agents rewrite both as they go.
func extend(context hash.Hash, it provider.Item) {
	switch it.Kind {
	case provider.User, provider.Text:
		context.Write([]byte(squeeze(it.Text)))
	case provider.Called, provider.Result:
		fmt.Fprint(context, "\x00", it.Kind, it.ID)
	case provider.Reasoning:
		context.Write([]byte(it.Signature))
	}
}

// SignedMark ends the id of a call that the mock sent along with signed reasoning.
const SignedMark = "s"

var signedID = regexp.MustCompile(`_mock\w+_\d+` + SignedMark + `$`)

// Sign returns a signature that binds a reply's reasoning to the request and to the rest of the reply.
func Sign(req *provider.Request, reply *provider.Reply) string {
	context := sha256.New()
	for _, it := range req.History {
		extend(context, it)
	}
	o := outputOf(Items(reply, true))
	s := seal{
		Reply: digestOf(reply.ID), Context: digest(context.Sum(nil)), Reasoning: digestOf(squeeze(reply.Reasoning)),
		Text: digestOf(o.text), TextSize: uint32(len(o.text)), Names: digestOf(o.names...), IDs: digestOf(o.ids...),
	}
	if !slices.ContainsFunc(reply.Calls, func(c provider.Call) bool { return c.Sent() != c.Args }) {
		s.Args = digestOf(o.args...)
	}
	raw, _ := binary.Append(nil, binary.BigEndian, s) // a seal has a fixed size
	sum := digestOf(string(raw))
	return base64.StdEncoding.EncodeToString(append(raw, sum[:]...))
}

func unseal(signature string) (s seal, ok bool) {
	// Google's SDKs decode a signature, and some write it back in the URL alphabet.
	raw, err := base64.StdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(signature))
	if err != nil {
		return s, false
	}
	n, err := binary.Decode(raw, binary.BigEndian, &s)
	sum := digestOf(string(raw[:n]))
	return s, err == nil && bytes.Equal(raw[n:], sum[:])
}

// geminiWaiver is the documented stand-in for a thought signature.
const geminiWaiver = "skip_thought_signature_validator"

func checkSignatures(req *provider.Request) error {
	context := sha256.New()
	signed := false   // the present step has shown its signature
	var missing error // counts only until the user speaks again
	for i, it := range req.History {
		switch {
		case it.Kind == provider.User:
			signed, missing = false, nil
		case !it.ByModel():
			signed = false
		case it.Kind == provider.Reasoning:
			signed = true
			if err := checkStep(req.Dialect, digest(context.Sum(nil)), req.History[i:]); err != nil {
				return fmt.Errorf("invalid signature: %w", err)
			}
		case it.KeepsSigned && !signed && signedID.MatchString(it.ID):
			missing = fmt.Errorf("the call %q came back without the signed reasoning that it was sent with", it.ID)
		}
		extend(context, it)
	}
	return missing
}

// checkStep checks the reasoning in items[0] against what comes before and after it.
func checkStep(dialect string, context digest, items []provider.Item) error {
	reasoning, rest := items[0], items[1:]
	if dialect == provider.Gemini && reasoning.Signature == geminiWaiver || dialect == provider.Responses && reasoning.Signature == "" {
		return nil
	}
	if end := slices.IndexFunc(rest, func(it provider.Item) bool { return !it.ByModel() || it.Kind == provider.Reasoning }); end >= 0 {
		rest = rest[:end]
	}
	s, ok := unseal(reasoning.Signature)
	switch {
	case !ok:
		return errors.New("it is missing, or was not issued here")
	case s.Context != context:
		return errors.New("the reasoning was written for a different conversation")
	case (dialect == provider.Anthropic || dialect == provider.Bedrock) && s.Reasoning != digestOf(squeeze(reasoning.Text)):
		return errors.New("the reasoning was changed")
	}
	return s.check(dialect, outputOf(rest))
}

func (s seal) check(dialect string, o output) error {
	if o.names == nil {
		// A step that was cut, or whose calls were withheld, may lack text or have gained a note.
		if uint32(len(o.text)) >= s.TextSize && s.Text != digestOf(o.text[:s.TextSize]) {
			return errors.New("the text is not what followed this reasoning")
		}
		return nil
	}
	keptIDs := !idsOptional(dialect) || slices.ContainsFunc(o.ids, signedID.MatchString)
	switch {
	case s.Text != digestOf(o.text):
		return errors.New("the text is not what followed this reasoning")
	case s.Names != digestOf(o.names...), keptIDs && s.IDs != digestOf(o.ids...):
		return errors.New("the calls are not those that followed this reasoning")
	case s.Args != digest{} && s.Args != digestOf(o.args...):
		return errors.New("the arguments of a call were changed")
	}
	return nil
}
