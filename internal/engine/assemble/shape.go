package assemble

import "github.com/wholecall/wholecall/internal/text/braces"

// A shape follows brackets and strings in arguments as they arrive. It only steers
// assembly and stops runaways: the verdict reads the text afresh.
type shape struct {
	braces.Scanner
	opened              bool // there has been a bracket or a string
	space, longestSpace int  // runs of white space outside strings
}

func (s *shape) scan(text []byte) {
	for _, c := range text {
		switch {
		case s.Read(c):
			s.opened, s.space = true, 0
		case c == ' ' || c == '\n' || c == '\t' || c == '\r':
			s.space++
			s.longestSpace = max(s.longestSpace, s.space)
		default:
			s.space = 0
		}
	}
}
