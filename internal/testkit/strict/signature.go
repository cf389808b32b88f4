package strict

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"strings"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

type digest [8]byte

func digestOf(parts ...string) digest {
	sum := sha256.New()
	for _, part := range parts {
		sum.Write(append(binary.AppendUvarint(nil, uint64(len(part))), part...))
	}
	return digest(sum.Sum(nil))
}

// A seal is what a signature holds. Each provider checks a part of it.
type seal struct {
	Item      digest // of the reasoning item's id, which also makes each signature unique
	Reasoning digest
	Prefix    digest // of all but the thinking that precedes it
	Previous  digest // of the last thinking before it, or zero
}

// Sign returns the signature for a reply's reasoning.
func Sign(req *provider.Request, reply *provider.Reply) string {
	s := seal{Item: digestOf(reply.ReasoningID), Reasoning: digestOf(strings.TrimSpace(reply.Reasoning))}
	if req.Dialect == provider.Anthropic || req.Dialect == provider.Bedrock {
		p := newPrefix(req)
		p.extend(req.History...)
		s.Prefix, s.Previous = p.content, p.thinking
	}
	raw, _ := binary.Append(nil, binary.BigEndian, s) // a seal has a fixed size
	sum := digestOf(string(raw))
	return base64.StdEncoding.EncodeToString(append(raw, sum[:]...))
}

// standardAlphabet undoes what some of Google's SDKs do when they decode a signature and write it back.
var standardAlphabet = strings.NewReplacer("-", "+", "_", "/", "=", "")

func unseal(signature string) (s seal, ok bool) {
	raw, err := base64.RawStdEncoding.DecodeString(standardAlphabet.Replace(signature))
	if err != nil {
		return s, false
	}
	n, err := binary.Decode(raw, binary.BigEndian, &s)
	sum := digestOf(string(raw[:n]))
	return s, err == nil && bytes.Equal(raw[n:], sum[:])
}
