package assemble

import (
	"strings"

	"github.com/wholecall/wholecall/internal/core"
)

// nameParts gathers a name that may come once, on every part, or in pieces.
type nameParts struct {
	first, last, joined string
	count               int
	varies              bool
}

const maxJoinedName = 256

func (n *nameParts) add(piece string) (held int) {
	n.count++
	if n.count == 1 {
		n.first, held = piece, len(piece)
	}
	if len(n.joined) <= maxJoinedName {
		n.joined += piece
	}
	n.varies, n.last = n.varies || piece != n.first, piece
	return held
}

// resolve returns the name and the fault that hid it. The name is empty if the pieces allow no single reading.
func (n *nameParts) resolve(parts int, tools core.Tools) (string, core.FaultKind) {
	switch {
	case n.count <= 1:
		return n.first, ""
	case tools.Has(n.joined) && (n.varies || !tools.Has(n.first) || n.count < parts):
		return n.joined, core.NameSplit
	case !n.varies:
		return n.first, core.NameRepeated
	case strings.HasPrefix(n.last, n.first) && tools.Has(n.last) && !tools.Has(n.first):
		return n.last, core.NameSplit
	case len(tools) == 0:
		return n.joined, core.NameSplit
	}
	return "", ""
}
