package responses

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"regexp"
	"strings"
)

// A carried id is what a call's id becomes when its client knows the response by another attempt's id.
// Clients store it, so neither of its spellings may ever change:
//
//	W-          check  reply  call    for OpenAI's ids, without their prefixes, in at most 64 characters
//	call  -wholecall-  check  reply   for any others
//
// The reply's id is in base64, since some clients remove other characters from an id.
type carried struct {
	callID, replyID string
	check           string // of the id that the client knows
}

const shortMark, longMark = "W-", "-wholecall-"

var (
	openAICall  = regexp.MustCompile(`^call_([a-zA-Z0-9]{24})$`)
	openAIReply = regexp.MustCompile(`^resp_((?:[0-9a-f]{2}){12,26})$`)
	shortForm   = regexp.MustCompile(`^` + shortMark + `([\w-]{3})([\w-]{16,35})([a-zA-Z0-9]{24})$`)
	longForm    = regexp.MustCompile(`(?s)^(.*)` + longMark + `([\w-]{3})([\w-]+)$`)
)

var idEncoding = base64.RawURLEncoding

// checkOf tells the id that a client knows from that of a later response, which a late result may follow.
func checkOf(shownID string) string {
	sum := sha256.Sum256([]byte(shownID))
	return idEncoding.EncodeToString(sum[:])[:3]
}

func (c carried) String() string {
	call, reply := openAICall.FindStringSubmatch(c.callID), openAIReply.FindStringSubmatch(c.replyID)
	if call == nil || reply == nil {
		return c.callID + longMark + c.check + idEncoding.EncodeToString([]byte(c.replyID))
	}
	packed, _ := hex.DecodeString(reply[1]) // the pattern has checked it
	return shortMark + c.check + idEncoding.EncodeToString(packed) + call[1]
}

func parseCarried(id string) (c carried, ok bool) {
	if strings.Contains(id, longMark) {
		if m := longForm.FindStringSubmatch(id); m != nil {
			reply, err := idEncoding.DecodeString(m[3])
			return carried{m[1], string(reply), m[2]}, err == nil
		}
	}
	if m := shortForm.FindStringSubmatch(id); m != nil {
		reply, err := idEncoding.DecodeString(m[2])
		return carried{"call_" + m[3], "resp_" + hex.EncodeToString(reply), m[1]}, err == nil
	}
	return carried{}, false
}

// ShownID implements [core.Carrier].
func (s *encoder) ShownID() string {
	if !s.streams || s.ownID {
		return ""
	}
	return storedID(s.request, s.response)
}

// Carry implements [core.Carrier].
func (s *encoder) Carry(callID, replyID string) string {
	return carried{callID, replyID, checkOf(s.ShownID())}.String()
}
