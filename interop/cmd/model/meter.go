package main

import (
	"bytes"
	"io"
	"net/http"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// spent is what the server was asked for in a run, discarded attempts included.
type spent struct {
	input, output int // tokens
	unmetered     int // replies of status 200 that gave no usage
}

// An answer is a response of the server, read to its end.
type answer struct {
	status int
	header http.Header
	body   []byte
}

// A meter stands in front of the server for one run. It seeds each request and counts its tokens.
// A request that another run has made, seed and all, gets the same answer: setups then differ
// only where wholecall acts, and not by chance.
type meter struct {
	seed    int
	answers map[string]answer // by request body
	spent
}

func (m *meter) RoundTrip(r *http.Request) (*http.Response, error) {
	defer r.Body.Close()
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	m.seed++
	request := rawjson.Value(body).With("seed", m.seed)
	a, known := m.answers[string(request)]
	if !known {
		if a, err = send(r, request); err != nil {
			return nil, err
		}
		m.answers[string(request)] = a
	}
	reply := client.Read("chat", request.Get("stream").True(), a.header.Get("Content-Type"), a.body)
	m.input, m.output = m.input+reply.InputTokens, m.output+reply.OutputTokens
	if a.status == http.StatusOK && reply.OutputTokens == 0 {
		m.unmetered++
	}
	return &http.Response{StatusCode: a.status, Header: a.header.Clone(), ContentLength: -1, Body: io.NopCloser(bytes.NewReader(a.body)), Request: r}, nil
}

func send(r *http.Request, body []byte) (answer, error) {
	out, err := http.NewRequestWithContext(r.Context(), r.Method, r.URL.String(), bytes.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	out.Header.Set("Content-Type", "application/json")
	out.Close = true // llama-server closes a connection after a stream without saying so
	response, err := http.DefaultClient.Do(out)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, data}, err
}
