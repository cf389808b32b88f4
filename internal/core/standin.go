package core

// A StandInWriter is an Encoder of a dialect that states a call several times. In place of a long
// one it writes short stand-ins, so that the response need not be in memory that many times over.
type StandInWriter interface {
	// Expand returns the bytes for the client, in pieces that point into out, which ends
	// with what Close wrote, and into the Encoder's one copy of each call.
	Expand(out []byte) [][]byte
}
