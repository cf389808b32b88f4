package stage

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
)

// A preview shows a turn's first call as it is written, under the hold mode "ends". From that call on, the
// upstream's own frames go out, each fragment once the next has come. The last one waits for the verdict, with all that follows.
type preview struct {
	waiting   []byte // frames
	fragments int
	begun     bool // the call has
	isOff     bool // its frames would not fit what the client has
	output    int  // how much the call's first frame found shown or queued
	queued    int
}

// Frame follows the events of each frame, in an attempt that may be previewed.
// extendsCall says that it held more of the first call's arguments.
func (a *Attempt) Frame(frame []byte, extendsCall bool) {
	s, p := a.stage, &a.preview
	if !a.hasCall {
		p.output, p.queued = s.shown.Output+a.textLength, len(a.queue)
		return
	}
	if !p.begun {
		p.begun, p.isOff = true, p.output != s.shown.Output+a.textLength // that frame's text would be shown twice
	}
	if extendsCall {
		p.fragments++
	}
	if extendsCall && p.fragments > 1 && !p.isOff && !a.edited {
		if !s.previewed {
			a.sendFront(min(p.queued, slices.IndexFunc(a.queue, func(it item) bool { return it.Kind == core.CallPart })))
			if settler, ok := encoderAs[interface{ Settle([]byte) []byte }](s); ok { // it keeps back the end of the last block
				s.out = settler.Settle(s.out)
			}
		}
		s.out, p.waiting, s.open, s.previewed = append(s.out, p.waiting...), p.waiting[:0], true, true
	}
	if !p.isOff {
		p.waiting = append(p.waiting, frame...)
	}
}

// standsAsItCame reports whether a verdict's calls are whole in the upstream's own frames.
func (a *Attempt) standsAsItCame(v *judge.Verdict) bool {
	misleads := func(kind core.FaultKind) bool { return kind == core.IndexReused || kind == core.NameRepeated }
	isChanged := func(c judge.Judged) bool {
		return c.Repeated || c.Name != c.Draft.Name || c.Draft.ID != "" && c.ID != c.Draft.ID || !bytes.Equal(c.Args, c.Raw) ||
			slices.ContainsFunc(c.Draft.Mended, misleads)
	}
	return v.Ending == judge.EndClean && !a.edited && !slices.ContainsFunc(v.Calls, isChanged)
}

// EndPreview sends the frames that waited for the verdict.
func (a *Attempt) EndPreview() { a.stage.out = append(a.stage.out, a.preview.waiting...) }

// Previewed reports whether the client has been shown part of a call.
func (s *Stage) Previewed() bool { return s.previewed }
