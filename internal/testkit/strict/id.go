package strict

import (
	"crypto/sha512"
	"encoding/base64"
	"fmt"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

// signedMark ends the ids of the output that follows signed reasoning.
const signedMark = "5167ed"

// IDs makes the ids of one reply, with the length and alphabet that its provider gives them.
type IDs struct {
	dialect string
	sum     [sha512.Size]byte

	// Signed is set once the reply has signed reasoning.
	Signed bool
}

// NewIDs returns the ids of the reply to a request. Equal seeds give equal ids.
func NewIDs(req *provider.Request, seed string) IDs {
	return IDs{dialect: req.Dialect, sum: sha512.Sum512([]byte(seed))}
}

// Reply returns the id of the reply itself.
func (ids IDs) Reply() string {
	switch ids.dialect {
	case provider.Responses:
		return fmt.Sprintf("resp_%x", ids.sum[:25])
	case provider.Interactions:
		return "v1_" + base64.RawURLEncoding.EncodeToString(ids.sum[:50])
	case provider.Anthropic:
		return fmt.Sprintf("msg_%x", ids.sum[:12])
	case provider.Chat:
		return fmt.Sprintf("chatcmpl-%x", ids.sum[:14])
	}
	return fmt.Sprintf("%x", ids.sum[:12])
}

// Reasoning returns the id of the reasoning item.
func (ids IDs) Reasoning() string { return reasoningID(fmt.Sprintf("%x", ids.sum[:20])) }

func reasoningID(stem string) string { return "rs_" + stem + "0000000000" }

// Message returns the id of the item that holds the text.
func (ids IDs) Message() string { return fmt.Sprintf("msg_%x%s", ids.sum[:20], ids.ending(0)) }

// Call returns the ids of the nth call and of the item that holds it.
func (ids IDs) Call(n int, freeForm bool) (call, item string) {
	prefix, itemPrefix := "call", "fc"
	if freeForm {
		itemPrefix = "ctc"
	}
	switch ids.dialect {
	case provider.Anthropic:
		prefix = "toolu"
	case provider.Bedrock:
		prefix = "tooluse"
	}
	return fmt.Sprintf("%s_%x%s", prefix, ids.sum[:7], ids.ending(n)), fmt.Sprintf("%s_%x%s", itemPrefix, ids.sum[:20], ids.ending(n))
}

func (ids IDs) ending(n int) string {
	if ids.Signed {
		return fmt.Sprintf("%04x%s", n, signedMark)
	}
	return fmt.Sprintf("%04x000000", n)
}
