package web

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/observe/journal"
)

const (
	idLength   = 16
	leastOfID  = 6 // letters, in a longer text
	maxPasted  = 1 << 20
	maxGuesses = 100
	maxReplies = 500 // the newest refusals are searched for a reply
)

var (
	word = regexp.MustCompile(`\\[nrt]|[A-Za-z]+`)

	// replyID matches what tells one reply from another. Ollama's has only its time.
	replyID = regexp.MustCompile(`(?:id|Id|created_at)\\?["']: ?\\?["']([\w:.+-]{8,})`)
)

// find returns the id of the turn that a pasted text is about: an id, an error message, a line of a log, or a reply.
func (s Sources) find(r *http.Request) (any, error) {
	text, err := io.ReadAll(io.LimitReader(r.Body, maxPasted))
	if err != nil || s.Journal == nil {
		return nil, &refusal{http.StatusBadRequest, "There is nothing to search."}
	}
	guesses, sure := guessIDs(string(text))
	for _, id := range guesses[:min(len(guesses), maxGuesses)] {
		if _, err := s.Journal.Get(r.Context(), id); !errors.Is(err, journal.ErrNotFound) {
			return id, nil // opening the turn shows any other error
		}
	}
	if sure != "" { // the turn may not have ended yet
		return sure, nil
	}
	return s.findReply(r.Context(), text)
}

// guessIDs returns what may be an id or its start, the likeliest first. An id may be wrapped over lines, or clipped.
// sure is one that is whole and is called a turn's, or that stands alone.
func guessIDs(text string) (guesses []string, sure string) {
	words := slices.DeleteFunc(word.FindAllString(text, -1), func(w string) bool { return w[0] == '\\' })
	for i, first := range slices.Backward(words) {
		named := i > 0 && slices.Contains([]string{"turn", "id"}, strings.ToLower(words[i-1]))
		if !named && i > 0 && len(first) != idLength {
			continue
		}
		if len(first) == idLength && first == strings.ToLower(first) && (len(words) == 1 || named && !strings.EqualFold(words[i-1], "id")) && sure == "" {
			sure = first
		}
		var starts []string
		for id, rest := "", words[i:]; len(id) < idLength && len(rest) > 0; rest = rest[1:] {
			id += strings.ToLower(rest[0])
			if len(id) >= leastOfID || len(words) == 1 {
				starts = append(starts, id[:min(len(id), idLength)])
			}
		}
		slices.Reverse(starts)
		guesses = append(guesses, starts...)
	}
	return guesses, sure
}

// findReply looks for a refusal that has no message of ours, and so no turn id, such as a filtered turn.
func (s Sources) findReply(ctx context.Context, text []byte) (string, error) {
	if match := replyID.FindSubmatch(text); match != nil {
		searched := 0
		for turn, err := range s.Journal.All(ctx, journal.Filter{Outcome: wholecall.Refused}) {
			if err == nil && turn.Wire != nil && bytes.Contains(turn.Wire.Sent.Bytes, match[1]) {
				return turn.ID, nil
			}
			searched++
			if searched == maxReplies {
				break
			}
		}
	}
	return "", &refusal{http.StatusNotFound, "There is no turn id in this, and it is no reply that was refused lately. " +
		"An id is 16 letters. It ends each error message from wholecall, and is in the " + wholecall.TurnHeader + " header of each reply."}
}
