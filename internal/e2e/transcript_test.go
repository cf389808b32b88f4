package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/e2e/transcript"
	"github.com/wholecall/wholecall/internal/offline/audit"
	"github.com/wholecall/wholecall/internal/testkit/client"
)

// TestTranscripts plays each transcript twice: through Proxy over sockets, and through Transport one byte at a time.
func TestTranscripts(t *testing.T) {
	dirs, _ := filepath.Glob("testdata/transcripts/*/_base.txt")
	if len(dirs) == 0 {
		t.Fatal("no transcripts")
	}
	for _, base := range dirs {
		all, err := transcript.Load(filepath.Dir(base))
		if err != nil {
			t.Fatal(err)
		}
		for _, tr := range all {
			t.Run(tr.Dialect+"/"+tr.Name+"/proxy", func(t *testing.T) {
				t.Parallel()
				playOverSockets(t, tr).check(t, tr)
			})
			t.Run(tr.Dialect+"/"+tr.Name+"/transport", func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) { playInMemory(t, tr, iotest.OneByteReader).check(t, tr) })
			})
		}
	}
}

// A play is everything seen while a transcript ran.
type play struct {
	mu       sync.Mutex
	requests [][]byte
	reply    *client.Reply
	report   *wholecall.Report
}

// next records a request and returns its reply. The last reply repeats.
func (p *play) next(tr *transcript.Transcript, r *http.Request) transcript.Reply {
	body, _ := io.ReadAll(cmp.Or(r.Body, io.ReadCloser(http.NoBody)))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, body)
	return tr.Replies[min(len(p.requests), len(tr.Replies))-1]
}

type transcriptPolicy struct {
	wholecall.Policy
	EOFIsClean bool
	Fallback   bool // there is a second upstream, which plays the same replies
}

func (p transcriptPolicy) fallbacks(t *testing.T, address string) []wholecall.Upstream {
	if !p.Fallback {
		return nil
	}
	up := upstreamAt(t, address)
	up.Name = "fallback"
	return []wholecall.Upstream{up}
}

func policyOf(t *testing.T, tr *transcript.Transcript) (p transcriptPolicy) {
	if len(tr.Policy) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(tr.Policy))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
	}
	return p
}

func playOverSockets(t *testing.T, tr *transcript.Transcript) *play {
	p, policy := new(play), policyOf(t, tr)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := p.next(tr, r)
		maps.Copy(w.Header(), reply.Header)
		w.WriteHeader(reply.Status)
		for _, frame := range append([]string{""}, reply.Frames...) {
			_, _ = io.WriteString(w, frame)
			w.(http.Flusher).Flush()
		}
		if reply.Drop {
			panic(http.ErrAbortHandler)
		}
	}))
	t.Cleanup(upstream.Close)
	up := upstreamAt(t, upstream.URL)
	up.EOFIsClean = policy.EOFIsClean
	g := startProxy(t, wholecall.Route{Upstreams: append([]wholecall.Upstream{up}, policy.fallbacks(t, upstream.URL)...), Policy: policy.Policy})
	p.reply = post(t, g.client, g.url, tr)
	p.report = <-g.reports
	return p
}

// playInMemory reads each reply through slice, which decides the sizes of the reads.
func playInMemory(t *testing.T, tr *transcript.Transcript, slice func(io.Reader) io.Reader) *play {
	p, policy := new(play), policyOf(t, tr)
	base := roundTripFunc(func(r *http.Request) (*http.Response, error) {
		reply := p.next(tr, r)
		body := slice(strings.NewReader(strings.Join(reply.Frames, "")))
		if reply.Drop {
			body = io.MultiReader(body, iotest.ErrReader(io.ErrUnexpectedEOF))
		}
		return &http.Response{StatusCode: reply.Status, Header: reply.Header.Clone(), Body: io.NopCloser(body)}, nil
	})
	g := startTransport(&wholecall.Transport{Base: base, Policy: policy.Policy, EOFIsClean: policy.EOFIsClean, Fallbacks: policy.fallbacks(t, "http://upstream.test")}, "http://upstream.test")
	p.reply = post(t, g.client, g.url, tr)
	p.report = <-g.reports
	return p
}

