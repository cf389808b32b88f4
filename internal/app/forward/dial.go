package forward

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/proxy"
)

// dial connects as the command would have alone: through the user's own proxy, if one applies.
func (p *Proxy) dial(ctx context.Context, address string) (net.Conn, error) {
	scheme := "https"
	if strings.HasSuffix(address, ":80") { // some clients send plain HTTP through a tunnel too
		scheme = "http"
	}
	via, err := p.Outward.Proxy(&http.Request{URL: &url.URL{Scheme: scheme, Host: address}})
	switch {
	case err != nil:
		return nil, err
	case via == nil:
		return p.Outward.DialContext(ctx, "tcp", address)
	case strings.HasPrefix(via.Scheme, "socks"):
		socks, err := proxy.FromURL(via, proxy.Direct)
		if err != nil {
			return nil, err
		}
		return socks.(proxy.ContextDialer).DialContext(ctx, "tcp", address)
	}
	conn, err := p.Outward.DialContext(ctx, "tcp", Address(via))
	if err != nil {
		return nil, err
	}
	if via.Scheme == "https" {
		conn = tls.Client(conn, p.verifying(via.Hostname()))
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	tunnel, err := askForTunnel(conn, via, address)
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("the proxy %s: %w", via.Host, err)
	}
	return tunnel, nil
}

// A refusal is the status with which the user's proxy denied a tunnel.
type refusal int

func (r refusal) Error() string {
	return fmt.Sprint("it answered ", int(r), " ", http.StatusText(int(r)))
}

func askForTunnel(conn net.Conn, via *url.URL, address string) (net.Conn, error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if password, _ := via.User.Password(); via.User != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	tunnel := &bufferedConn{conn, bufio.NewReader(conn)}
	response, err := http.ReadResponse(tunnel.reader, request) //nolint:bodyclose // the body is the tunnel
	if err == nil && response.StatusCode/100 != 2 {
		err = refusal(response.StatusCode)
	}
	return tunnel, err
}

func (p *Proxy) verifying(name string) *tls.Config {
	return &tls.Config{ServerName: name, RootCAs: p.Outward.TLSClientConfig.RootCAs}
}

// probe shakes hands with a host once, and says why we cannot stand in for its clients, if we cannot.
// A program may have a root or a certificate of its own, of which we know nothing.
func (p *Proxy) probe(ctx context.Context, address string) (why string) {
	p.mu.Lock()
	why, known := p.probed[address]
	p.mu.Unlock()
	if known || p.Moved.Has(address) {
		return why
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second) // the client is waiting for its own handshake
	defer cancel()
	conn, err := p.dial(ctx, address)
	if err != nil {
		return "" // the guard will try again, and tell the client
	}
	defer conn.Close()

	config := p.verifying(originOf("https", address).Hostname())
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		why = "it asks for a client certificate"
		return new(tls.Certificate), nil
	}
	err = tls.Client(conn, config).HandshakeContext(ctx)
	if _, unknown := errors.AsType[*tls.CertificateVerificationError](err); unknown {
		why = "wholecall cannot verify its certificate; name its root in NODE_EXTRA_CA_CERTS"
	}
	if err == nil || why != "" {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.probed[address] = why
	}
	return why
}
