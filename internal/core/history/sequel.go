package history

// findSequels marks the results that add to an earlier one for the same call. Providers take those anywhere after it.
func (l *ledger) findSequels() {
	var open map[string]int // the call of each id whose last result leaves room for more
	for i := range l.parts {
		p := &l.parts[i]
		call, isOpen := open[string(p.id())]
		switch {
		case p.IsResult && p.mate != none:
			call = p.mate
		case p.IsResult && isOpen:
			p.sequelOf = call
		default:
			delete(open, string(p.id()))
			continue
		}
		if !p.Interim && !l.parts[call].Async {
			delete(open, string(p.id()))
			continue
		}
		if open == nil {
			open = map[string]int{}
		}
		open[string(p.id())] = call
	}
}

// renameSequels gives the later results of a call that was renamed its new id.
func (l *ledger) renameSequels() {
	for i := range l.parts {
		if p := &l.parts[i]; p.sequelOf != none && l.parts[p.sequelOf].newID != nil {
			p.edited = l.shape.Edit(p, Fix{ID: l.parts[p.sequelOf].newID})
		}
	}
}
