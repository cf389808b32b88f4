package core

// This file holds what a dialect does so that stored and signed turns can be recovered.
// The proxy keeps nothing between turns for them: what the next request needs travels with the client.

// A Storage says who keeps a conversation.
type Storage uint8

const (
	// AtClient means that each request brings the whole history.
	AtClient Storage = iota

	// ByReplyID means that the provider may keep each reply, for the next request to name by its id.
	// A request can be sent again, with or without feedback. Once the client has one attempt's id,
	// another attempt is delivered only if it has calls to carry its own: see Carrier.
	ByReplyID

	// InThread means that the provider keeps each whole reply, and lets it be continued only once.
	// A cut or capped request is sent again, and a reply that was kept is followed: see Follower.
	InThread

	// InConversation means that every reply is added to one list at the provider.
	// A request is never sent again, and only a reply that ended cleanly is followed.
	InConversation
)

// A Carrier is an Encoder whose client keeps the id of the first attempt that it was shown.
type Carrier interface {
	// ShownID returns the reply id that has gone to the client, or "" if none has.
	ShownID() string

	// Carry returns a call's id with the id of the reply that wrote it added, for Restore to take out again.
	// It is called for each call that is released from a reply whose Ending.ID is not ShownID.
	Carry(callID, replyID string) string
}

// A Restorer is a Dialect whose recovery leaves marks in what the client stores: carried ids, and interrupted reasoning.
type Restorer interface {
	// Restore returns a request's JSON as the provider must see it, or nil if it has no mark.
	// Every request passes through it, so it must be cheap where there is none.
	Restore(body []byte) []byte
}

// A Follower is a Decoder that can answer its own reply, as the client would have done. That is how a fault is put
// to the model where the request cannot be sent again: the server has acted on it, or has stored the reply.
type Follower interface {
	// Follow is called after End. It returns the body of the turn after the reply to sent: that reply, by its id or in
	// full with all that the server did in it, and then f's Results or Note. It returns nil if there can be no such turn.
	// f's Calls have the ids that the reply gave them. The reply ended cleanly, or was cut and then reported AlreadyStored.
	Follow(sent *Request, f *Feedback) []byte
}

// InterruptedLine ends a block of reasoning that was cut off while it was being shown.
// Clients store it, and Restore knows such a block by it, so it must never change.
const InterruptedLine = "[wholecall: this reasoning was cut off, and starts again]"

// An Interrupter is an Encoder that can leave behind a block of bound Reasoning that it has begun to show.
type Interrupter interface {
	// Interrupt ends the open block with InterruptedLine and no signature. It is called before
	// NextAttempt, and the next attempt's blocks then follow as if that block had never been shown.
	Interrupt(dst []byte) []byte
}

// A PathUnstreamer is a Dialect whose path, not its body, says whether the reply is streamed.
type PathUnstreamer interface {
	// UnstreamedPath returns the path and query for a Change that is Unstreamed.
	UnstreamedPath(path, query string) (string, string)
}

// Mark starts every line that wholecall writes to the model.
const Mark = "[wholecall] "
