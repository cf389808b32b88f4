package anthropic

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/blocks"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// In a thread the server keeps the conversation, and a request that continues it has only the new messages. The
// SDKs keep the history too. When the server says that a thread cannot go on, they replay it all as a new one.

// continues reports whether a request's thread goes on from a stored reply.
func continues(thread rawjson.Value) bool {
	return thread.IsObject() && !thread.Get("type").Is("create")
}

// unansweredPattern finds the ids in the rejection of a turn that leaves calls without results.
var unansweredPattern = regexp.MustCompile(`without .tool_result. blocks[^:]*: ([\w, -]+)`)

// readThreadError notes what a rejection says about the reply that the server has stored.
func readThreadError(end *core.Ending) {
	failure := rawjson.Value(end.Error).Get("error")
	code := failure.Get("details", "error_code")
	end.AlreadyStored = code.Is("thread_already_continued") || code.Is("thread_continue_in_flight")
	if found := unansweredPattern.FindStringSubmatch(failure.Get("message").Text()); found != nil {
		end.Unanswered = strings.Fields(strings.ReplaceAll(found[1], ",", " "))
	}
}

// threadNotFound returns the error on which the SDKs replay a conversation.
func threadNotFound(message string) rawjson.Value {
	details := rawjson.Object("error_code", "thread_not_found")
	return rawjson.Object("type", "error", "error", rawjson.Object("type", "not_found_error", "message", message, "details", details))
}

// Follow implements [core.Follower].
func (d *decoder) Follow(sent *core.Request, f *core.Feedback) []byte {
	body := d.inContainer(sent.Body.JSON())
	if d.Request.Storage == core.AtClient {
		return d.Exchange(&spelling, body, f)
	}
	answer := d.Answer(&spelling, f)
	if answer == nil || d.ID == "" {
		return nil
	}
	thread := body.Get("thread").With("type", "continue").With("previous_message_id", d.ID)
	return body.Without("system", "tools").With("thread", thread).With("messages", rawjson.Array(blocks.Message("user", answer)))
}

// inContainer returns a body that goes on in the container that the reply used, if it used one.
func (d *decoder) inContainer(body rawjson.Value) rawjson.Value {
	switch container := body.Get("container"); {
	case d.container == nil:
		return body
	case container.IsObject():
		return body.With("container", container.With("id", d.container))
	}
	return body.With("container", d.container)
}

// Where an open stream can be neither asked again nor followed, it ends with pausedLine and pause_turn. The SDK
// then goes on, finds the thread gone and replays it, and Restore puts afterPause behind that message.
// Clients store the one and signatures cover the other, so neither may ever change.
const (
	pausedLine = "[wholecall: this reply was cut off, and goes on in the next]"
	afterPause = core.Mark + "Your last reply was cut off, and no tool call in it was run. Go on, and do not repeat what you have said. " +
		"If you were writing a long call, make a smaller one and leave the rest for later turns."
)

// Restore implements [core.Restorer].
func (Dialect) Restore(body []byte) []byte {
	var restored []byte
	for _, restore := range []func(rawjson.Value) rawjson.Value{spelling.WithoutInterrupted, withOwnIDs, withPausesAnswered} {
		if changed := restore(body); changed != nil {
			body, restored = changed, changed
		}
	}
	return restored
}

// withOwnIDs returns a body with the ids that the provider gave, or nil if it has them.
func withOwnIDs(body rawjson.Value) rawjson.Value {
	if !blocks.MayCarry(body) {
		return nil
	}
	var carried blocks.CarriedIDs
	for _, message := range body.Get("messages").Elements() {
		for _, block := range message.Get("content").Elements() {
			carried.Read(block.Get("tool_use_id").Or(block.Get("id")))
		}
	}
	if carried.Edits == nil {
		return nil
	}
	body = rawjson.Apply(body, carried.Edits)
	if carried.ReplyID != "" && continues(body.Get("thread")) {
		body = body.WithPath(carried.ReplyID, "thread", "previous_message_id")
	}
	return body
}

// withPausesAnswered returns a body in which a user speaks after each message that we paused, or nil if one does.
func withPausesAnswered(body rawjson.Value) rawjson.Value {
	if !bytes.Contains(body, []byte(pausedLine)) {
		return nil
	}
	var answered []rawjson.Value
	messages := body.Get("messages").List()
	for i, message := range messages {
		answered = append(answered, message)
		last := blocks.Last(message.Get("content"))
		isAnswered := i+1 < len(messages) && messages[i+1].Get("role").Is("user")
		if message.Get("role").Is("assistant") && blocks.EndsIn(last.Get("text"), pausedLine) && !isAnswered {
			answered = append(answered, blocks.Message("user", []rawjson.Value{spelling.Tell(afterPause)}))
		}
	}
	if len(answered) == len(messages) {
		return nil
	}
	return body.With("messages", rawjson.Array(answered...))
}
