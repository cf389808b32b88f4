package journal

import (
	"hash/crc64"
	"strings"

	"github.com/wholecall/wholecall/internal/text/termtext"
)

// A dimension is something by which turns are filtered and summed.
type dimension string

const (
	byOutcome  dimension = "outcome"
	byFault    dimension = "fault"
	byOrigin   dimension = "origin"
	byUpstream dimension = "upstream"
	byModel    dimension = "model"
	byTool     dimension = "tool"
)

// A label is one thing that is true of a turn, such as that it involved a certain tool.
type label struct {
	dimension dimension
	name      string
}

const maxNameLength = 200

// labelName makes a client's or a model's text fit for an index: short, printable
// and on one line. It leaves its own results alone, so a name can be pasted from
// the output into a filter.
func labelName(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r > '~' }) {
		// Invalid bytes become U+FFFD, as they do in the stored report.
		name = termtext.Line(string([]rune(name[:min(len(name), 2*maxNameLength)])))
	}
	if len(name) > maxNameLength {
		name = strings.ToValidUTF8(name[:maxNameLength], "")
	}
	return name
}

func (l label) String() string { return string(l.dimension) + "=" + l.name }

var maskTable = crc64.MakeTable(crc64.ECMA)

// mask returns the three bits that stand for l in a turn's Bloom filter. With that
// filter in the time index, a search passes over most turns without reading them.
func (l label) mask() int64 {
	h := crc64.Checksum([]byte(l.String()), maskTable)
	return 1<<(h%63) | 1<<(h>>20%63) | 1<<(h>>40%63)
}

// labelText returns the labels, each between two line feeds.
func labelText(shares []share) string {
	text := append(make([]byte, 0, 128), '\n')
	for _, s := range shares {
		text = append(append(text, s.String()...), '\n')
	}
	return string(text)
}
