package wholecall

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
)

// A responsePipe is an [http.ResponseWriter] whose other end is an [http.Response],
// so that Transport runs the same engine as Proxy.
type responsePipe struct {
	request *http.Request
	header  http.Header
	body    *io.PipeWriter
	reader  hangUp

	ready    chan struct{} // closed once response or err is set
	response *http.Response
	err      error
	trailer  http.Header
}

// A hangUp is a response body whose Close abandons the turn.
type hangUp struct {
	*io.PipeReader
	cancel context.CancelFunc
}

func (h hangUp) Close() error {
	h.cancel()
	return h.PipeReader.Close()
}

func newResponsePipe(req *http.Request, cancel context.CancelFunc) *responsePipe {
	reader, writer := io.Pipe()
	return &responsePipe{
		request: req, header: http.Header{}, trailer: http.Header{}, body: writer, reader: hangUp{reader, cancel}, ready: make(chan struct{}),
	}
}

func (p *responsePipe) Header() http.Header { return p.header }

func (p *responsePipe) WriteHeader(status int) {
	length, err := strconv.ParseInt(p.header.Get("Content-Length"), 10, 64)
	if err != nil {
		length = -1
	}
	p.response = &http.Response{
		Status: fmt.Sprintf("%d %s", status, http.StatusText(status)), StatusCode: status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: p.header.Clone(), Trailer: p.trailer, ContentLength: length, Body: p.reader, Request: p.request,
	}
	close(p.ready)
}

func (p *responsePipe) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	return p.body.Write(data)
}

// finish ends the body, cleanly if err is nil.
func (p *responsePipe) finish(err error) {
	if p.response == nil {
		p.err = cmp.Or(err, io.ErrUnexpectedEOF)
		close(p.ready)
	}
	if outcome := p.header.Get(http.TrailerPrefix + OutcomeHeader); outcome != "" && err == nil {
		p.trailer.Set(OutcomeHeader, outcome)
	}
	p.body.CloseWithError(err)
}
