// Command parsers measures how many streamed turns reach a client right through the real
// tool-call parsers of vLLM, without wholecall and with it. A script stands in for the
// model, and always writes the right markup, so all damage is the parser's.
//
//	go run -C interop/parsers .
//
// It needs Linux and Python 3.11. Its first run installs two releases of vLLM from PyPI, without what a GPU needs.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"slices"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/testkit/client"
)

var (
	releases = []string{"0.36.0", "0.13.0"}
	paces    = []int{1, 3, 8} // tokens in each step of the engine

	verbose = flag.Bool("v", false, "print each turn that was not right")
)

// A way is what stands between the client and the server.
type way struct {
	name      string
	parserOff bool
	wrap      func(base http.RoundTripper) http.RoundTripper
}

var ways = []way{
	{name: "No proxy", wrap: func(base http.RoundTripper) http.RoundTripper { return base }},
	{name: "The defaults", wrap: func(base http.RoundTripper) http.RoundTripper { return &wholecall.Transport{Base: base} }},
	{name: "`unstreamed`", wrap: func(base http.RoundTripper) http.RoundTripper {
		return &wholecall.Transport{Base: base, Unstreamed: true}
	}},
	{name: "Parser off, `leaks: promote`", parserOff: true, wrap: func(base http.RoundTripper) http.RoundTripper {
		return &wholecall.Transport{Base: base, Policy: wholecall.Policy{Leaks: wholecall.LeaksPromote}}
	}},
}

// A score counts turns by what the client got, and the requests that reached the server.
type score struct {
	verdicts map[string]int
	requests int
}

func (s *score) RoundTrip(r *http.Request) (*http.Response, error) {
	s.requests++
	return http.DefaultTransport.RoundTrip(r)
}

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	fmt.Println("| vLLM | Setting | Right | Broken | Lost | Wrong | Requests a turn |\n|---|---|--:|--:|--:|--:|--:|")
	for _, release := range releases {
		if err := measure(ctx, filepath.Join(cache, "wholecall-parsers"), release); err != nil {
			return err
		}
	}
	return nil
}

// measure prints a row for each way to reach one release.
func measure(ctx context.Context, dir, release string) error {
	url, stop, err := serve(ctx, dir, release)
	if err != nil {
		return err
	}
	defer stop()
	for _, w := range ways {
		s := &score{verdicts: map[string]int{}}
		for _, f := range families {
			if err := s.play(ctx, url, w, f); err != nil {
				return fmt.Errorf("vLLM %s, %s: %w", release, f.parser, err)
			}
		}
		fmt.Printf("| %s | %s | %d | %d | %d | %d | %.2f |\n", release, w.name, s.verdicts["right"], s.verdicts["broken"], s.verdicts["lost"],
			s.verdicts["wrong"], float64(s.requests)/float64(len(families)*len(turns)*len(paces)))
	}
	return nil
}

// play sends every turn at every pace through one guard, which may learn from each.
func (s *score) play(ctx context.Context, url string, w way, f family) error {
	sender := &http.Client{Transport: w.wrap(s)}
	request := client.Request{Dialect: "chat", Model: f.parser, Stream: true, Tools: tools}
	if w.parserOff {
		// vLLM refuses tools if it has no parser, so it gets one that passes this markup on as text.
		request.Model = "pythonic"
	}
	for _, pace := range paces {
		for _, t := range turns {
			request.Prompt = asJSON(map[string]any{"text": f.write(t), "pace": pace})
			reply, err := request.Do(ctx, sender, url)
			if err != nil {
				return err
			}
			verdict := judge(reply, t)
			s.verdicts[verdict]++
			if *verbose && verdict != "right" {
				log.Printf("%s, %s, pace %d: %s: %+v %q %s", w.name, f.parser, pace, verdict, reply.Calls, reply.Text, reply.Error)
			}
		}
	}
	return nil
}

// judge says what the client got: the calls that were meant, one that it cannot run, none, or others that it would run.
func judge(reply *client.Reply, t turn) string {
	same := func(got client.Call, meant call) bool {
		return got.Name == meant.name && args.Equal([]byte(got.Args), []byte(meant.object()))
	}
	switch {
	case slices.ContainsFunc(reply.Calls, func(c client.Call) bool { return !c.Valid() }):
		return "broken"
	case len(reply.Calls) == 0 || !reply.Finished:
		return "lost"
	case slices.EqualFunc(reply.Calls, t.calls, same):
		return "right"
	}
	return "wrong"
}
