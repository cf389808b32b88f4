package metrics

import (
	"strings"
	"sync"
)

const (
	// maxLabelBytes is the longest label value; a longer one is cut.
	maxLabelBytes = 64

	// overflow stands for every value that came after a label's set was full.
	overflow = "(other)"
)

// A labelSet bounds the values of one label. The first ones seen keep their
// name for the life of the process, so that no series ever changes meaning.
type labelSet struct {
	limit int

	mu     sync.RWMutex // guards values
	values map[string]string
}

func newLabelSet(limit int) *labelSet {
	return &labelSet{limit: limit, values: make(map[string]string, limit)}
}

// value returns the label value that stands for untrusted text.
func (s *labelSet) value(text string) string {
	// Prometheus panics on invalid UTF-8, which cutting can itself produce.
	text = strings.ToValidUTF8(text[:min(len(text), maxLabelBytes)], "?")

	s.mu.RLock()
	kept, known := s.values[text]
	full := len(s.values) >= s.limit
	s.mu.RUnlock()
	switch {
	case known:
		return kept
	case full:
		return overflow
	}
	return s.admit(text)
}

func (s *labelSet) admit(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if kept, known := s.values[text]; known {
		return kept
	}
	if len(s.values) >= s.limit {
		return overflow
	}
	kept := strings.Clone(text) // text may be the start of a very large string
	s.values[kept] = kept
	return kept
}
