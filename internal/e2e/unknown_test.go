package e2e

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
	"github.com/wholecall/wholecall/wholecalltest"
)

// A specimen is a healthy reply, with reasoning, text and calls, into which something unknown is put.
type specimen struct {
	client.Request
	header http.Header
	frames []frame.Frame
	random *rand.Rand
}

// A novelty is a reply that holds something unknown, whose name must reach the client.
type novelty struct {
	name, where string
	frames      []frame.Frame
	fails       bool // it is an error
}

func TestTheUnknownArrivesAfterOneRequest(t *testing.T) {
	for i, dialect := range dialects {
		for _, stream := range []bool{true, false} {
			s := newSpecimen(t, client.Request{Dialect: dialect, Stream: stream, Thinking: true, Tools: []client.Tool{writeTool}})
			s.random = rand.New(rand.NewPCG(4, uint64(i)))
			for kind, novelties := range []iter.Seq[novelty]{s.withFields, s.withEvents, s.withBlocks, s.withErrors} {
				t.Run(fmt.Sprintf("%s/stream=%t/%s", dialect, stream, []string{"fields", "events", "blocks", "errors"}[kind]), func(t *testing.T) {
					s.check(t, novelties)
				})
			}
		}
	}
}

func newSpecimen(t *testing.T, request client.Request) *specimen {
	path, body, _ := request.Build()
	healthy := httptest.NewRecorder()
	(&wholecalltest.Upstream{Model: scripted, Fragment: 40, Tag: "t"}).ServeHTTP(healthy, httptest.NewRequest(http.MethodPost, path, bytes.NewReader(body)))
	s := &specimen{Request: request, header: http.Header{"Content-Type": healthy.Header()["Content-Type"]}}
	s.frames = slices.Collect(frame.All(s.framing(), healthy.Body.Bytes()))
	if len(s.frames) == 0 {
		t.Fatalf("the mock answered %q", healthy.Body)
	}
	return s
}

func (s *specimen) framing() frame.Framing {
	switch {
	case !s.Stream:
		return frame.Document{}
	case s.Dialect == "bedrock":
		return new(frame.AWS)
	case s.Dialect == "ollama":
		return new(frame.Lines)
	}
	return new(frame.SSE)
}

func (s *specimen) check(t *testing.T, novelties iter.Seq[novelty]) {
	var body []byte
	requests := 0
	g := startTransport(&wholecall.Transport{Base: roundTripFunc(func(*http.Request) (*http.Response, error) {
		requests++
		return &http.Response{StatusCode: http.StatusOK, Header: s.header.Clone(), Body: io.NopCloser(bytes.NewReader(body))}, nil
	})}, "http://upstream.test")

	for n := range novelties {
		body, requests = nil, 0
		for _, f := range n.frames {
			body = s.framing().Append(body, f)
		}
		reply, err := s.Do(t.Context(), g.client, g.url)
		if err != nil {
			t.Fatal(err)
		}
		report := <-g.reports
		arrived := bytes.Contains(reply.Raw, []byte(n.name)) || strings.EqualFold(reply.Header.Get("X-Amzn-Errortype"), n.name)
		right := isMeant(reply.Calls) && report.Outcome == wholecall.Clean
		if n.fails {
			right = len(reply.Calls) == 0 && report.Outcome == wholecall.Failed
		}
		if !arrived || requests != 1 || !right {
			t.Errorf("%s: arrived %t after %d requests, with %d calls; %s %v", n.where, arrived, requests, len(reply.Calls), report.Outcome, report.FaultKinds())
		}
	}
}

// newName returns a name that no provider uses, and whose letters spell no word that a provider does.
func (s *specimen) newName() string {
	name := []byte("zq_")
	for range 8 {
		name = append(name, "bcdfghjklmnpqvwxz"[s.random.IntN(17)])
	}
	return string(name)
}

// with returns the frames with new data in the one at i.
func (s *specimen) with(i int, data rawjson.Value) []frame.Frame {
	frames := slices.Clone(s.frames)
	frames[i].Raw, frames[i].Data = nil, data
	return frames
}

// walk visits v and all values inside it, but for a call's arguments.
func walk(v rawjson.Value, path string, visit func(v rawjson.Value, path string)) {
	visit(v, path)
	for key, member := range v.Members() {
		if !slices.Contains([]string{"input", "args", "arguments"}, string(key)) {
			walk(member, path+"."+string(key), visit)
		}
	}
	for _, element := range v.Elements() {
		walk(element, path+"[]", visit)
	}
}

// withFields adds a field to each object in turn.
func (s *specimen) withFields(yield func(novelty) bool) {
	for i, f := range s.frames {
		walk(f.Data, fmt.Sprintf("frame %d %s ", i, f.Name), func(object rawjson.Value, path string) {
			if object.IsObject() {
				name := s.newName()
				value := rawjson.Array(rawjson.Value(randomValue(s.random, 2)), rawjson.Int(1))
				yield(novelty{name: name, where: path, frames: s.with(i, rawjson.Replace(f.Data, object, object.With(name, value)))})
			}
		})
	}
}

