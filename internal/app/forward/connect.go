package forward

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	// patience is how long a client gets for its first bytes. In some protocols, the server speaks first.
	patience = 10 * time.Second

	recordHeader  = 5
	longestRecord = recordHeader + 16<<10
	handshakeByte = 0x16
)

var (
	plainHTTP = regexp.MustCompile(`^(GET |HEAD|POST|PUT |PATC|DELE|OPTI)`)

	// ownRoots fits the clients that send no turns, and take no roots from the variables that others read.
	ownRoots = regexp.MustCompile(`^(git|Wget)/`)
)

// connect opens the connection that a CONNECT request asks for, or else tunnels it.
func (p *Proxy) connect(w http.ResponseWriter, r *http.Request) {
	address := r.URL.Host
	if !p.reads(address) || ownRoots.MatchString(r.UserAgent()) {
		p.note(address, "")
		far, err := p.dial(r.Context(), address)
		if err != nil {
			status, _ := errors.AsType[refusal](err) // clients give up on a 403, but try a 502 again
			http.Error(w, "wholecall: "+err.Error(), cmp.Or(int(status), http.StatusBadGateway))
			return
		}
		defer far.Close()
		if near, err := accept(w); err == nil {
			join(near, far)
		}
		return
	}

	near, err := accept(w)
	if err != nil {
		return
	}
	ctx := context.WithoutCancel(r.Context())
	why := p.open(ctx, near, address)
	if why == "" {
		return
	}
	p.note(address, why)
	defer near.Close()
	if far, err := p.dial(ctx, address); err == nil {
		defer far.Close()
		join(near, far)
	}
}

// accept tells the client that its tunnel stands, and takes the connection over.
func accept(w http.ResponseWriter) (*bufferedConn, error) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n") // if it fails, so does the next read
	return &bufferedConn{conn, bufio.NewReaderSize(buffered, longestRecord)}, nil
}

// open has the requests of a connection read. If that would break it, open leaves it untouched and says why.
func (p *Proxy) open(ctx context.Context, near *bufferedConn, address string) (why string) {
	_ = near.SetReadDeadline(time.Now().Add(patience))
	start, err := near.reader.Peek(recordHeader)
	isPlain, hello := plainHTTP.Match(start), peekHello(near, start)
	_ = near.SetReadDeadline(time.Time{})
	authority := p.authority()
	switch {
	case errors.Is(err, io.EOF):
		near.Close()
		return ""
	case isPlain:
		p.opened.add(&openedConn{near, originOf("http", address)})
		return ""
	case hello == nil, len(hello.SupportedProtos) > 0 && !slices.Contains(hello.SupportedProtos, "http/1.1"):
		return "its client does not speak HTTP/1.1"
	case authority == nil:
		return "the run has ended"
	}
	who := client{address, fmt.Sprint(slices.DeleteFunc(hello.CipherSuites, isGrease)), commandOf(near)}
	if p.hasRefused(who) {
		return distrust
	}
	if why := p.probe(ctx, address); why != "" {
		return why
	}
	p.decrypt(near, authority, who)
	return ""
}

// isGrease reports whether a cipher suite is one of those that clients add at random (RFC 8701).
func isGrease(suite uint16) bool { return suite&0x0f0f == 0x0a0a }

const distrust = "a client did not trust the certificate of this run"

// A client tells the programs of one run apart, so that one that refuses our certificate unguards no other.
type client struct {
	address string
	ciphers string // these differ between TLS libraries
	command string // empty where the system does not say
}

func (p *Proxy) hasRefused(who client) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refusals[who] > 0
}

// decrypt stands in for the host, and notes whether the client accepts that.
func (p *Proxy) decrypt(near net.Conn, authority *Authority, who client) {
	origin := originOf("https", who.address)
	secure := tls.Server(near, &tls.Config{
		NextProtos:     []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return authority.sign(origin.Hostname()) },
	})
	conn := &bufferedConn{secure, bufio.NewReader(secure)}

	// A refusal rarely comes as an alert. Most clients just hang up, some only after the handshake.
	_ = secure.SetDeadline(time.Now().Add(time.Minute))
	err := secure.Handshake()
	if err == nil {
		_ = secure.SetReadDeadline(time.Now().Add(time.Second))
		if _, err = conn.reader.Peek(1); isTimeout(err) {
			err = nil // the client keeps the connection for later
		}
	}
	_ = secure.SetDeadline(time.Time{})

	p.mu.Lock()
	if err == nil {
		p.refusals[who] = -1 // it has trusted us, so one hang-up may be a cancelled request
	} else {
		p.refusals[who]++
	}
	if p.refusals[who] > 0 {
		p.passed[who.address] = distrust
	}
	p.mu.Unlock()
	if err != nil {
		near.Close()
		return
	}
	p.opened.add(&openedConn{conn, origin})
}

func isTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout()
}

// peekHello returns the TLS greeting with which a connection starts, or nil. It consumes nothing.
func peekHello(near *bufferedConn, start []byte) (hello *tls.ClientHelloInfo) {
	if len(start) < recordHeader || start[0] != handshakeByte {
		return nil
	}
	record, _ := near.reader.Peek(recordHeader + int(start[3])<<8 + int(start[4])) // a short one does not parse
	_ = tls.Server(recordedConn{near, strings.NewReader(string(record))}, &tls.Config{
		GetConfigForClient: func(h *tls.ClientHelloInfo) (*tls.Config, error) {
			hello = h
			return nil, io.EOF
		},
	}).Handshake()
	return hello
}

// A recordedConn gives recorded bytes to its reader, and drops what is written.
type recordedConn struct {
	net.Conn
	record io.Reader
}

func (c recordedConn) Read(b []byte) (int, error)  { return c.record.Read(b) }
func (c recordedConn) Write(b []byte) (int, error) { return len(b), nil }

// An openedConn carries plain HTTP requests that are meant for origin.
type openedConn struct {
	net.Conn
	origin *url.URL
}
