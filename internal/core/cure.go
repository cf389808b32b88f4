package core

// A Cure is a change to a request that a provider has rejected. Package history applies it.
type Cure struct {
	Kind FaultKind // what the rejection complains of
	// Where is what the rejection points at, such as a block or an item id, if the remedy needs that.
	Where string
}
