package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/testkit/provider"
)

// A payload is a request body that no ordinary client would send.
type payload struct {
	length   int    // the Content-Length, or 0 to send it in chunks
	encoding string // the Content-Encoding, if any
	write    func(io.Writer)
}

func fixed(data []byte, encoding string) *payload {
	return &payload{len(data), encoding, func(w io.Writer) {
		_, _ = io.Copy(w, bytes.NewReader(data)) // a refusal ends it early
	}}
}

// post sends an input on a bare connection. An http.Client would at times report
// only that its write had failed, and lose the refusal that came meanwhile.
func (r *rig) post(ctx context.Context, in input) *client.Reply {
	j := newJob(r.nextNumber(), cmp.Or(in.dialect, provider.Chat), !in.document, 1)
	if in.change != nil {
		in.change(&j.turn)
	}
	r.upstream.jobs.Store(j.number, j)
	defer r.forget(j)
	path, body, err := j.request().Build()
	if err != nil {
		return &client.Reply{Broken: err}
	}
	host := strings.TrimPrefix(r.server.URL, "http://")
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", host)
	if err != nil {
		return &client.Reply{Broken: err}
	}
	var writer sync.WaitGroup
	defer writer.Wait()
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	writer.Go(func() {
		fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nAuthorization: %s\r\n%s: %s\r\n",
			path, host, j.key(), handlerHeader, in.name)
		cmp.Or(in.request, fixed(body, "")).send(conn)
	})
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return &client.Reply{Broken: err}
	}
	defer response.Body.Close()
	return client.ReadResponse(j.dialect, j.stream, response)
}

// send writes the rest of the header, and the body.
func (p *payload) send(w io.Writer) {
	if p.encoding != "" {
		fmt.Fprintf(w, "Content-Encoding: %s\r\n", p.encoding)
	}
	if p.length > 0 {
		fmt.Fprintf(w, "Content-Length: %d\r\n\r\n", p.length)
		p.write(w)
		return
	}
	fmt.Fprint(w, "Transfer-Encoding: chunked\r\n\r\n")
	p.write(httputil.NewChunkedWriter(w))
	fmt.Fprint(w, "0\r\n\r\n")
}
