package history

// Opening returns the first message of a request's conversation that is the user's,
// the model's or a tool's, as a slice of body. It is nil if there is none.
func Opening(shape Shape, body []byte) []byte {
	rules := shape.Rules()
	for _, raw := range rules.request(body).Get(rules.ListKey).Elements() {
		m := Message{Raw: raw}
		shape.Read(&m, nil)
		if m.Role != Other {
			return raw
		}
	}
	return nil
}
