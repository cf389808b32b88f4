package turn

// Progress returns a number that changes whenever the response that is being read brings more than keep-alives.
func (t *Turn) Progress() int {
	if t.current == nil {
		return 0
	}
	return t.current.reader.Output()
}
