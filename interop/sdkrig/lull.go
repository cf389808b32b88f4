package sdkrig

import (
	"bytes"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/wholecall/wholecall"
)

// A Lull is a silence in the upstream's first reply. It lasts until the client has had three keep-alives.
type Lull struct {
	Before    string // the silence comes before the first event that holds this
	KeepAlive string // what each keep-alive holds
}

// Connect is the package's Connect with the Lull in it.
func (l Lull) Connect(t *testing.T, way Way, upstream http.Handler) Endpoint {
	over := make(chan struct{})
	var once sync.Once
	wait := func() {
		once.Do(func() {
			select {
			case <-over:
			case <-time.After(20 * time.Second):
				t.Errorf("the client got no keep-alives with %s", l.KeepAlive)
			}
		})
	}
	t.Cleanup(func() { once.Do(func() { t.Errorf("no event held %s", l.Before) }) })
	e := Connect(t, way, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		upstream.ServeHTTP(&pausingWriter{w, []byte(l.Before), wait}, r)
	}), wholecall.Policy{KeepAlive: 5 * time.Millisecond})
	e.Client = &http.Client{Transport: &listener{base: e.Client.Transport, sign: []byte(l.KeepAlive), heard: sync.OnceFunc(func() { close(over) })}}
	return e
}

// A pausingWriter relies on the upstream writing one event at a time.
type pausingWriter struct {
	http.ResponseWriter
	before []byte
	wait   func()
}

func (w *pausingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *pausingWriter) Write(event []byte) (int, error) {
	if bytes.Contains(event, w.before) {
		if err := http.NewResponseController(w.ResponseWriter).Flush(); err != nil {
			return 0, err
		}
		w.wait()
	}
	return w.ResponseWriter.Write(event)
}

// A listener counts keep-alives in what the SDK reads.
type listener struct {
	base  http.RoundTripper
	sign  []byte
	heard func()
	read  []byte
}

func (l *listener) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := l.base.RoundTrip(r)
	if err == nil {
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(response.Body, l), response.Body}
	}
	return response, err
}

func (l *listener) Write(data []byte) (int, error) {
	l.read = append(l.read, data...)
	if bytes.Count(l.read, l.sign) >= 3 {
		l.heard()
	}
	return len(data), nil
}
