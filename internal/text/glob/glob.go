// Package glob matches tool and model names. Unlike path.Match, it gives no
// meaning to slashes or brackets, which such names contain.
package glob

import "unicode/utf8"

// Match reports whether name fits pattern, where * stands for any run of characters and ? for one.
func Match(pattern, name string) bool {
	p, n := 0, 0
	star, resume := -1, 0 // the last * seen, and where its run ends so far
	for n < len(name) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume = p, n
			p++
		case p < len(pattern) && pattern[p] == '?':
			_, size := utf8.DecodeRuneInString(name[n:])
			p, n = p+1, n+size
		case p < len(pattern) && pattern[p] == name[n]:
			p, n = p+1, n+1
		case star >= 0:
			_, size := utf8.DecodeRuneInString(name[resume:])
			resume += size
			p, n = star+1, resume
		default:
			return false
		}
	}
	for p < len(pattern) && pattern[p] == '*' {
		p++
	}
	return p == len(pattern)
}
