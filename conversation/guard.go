package conversation

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/wholecall/wholecall/internal/text/textfile"
)

// ErrOutcomeUnknown is returned for a call that was started and never recorded
// as ended. Its wording is meant for the model: pass it to [Conversation.Answer].
var ErrOutcomeUnknown = errors.New("the call was interrupted, so its outcome is unknown; check whether it took effect before repeating it")

// A Guard runs each call at most once, among all goroutines and processes that share its directory.
type Guard struct {
	// Dir holds a record of each call, with its output. It is made if it is missing,
	// has to be on a local disk, and may be removed once its conversations are over.
	Dir string
}

// A record is written before a call runs, and again after.
type record struct {
	Version int    `json:"version"`
	Ended   bool   `json:"ended"`
	Output  []byte `json:"output,omitempty"`
	Failed  bool   `json:"failed,omitempty"`
	Error   string `json:"error,omitempty"`
}

const (
	recordVersion = 1
	lockPoll      = 10 * time.Millisecond
)

// Do calls run and returns its result, unless a call with that Key was started
// before. Then it waits, as long as ctx allows, for that one to end and returns its
// output and the text of its error. If that one crashed or panicked, or its
// result could not be written, the error is [ErrOutcomeUnknown].
func (g Guard) Do(ctx context.Context, call Call, run func() (string, error)) (string, error) {
	if g.Dir == "" || call.Key == "" {
		return "", errors.New("conversation: a Guard needs a Dir, and a call with a Key")
	}
	if err := os.MkdirAll(g.Dir, 0o700); err != nil {
		return "", fmt.Errorf("conversation: guard: %w", err)
	}
	sum := sha256.Sum256([]byte(call.Key)) // a caller's own key need not be a file name
	base := filepath.Join(g.Dir, hex.EncodeToString(sum[:16]))

	// The system frees the lock of a process that dies, which tells a crash from a slow call.
	lock := flock.New(base + ".lock")
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return "", fmt.Errorf("conversation: guard: wait for the call, which may be running elsewhere: %w", err)
	}
	file := base + ".json"
	if data, err := os.ReadFile(file); err == nil {
		return replay(data)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%w (%w)", ErrOutcomeUnknown, err)
	}
	if err := (record{}).write(file); err != nil {
		return "", fmt.Errorf("conversation: guard: the call was not run: %w", err)
	}
	output, err := run()
	// An error here is not the call's: returning it would invite a second run. The record stays at "unknown".
	_ = record{Ended: true, Output: []byte(output), Failed: err != nil, Error: describe(err)}.write(file)
	return output, err
}

func (r record) write(file string) error {
	r.Version = recordVersion
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return textfile.Write(file, data)
}

func replay(data []byte) (string, error) {
	var r record
	if json.Unmarshal(data, &r) != nil || r.Version != recordVersion || !r.Ended {
		return "", ErrOutcomeUnknown
	}
	if r.Failed {
		return string(r.Output), errors.New(r.Error)
	}
	return string(r.Output), nil
}
