package plan_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/e2e/transcript"
	"github.com/wholecall/wholecall/internal/engine/plan"
)

// A script answers with a transcript's replies, of which the last repeats.
type script struct{ replies []transcript.Reply }

func (s *script) RoundTrip(*http.Request) (*http.Response, error) {
	reply := s.replies[0]
	s.replies = s.replies[min(1, len(s.replies)-1):]
	body := io.NopCloser(strings.NewReader(strings.Join(reply.Frames, "")))
	return &http.Response{StatusCode: reply.Status, Header: reply.Header.Clone(), Body: body, ContentLength: -1}, nil
}

func play(t *testing.T, tr *transcript.Transcript) {
	var policy struct {
		wholecall.Policy
		Fallback bool
	}
	if err := json.Unmarshal(tr.Policy, &policy); err != nil && len(tr.Policy) > 0 {
		t.Fatal(err)
	}
	guard := &wholecall.Transport{Base: &script{tr.Replies}, Policy: policy.Policy}
	if policy.Fallback {
		guard.Fallbacks = []wholecall.Upstream{{URL: &url.URL{Scheme: "http", Host: "fallback.test"}}}
	}
	resp, err := (&http.Client{Transport: guard}).Post("http://upstream.test"+tr.Path, "application/json", bytes.NewReader(tr.Body))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body) // package e2e checks what it says
}

func TestEveryRowHasATranscript(t *testing.T) {
	counts := plan.CountRows(t)
	bases, _ := filepath.Glob("../../e2e/testdata/transcripts/*/_base.txt")
	for _, base := range bases {
		all, err := transcript.Load(filepath.Dir(base))
		if err != nil {
			t.Fatal(err)
		}
		for _, tr := range all {
			synctest.Test(t, func(t *testing.T) { play(t, tr) })
		}
	}
	for name, count := range counts {
		if count == 0 {
			t.Errorf("no transcript is decided by the row %q", name)
		}
	}
}
