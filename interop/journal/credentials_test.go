package journal_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/observe/journal"
)

const canary = "CANARY"

// carriers put a key in each place where clients send one.
func carriers() (all []func(r *http.Request, key string)) {
	for _, form := range []string{
		"Authorization: Bearer %s", "X-Api-Key: %s", "Api-Key: %s", "X-Goog-Api-Key: %s",
		"Proxy-Authorization: Bearer %s", "Cookie: theme=dark; session=%s", "X-Amz-Security-Token: %s",
	} {
		name, value, _ := strings.Cut(form, ": ")
		all = append(all, func(r *http.Request, key string) { r.Header.Set(name, fmt.Sprintf(value, key)) })
	}
	for _, name := range []string{"key", "api_key", "api-key", "access_token", "X-Amz-Security-Token", "X-Amz-Signature"} {
		all = append(all, func(r *http.Request, key string) { r.URL.RawQuery = name + "=" + key })
	}
	return all
}

// echo answers as the model's name says, and repeats the request's credentials wherever it can.
func echo(w http.ResponseWriter, r *http.Request) {
	var body struct{ Model string }
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		panic(err)
	}
	said := fmt.Sprintf("rejected %v %s", r.Header, r.URL)
	failure := fmt.Sprintf(`{"error":{"message":%q,"type":"server_error"}}`, said)
	w.Header().Set("Content-Type", "text/event-stream")
	switch body.Model {
	case "unauthorized":
		http.Error(w, failure, http.StatusUnauthorized)
	case "in-band":
		fmt.Fprintf(w, "data: %s\n\n", failure)
	case "hang-up":
		panic(http.ErrAbortHandler)
	default:
		fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":{"content":%q},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n", said)
	}
}

func testCredentials(t *testing.T, c command) {
	upstream := httptest.NewServer(http.HandlerFunc(echo))
	defer upstream.Close()
	path := filepath.Join(t.TempDir(), "journal.db")
	p := c.serve(t, upstream.URL, path, "--capture-prompts", "--log-level", "debug", "--attempts", "2")
	look := func(place string, data []byte) {
		t.Helper()
		if at := bytes.Index(data, []byte(canary)); at >= 0 {
			t.Errorf("a key is in %s: %q", place, data[max(at-80, 0):min(at+40, len(data))])
		}
	}

	var ids []string
	echoed := 0
	for _, carry := range carriers() {
		for _, model := range []string{"healthy", "unauthorized", "in-band", "hang-up"} {
			id, reply := sendKey(t, p, model, carry, fmt.Sprintf("sk-%s-%04d", canary, len(ids)))
			ids, echoed = append(ids, id), echoed+bytes.Count(reply, []byte(canary))
		}
	}
	if echoed < len(carriers()) {
		t.Fatalf("the upstream echoed only %d keys", echoed)
	}

	pages := []string{"", "metrics", "api/held", "api/overview", "api/turns"}
	for _, id := range ids {
		p.awaitRecord(t, id)
		pages = append(pages, "api/turns/"+id, "api/turns/"+id+"/raw/sent", "api/turns/"+id+"/raw/1")
	}
	for _, page := range pages {
		body, status := p.get(t, page)
		look(page, body)
		if status != http.StatusOK && !strings.Contains(page, "/raw/") {
			t.Errorf("%s: HTTP %d", page, status)
		}
	}
	commands := [][]string{{"turns", "-n", "1000"}, {"turns", "-n", "1000", "--json"}, {"stats"}, {"audit"}}
	for _, id := range ids[:4] {
		commands = append(commands, []string{"show", id}, []string{"show", id, "--json"}, []string{"show", id, "--raw", "--sent"})
	}
	for _, args := range commands {
		look(strings.Join(args, " "), c.output(t, append(args, "--journal", path)...))
	}
	look("the log", []byte(p.stop(t, os.Interrupt)))

	file, err := os.ReadFile(path)
	check(t, err)
	look("the file", file)
	reader, err := journal.OpenReader(t.Context(), path)
	check(t, err)
	defer reader.Close()
	for _, id := range ids {
		r, err := reader.Get(t.Context(), id)
		check(t, err)
		look("the summary of "+id, fmt.Appendf(nil, "%+v", *r))
		if w := r.Wire; w != nil {
			for _, body := range append(w.Responses, w.Sent, wholecall.Body{Bytes: w.Request}) {
				look("the bytes of "+id, body.Bytes)
			}
		} else if len(r.Attempts) > 0 { // one that is signed for AWS is turned away before any
			t.Errorf("turn %s was not captured", id)
		}
	}
}

// sendKey takes a turn whose prompt repeats its key.
func sendKey(t *testing.T, p *proxy, model string, carry func(*http.Request, string), key string) (id string, reply []byte) {
	t.Helper()
	turn := request
	turn.Model, turn.Prompt = model, "my key is "+key
	path, body, err := turn.Build()
	check(t, err)
	r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, p.url+path, bytes.NewReader(body))
	check(t, err)
	r.Header.Set("Content-Type", "application/json")
	carry(r, key)
	response, err := http.DefaultClient.Do(r)
	check(t, err)
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	check(t, err)
	return response.Header.Get(wholecall.TurnHeader), reply
}