// withEvents puts an event before each frame in turn.
func (s *specimen) withEvents(yield func(novelty) bool) {
	for i := 0; s.Stream && i < len(s.frames); i++ {
		name := s.newName()
		event := frame.Frame{Data: rawjson.Object("type", name, "data", rawjson.Value(randomObject(s.random, 2)))}
		if s.frames[0].Name != "" {
			event.Name = name
		}
		yield(novelty{name: name, where: fmt.Sprint("before frame ", i), frames: slices.Insert(slices.Clone(s.frames), i, event)})
	}
}

// withErrors ends the reply with an error in place of each frame in turn, up to its finish.
func (s *specimen) withErrors(yield func(novelty) bool) {
	for i := range s.frames {
		name := s.newName()
		details := rawjson.Object("type", name, "code", name, "message", "No.")
		failure := frame.Frame{Data: rawjson.Object("error", details)}
		switch {
		case s.Dialect == "bedrock" && s.Stream:
			failure = frame.Frame{Kind: frame.Failure, Name: name, Data: rawjson.Object("message", "No.")}
		case s.Dialect == "bedrock":
			failure.Data = rawjson.Object("__type", name, "message", "No.")
		case s.frames[0].Name != "":
			failure.Name, failure.Data = "error", failure.Data.With("type", "error")
		}
		yield(novelty{name: name, where: fmt.Sprint("after frame ", i), frames: append(slices.Clone(s.frames[:i]), failure), fails: true})
	}
}

// withBlocks puts a block, item or part at each place in turn: one that is plain data, and one that looks like a call.
func (s *specimen) withBlocks(yield func(novelty) bool) {
	for _, body := range []rawjson.Value{rawjson.Object("note", "x"), rawjson.Object("id", "n1", "call_id", "n2", "action", "x")} {
		if streams, numbered := numberedStreams[s.Dialect]; numbered && s.Stream {
			s.withNumberedBlocks(streams, body, yield)
			continue
		}
		for i, f := range s.frames {
			walk(f.Data, "", func(list rawjson.Value, path string) {
				if !list.IsArray() || !slices.ContainsFunc([]string{".content", ".output", ".parts"}, func(key string) bool { return strings.HasSuffix(path, key) }) {
					return
				}
				for at := range len(list.List()) + 1 {
					name := s.newName()
					longer := rawjson.Array(slices.Insert(list.List(), at, s.block(name, body))...)
					yield(novelty{name: name, where: fmt.Sprintf("%s in frame %d, %s at %d", body, i, path, at), frames: s.with(i, rawjson.Replace(f.Data, list, longer))})
				}
			})
		}
	}
}

func (s *specimen) block(name string, body rawjson.Value) rawjson.Value {
	if s.Dialect == "bedrock" || s.Dialect == "gemini" {
		return rawjson.Object(name, body)
	}
	return body.With("type", name)
}

// A numberedStream has events that start and stop each block.
type numberedStream struct{ index, start, stop, holder string }

var numberedStreams = map[string]numberedStream{
	"anthropic": {"index", "content_block_start", "content_block_stop", "content_block"},
	"bedrock":   {"contentBlockIndex", "contentBlockStart", "contentBlockStop", "start"},
	"responses": {"output_index", "response.output_item.added", "response.output_item.done", "item"},
}

func (s *specimen) withNumberedBlocks(n numberedStream, body rawjson.Value, yield func(novelty) bool) {
	places := []int{slices.IndexFunc(s.frames, func(f frame.Frame) bool { return f.Data.Get(n.index) != nil })}
	for i, f := range s.frames {
		if f.Name == n.stop {
			places = append(places, i+1)
		}
	}
	for index, place := range places {
		name := s.newName()
		block, frames := s.block(name, body), slices.Clone(s.frames)
		for i := place; i < len(frames); i++ {
			f := &frames[i]
			if later, ok := f.Data.Get(n.index).Int(); ok {
				f.Raw, f.Data = nil, f.Data.With(n.index, later+1)
			} else if output := f.Data.Get("response", "output"); output != nil {
				f.Raw, f.Data = nil, rawjson.Replace(f.Data, output, rawjson.Array(slices.Insert(output.List(), index, block)...))
			}
		}
		start := frame.Frame{Name: n.start, Data: rawjson.Object("type", n.start, n.index, index, n.holder, block)}
		stop := frame.Frame{Name: n.stop, Data: rawjson.Object("type", n.stop, n.index, index)}
		if s.Dialect == "responses" {
			stop.Data = stop.Data.With(n.holder, block)
		}
		yield(novelty{name: name, where: fmt.Sprintf("%s at %d", body, index), frames: slices.Insert(frames, place, start, stop)})
	}
}
