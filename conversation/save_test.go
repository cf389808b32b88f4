package conversation_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/conversation"
)

func golden(tb testing.TB) string {
	data, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		tb.Fatal(err)
	}
	return strings.TrimSpace(string(data))
}

func loadText(t *testing.T, text string) (*conversation.Conversation, error) {
	file := filepath.Join(t.TempDir(), "talk.json")
	must(t, os.WriteFile(file, []byte(text), 0o600))
	return conversation.Load(file, tools...)
}

func TestVersion1StaysReadable(t *testing.T) {
	c, err := loadText(t, "\ufeff"+golden(t)+"\r\n")
	must(t, err)
	// A key that changed between releases would let a guarded call run again.
	if calls := c.Pending(); len(calls) != 1 || calls[0].ID != "a" || calls[0].Key != "aae882ed87ef526d12edcd1746ea62d8" {
		t.Errorf("pending: %q", calls)
	}
	file := filepath.Join(t.TempDir(), "again.json")
	must(t, c.Save(file))
	if data, err := os.ReadFile(file); err != nil || string(data) != golden(t)+"\n" {
		t.Errorf("saved again as %s (%v)", data, err)
	}
}

func TestLoadSaysWhatIsWrong(t *testing.T) {
	for _, tc := range []struct{ old, new, want string }{
		{`"version":1,"id":"`, `"version":2,"id":{},"x":"`, "version 2, and this program reads up to version 1"},
		{`wholecall-conversation`, `other`, "not a saved conversation"},
		{`]}]}`, ``, "not a saved conversation"},
		{`"chat"`, `"cohere"`, "unknown dialect"},
		{`"checkpoint":1`, `"checkpoint":3`, "damaged"},
		{`"checkpoint":1`, `"checkpoint":2`, "damaged"},
		{`[null,`, `[`, "damaged"},
		{`[null,`, `[{},`, "damaged"},
	} {
		if _, err := loadText(t, strings.Replace(golden(t), tc.old, tc.new, 1)); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("with %s: got %v, want %q", tc.new, err, tc.want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(golden(f))
	f.Fuzz(func(t *testing.T, text string) {
		c, err := loadText(t, text)
		if err != nil {
			return
		}
		for _, call := range c.Pending() {
			must(t, c.Answer(call, "done", nil))
		}
		must(t, c.Add(`{"role":"user","content":"hi"}`))
	})
}
