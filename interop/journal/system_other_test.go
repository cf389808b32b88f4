//go:build !linux

package journal_test

import (
	"os"
	"testing"
)

func limitFileSize(t *testing.T, _ int, _ uint64) (lift func()) {
	t.Skip("needs Linux to limit the files of a running process")
	return nil
}

func openTerminal(t *testing.T) (terminal, screen *os.File) {
	t.Skip("needs Linux to open a terminal")
	return nil, nil
}
