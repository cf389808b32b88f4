package conversation

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/text/textfile"
)

const (
	fileFormat  = "wholecall-conversation"
	fileVersion = 1
	maxFileSize = 1 << 30
)

// A header is all that every version of the file has in common.
type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type savedState struct {
	header
	ID         string            `json:"id"`
	Dialect    Dialect           `json:"dialect"`
	Checkpoint int               `json:"checkpoint"`
	Answers    []*answer         `json:"answers,omitempty"` // one for each call after the checkpoint; null while pending
	Failures   []Failure         `json:"failures,omitempty"`
	History    []json.RawMessage `json:"history,omitempty"`
}

// Save replaces a file, atomically and durably, with the history, its open
// calls and its failures. A new file is private to the user. Save after Commit
// and before running calls, so that they are still pending after a crash.
func (c *Conversation) Save(file string) error {
	c.saving.Lock()
	defer c.saving.Unlock()
	data, err := c.encodeState()
	if err == nil && len(data) > maxFileSize {
		err = fmt.Errorf("it would be larger than the limit of %d bytes", maxFileSize)
	}
	if err == nil {
		err = textfile.Write(file, data)
	}
	if err != nil {
		return fmt.Errorf("conversation: save %s: %w", file, err)
	}
	return nil
}

func (c *Conversation) encodeState() ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := savedState{header: header{fileFormat, fileVersion}, ID: c.id, Dialect: c.dialect, Checkpoint: c.checkpoint, Failures: c.failures}
	for _, open := range c.open {
		state.Answers = append(state.Answers, open.answer)
	}
	data, err := json.Marshal(state)
	if err != nil {
		return nil, err
	}
	// The messages are spliced in, since encoding would respell them and so change their calls' keys.
	return append(rawjson.Value(data).With("history", rawjson.Array(c.messages...)), '\n'), nil
}

// Load reads a file that Save wrote. Tools are not saved, and are given as for New.
func Load(file string, tools ...Tool) (*Conversation, error) {
	state, err := readState(file)
	if err != nil {
		return nil, fmt.Errorf("conversation: load %s: %w", file, err)
	}
	c, err := New(state.Dialect, tools...)
	if err != nil {
		return nil, err
	}
	if err := c.restore(state); err != nil {
		return nil, fmt.Errorf("conversation: load %s: the file is damaged: %w", file, err)
	}
	return c, nil
}

func readState(file string) (*savedState, error) {
	if file == "-" {
		file = "./-" // not standard input
	}
	data, err := textfile.Read(file, nil, maxFileSize)
	if err != nil {
		return nil, err
	}
	var state savedState
	switch err := json.Unmarshal(data, &state.header); {
	case err != nil:
		return nil, fmt.Errorf("not a saved conversation: %w", err)
	case state.Format != fileFormat || state.Version < 1:
		return nil, errors.New("not a saved conversation")
	case state.Version > fileVersion:
		return nil, fmt.Errorf("its format is version %d, and this program reads up to version %d; build it with a newer wholecall", state.Version, fileVersion)
	}
	return &state, json.Unmarshal(data, &state)
}

func (c *Conversation) restore(state *savedState) error {
	if state.ID == "" || state.Checkpoint < 0 || state.Checkpoint > len(state.History) {
		return errors.New("its id or checkpoint is wrong")
	}
	c.id, c.failures = state.ID, state.Failures
	if err := c.Add(state.History[:state.Checkpoint]); err != nil {
		return err
	}
	turn, err := c.api.encode([]any{state.History[state.Checkpoint:]})
	if err != nil || len(turn) == 0 {
		return err
	}
	c.messages = append(c.messages, turn...)
	if c.open, err = c.readCalls(turn, c.checkpoint); err != nil {
		return err
	}
	if len(c.open) != len(state.Answers) {
		return errors.New("its answers do not match its open calls")
	}
	for i, answer := range state.Answers {
		c.open[i].answer = answer
	}
	if len(c.pending()) == 0 {
		return errors.New("no call is open after its checkpoint")
	}
	return nil
}
