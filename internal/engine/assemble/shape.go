package assemble

// A shape follows brackets and strings in arguments as they arrive. It only steers
// assembly and stops runaways: the verdict reads the text afresh.
type shape struct {
	depth                      int
	opened, inString, escaping bool
	space, longestSpace        int // runs of white space outside strings
}

func (s *shape) scan(text []byte) {
	for _, c := range text {
		switch {
		case s.escaping:
			s.escaping = false
		case s.inString:
			s.escaping, s.inString = c == '\\', c != '"'
		case c == ' ' || c == '\n' || c == '\t' || c == '\r':
			s.space++
			s.longestSpace = max(s.longestSpace, s.space)
		default:
			s.space = 0
			switch c {
			case '"':
				s.opened, s.inString = true, true
			case '{', '[':
				s.opened = true
				s.depth++
			case '}', ']':
				s.depth--
			}
		}
	}
}