func post(t *testing.T, c *http.Client, base string, tr *transcript.Transcript) *client.Reply {
	resp, err := c.Post(base+tr.Path, "application/json", bytes.NewReader(tr.Body))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	stream := !strings.HasPrefix(resp.Header.Get("Content-Type"), "application/json") || strings.Contains(tr.Path, ":streamGenerateContent")
	return client.ReadResponse(tr.Dialect, stream, resp)
}

func (p *play) check(t *testing.T, tr *transcript.Transcript) {
	var calls, wantCalls []string
	for _, c := range p.reply.Calls {
		calls = append(calls, c.Name+" "+c.Args)
	}
	strict, outcome := true, false
	for _, want := range tr.Want {
		switch want.Word {
		case "call":
			wantCalls = append(wantCalls, want.Rest)
		case "unread":
			strict = false
		default:
			outcome = outcome || want.Word == "outcome"
			if problem := p.mismatch(tr, want); problem != "" {
				t.Errorf("want %s %s: %s", want.Word, want.Rest, problem)
			}
		}
	}
	if findings := audit.Turn(p.report).Findings; len(findings) > 0 {
		t.Errorf("the bytes do not bear the report out: %+v", findings)
	}
	if !outcome {
		t.Error("the transcript names no outcome")
	}
	if strict && (!slices.Equal(calls, wantCalls) || len(p.reply.Flaws) > 0 || p.reply.Broken != nil) {
		t.Errorf("got calls %q, want %q; flaws %q; broken: %v", calls, wantCalls, p.reply.Flaws, p.reply.Broken)
	}
	if strict && !p.reply.Finished && (p.reply.Error == "" || len(calls) > 0) {
		t.Error("the response ends with neither a finish nor a clean error")
	}
	if t.Failed() {
		t.Logf("faults: %+v\nthe client got HTTP %d:\n%.6000s", p.report.Faults, p.reply.Status, p.reply.Raw)
	}
}

// mismatch says how a line of the want section is not met, or returns "".
func (p *play) mismatch(tr *transcript.Transcript, want transcript.Line) string {
	var ids, requests []string
	for _, c := range p.reply.Calls {
		ids = append(ids, c.ID)
	}
	for _, body := range p.requests {
		requests = append(requests, map[bool]string{true: "same", false: "changed"}[bytes.Equal(body, tr.Body)])
	}
	words := map[string]string{
		"outcome": string(p.report.Outcome), "faults": strings.Join(p.report.FaultKinds(), " "), "requests": strings.Join(requests, " "),
		"upstream": p.report.Upstream, "status": strconv.Itoa(p.reply.Status), "finish": p.reply.Reason, "ids": strings.Join(ids, " "),
	}
	if got, ok := words[want.Word]; ok {
		return problemIf(got != want.Rest, "got %q", got)
	}
	switch want.Word {
	case "verbatim":
		return problemIf(string(p.reply.Raw) != strings.Join(tr.Replies[len(tr.Replies)-1].Frames, ""), "the bytes differ")
	case "header":
		name, value, _ := strings.Cut(want.Rest, ": ")
		return problemIf(p.reply.Header.Get(name) != value, "got %q", p.reply.Header.Get(name))
	}

	text, err := transcript.Text(want.Rest)
	if err != nil {
		return err.Error()
	}
	last := string(p.requests[len(p.requests)-1])
	switch want.Word {
	case "text":
		return problemIf(p.reply.Text != text, "got %q", p.reply.Text)
	case "reasoning":
		return problemIf(p.reply.Reasoning != text, "got %q", p.reply.Reasoning)
	case "error":
		return problemIf(!strings.Contains(p.reply.Error, text), "got %q", p.reply.Error)
	case "has", "lacks":
		return problemIf(bytes.Contains(p.reply.Raw, []byte(text)) != (want.Word == "has"), "not so")
	case "sent", "unsent":
		return problemIf(strings.Contains(last, text) != (want.Word == "sent"), "the last request is %s", last)
	}
	return "no such check"
}

func problemIf(failed bool, format string, a ...any) string {
	if failed {
		return fmt.Sprintf(format, a...)
	}
	return ""
}
