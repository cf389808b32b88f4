package e2e

import (
	"path"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/e2e/transcript"
	"github.com/wholecall/wholecall/internal/offline/audit"
)

// An earlier edition let these replies through. Each is recorded here as it would have been then: one clean attempt, passed on.
func TestTheAuditFindsTheWrongCallsOfAnEarlierEdition(t *testing.T) {
	for name, wrong := range map[string]bool{
		"chat/free-form-without-finish":            true,
		"chat/free-form-replayed":                  true,
		"chat/call-without-arguments-then-another": true,
		"chat/dropped-after-an-early-finish":       true,
		"chat/restart-under-a-new-id":              true,
		"responses/custom-tool-doubled":            true,
		"responses/restart-numbers-go-back":        true,
		"responses/unknown-call-cut":               true,
		"chat/empty-turn":                          false,
		"chat/name-case":                           false,
		"chat/scalar-as-string":                    false,
	} {
		all, err := transcript.Load("testdata/transcripts/" + path.Dir(name))
		if err != nil {
			t.Fatal(err)
		}
		tr := all[slices.IndexFunc(all, func(tr *transcript.Transcript) bool { return tr.Name == path.Base(name) })]
		r := playInMemory(t, tr, iotest.HalfReader).report
		came := r.Wire.Responses[0]
		came.Bytes, came.Broken = []byte(strings.Join(tr.Replies[0].Frames, "")), tr.Replies[0].Drop
		r.Outcome, r.Faults, r.Attempts = wholecall.Clean, nil, []wholecall.Attempt{{Status: 200, Ending: "clean"}}
		r.Wire.Edition, r.Wire.Responses, r.Wire.Sent = 0, []wholecall.Body{came}, wholecall.Body{ContentType: came.ContentType, Bytes: came.Bytes}

		findings := audit.Turn(r).Findings
		found := slices.ContainsFunc(findings, func(f audit.Finding) bool { return f.Kind != audit.WrongOutcome && f.Kind != audit.MissingFinish })
		if found != wrong {
			t.Errorf("%s: the findings are %+v", name, findings)
		}
	}
}
