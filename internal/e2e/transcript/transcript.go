// Package transcript reads the scenarios under testdata/transcripts, whose README gives the format.
package transcript

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A Transcript is one request, what the upstream answers, and what must come of it.
type Transcript struct {
	Name, Dialect string
	Path          string
	Body          []byte
	Policy        []byte // JSON
	Replies       []Reply
	Want          []Line
}

// A Reply is one upstream response.
type Reply struct {
	Status int
	Header http.Header
	Frames []string
	Drop   bool // the connection breaks after the last frame
}

// A Line is a keyword and the rest of its line.
type Line struct{ Word, Rest string }

// Load reads every transcript in a dialect's folder.
func Load(dir string) ([]*Transcript, error) {
	base, err := sections(filepath.Join(dir, "_base.txt"))
	if err != nil {
		return nil, err
	}
	files, _ := filepath.Glob(filepath.Join(dir, "[a-z]*.txt")) // the pattern is well formed
	var all []*Transcript
	for _, file := range files {
		own, err := sections(file)
		if err != nil {
			return nil, err
		}
		t := &Transcript{Name: strings.TrimSuffix(filepath.Base(file), ".txt"), Dialect: filepath.Base(dir)}
		if err := t.fill(base, own); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		all = append(all, t)
	}
	return all, nil
}

func sections(file string) (map[string]string, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	found := map[string]string{}
	for _, f := range txtar.Parse([]byte(strings.ReplaceAll(string(data), "\r\n", "\n"))).Files {
		found[f.Name] = strings.TrimSpace(string(f.Data))
	}
	return found, nil
}

func (t *Transcript) fill(base, own map[string]string) error {
	var body rawjson.Value
	for _, s := range []map[string]string{base, own} {
		if path := s["path"]; path != "" {
			t.Path = path
		}
		fields, ok := rawjson.ParseObject([]byte(s["request"]))
		if !ok && s["request"] != "" {
			return fmt.Errorf("the request is no JSON object: %s", s["request"])
		}
		for key, v := range fields.Members() {
			body = body.With(string(key), v)
			if !v.Present() {
				body = body.Without(string(key))
			}
		}
	}
	t.Body, t.Policy, t.Want = body, []byte(own["policy"]), lines(own["want"])

	macros := readMacros(base["macros"])
	for n := 1; ; n++ {
		script, ok := own["upstream "+strconv.Itoa(n)]
		if !ok {
			break
		}
		reply, err := readReply(base["defaults"]+"\n"+script, macros, n)
		if err != nil {
			return fmt.Errorf("upstream %d: %w", n, err)
		}
		t.Replies = append(t.Replies, reply)
	}
	if len(t.Replies) == 0 || len(t.Want) == 0 {
		return fmt.Errorf("it needs the sections %q and %q", "upstream 1", "want")
	}
	return nil
}

func lines(text string) (list []Line) {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			word, rest, _ := strings.Cut(line, " ")
			list = append(list, Line{word, strings.TrimSpace(rest)})
		}
	}
	return list
}

// Text returns the text that a quoted argument stands for.
func Text(argument string) (string, error) {
	v, ok := rawjson.Parse([]byte(expandQuotes(argument)))
	if !ok || !v.IsString() {
		return "", fmt.Errorf("not a quoted text: %s", argument)
	}
	return v.Text(), nil
}
