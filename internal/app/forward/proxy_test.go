package forward

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
)

// The certificate of httptest is good for both.
const guarded, other = "model.example.com", "git.example.com"

// A world is a Proxy, and servers on loopback that answer for every name.
type world struct {
	*Proxy
	secure *httptest.Server

	dialing sync.Mutex
	dialed  []string
}

func newWorld(t *testing.T, adjust func(*world)) *world {
	answer := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "unread ", r.Host, r.URL, r.Header["Proxy-Authorization"], r.Header["X-Forwarded-For"])
	})
	plain := httptest.NewServer(answer)
	t.Cleanup(plain.Close)
	w := &world{secure: httptest.NewUnstartedServer(answer)}
	w.secure.TLS, w.secure.Config.ErrorLog, w.secure.EnableHTTP2 = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}, quiet, true
	hosts := Hosts{{Name: guarded}, {Name: "*-cloud.test", Port: "443"}}
	authority, err := NewAuthority(hosts)
	if err != nil {
		t.Fatal(err)
	}
	w.Proxy = &Proxy{Hosts: hosts, Authority: authority, Guard: func(w http.ResponseWriter, r *http.Request, origin *url.URL) {
		fmt.Fprint(w, "guarded ", origin, " ", r.URL.Path, r.Header["Proxy-Authorization"])
	}}
	w.Outward = &http.Transport{
		Proxy:           func(*http.Request) (*url.URL, error) { return nil, nil },
		TLSClientConfig: &tls.Config{RootCAs: x509.NewCertPool()},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			w.dialing.Lock()
			defer w.dialing.Unlock()
			w.dialed = append(w.dialed, address)
			if strings.HasSuffix(address, ":443") {
				address = w.secure.Listener.Addr().String()
			} else if strings.HasSuffix(address, ":80") {
				address = plain.Listener.Addr().String()
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}
	if adjust != nil {
		adjust(w)
	}
	w.secure.StartTLS()
	t.Cleanup(w.secure.Close)
	w.Outward.TLSClientConfig.RootCAs.AddCert(w.secure.Certificate())
	if err := w.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.Close() })
	return w
}

// client trusts the servers, and the proxy too if ours is set.
func (w *world) client(ours bool) *http.Transport {
	roots := x509.NewCertPool()
	roots.AddCert(w.secure.Certificate())
	if ours {
		roots.AppendCertsFromPEM(w.Authority.Root())
	}
	return &http.Transport{
		Proxy:           func(*http.Request) (*url.URL, error) { return url.Parse(w.URL()) },
		TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true,
	}
}

func get(transport *http.Transport, target string) string {
	response, err := (&http.Client{Transport: transport}).Get(target)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func expect(t *testing.T, transport *http.Transport, target, want string) {
	t.Helper()
	if got := get(transport, target); !strings.Contains(got, want) {
		t.Errorf("%s: got %q, want %q", target, got, want)
	}
}

func TestOnlyGuardedHostsAreRead(t *testing.T) {
	w := newWorld(t, nil)
	expect(t, w.client(true), "https://"+guarded+"/a", "guarded https://"+guarded+" /a[]")
	expect(t, w.client(true), "http://"+guarded+"/a", "guarded http://"+guarded+" /a[]")
	expect(t, w.client(true), "http://"+other+"/a?b;c", "unread "+other+"/a?b;c [] []")
	// This client knows nothing of our root, so the certificate that it accepts is the host's own.
	expect(t, w.client(false), "https://"+other+"/a", "unread "+other+"/a")
	expect(t, &http.Transport{}, w.BaseURL()+"/openai/v1", "guarded <nil> /openai/v1")

	if want := []string{guarded + ":443", other + ":80", other + ":443"}; !slices.Equal(w.dialed, want) {
		t.Errorf("it connected to %q", w.dialed)
	}
	if passed := w.Passed(); len(passed) != 2 {
		t.Error(passed)
	}
	trusting := w.client(true)
	w.StopReading()
	expect(t, trusting, "https://"+guarded+"/a", "unread")
}

func TestPlainHTTPInsideATunnel(t *testing.T) {
	w := newWorld(t, nil)
	via, _ := url.Parse(w.URL())
	tunnelling := &http.Transport{DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := net.Dial(network, via.Host)
		if err != nil {
			return nil, err
		}
		return askForTunnel(conn, via, address)
	}}
	expect(t, tunnelling, "http://"+guarded+":8000/a", "guarded http://"+guarded+":8000 /a")
	expect(t, tunnelling, "http://"+other+"/a", "unread")
}

func TestOthersAreRefused(t *testing.T) {
	w := newWorld(t, nil)
	for _, user := range []*url.Userinfo{nil, url.UserPassword("wholecall", "guess")} {
		stranger := w.client(true)
		stranger.Proxy = http.ProxyURL(&url.URL{Scheme: "http", User: user, Host: w.opened.Addr().String()})
		expect(t, stranger, "https://"+other, "Proxy Authentication Required")
		expect(t, stranger, "http://"+guarded, notYours)
	}
	expect(t, &http.Transport{}, "http://"+w.opened.Addr().String()+"/guess/openai", notYours)
	if len(w.dialed) > 0 {
		t.Errorf("it connected to %q", w.dialed)
	}
}

func TestTheUsersProxyIsChained(t *testing.T) {
	theirs := newWorld(t, nil)
	theirs.StopReading()
	w := newWorld(t, func(w *world) {
		w.Outward.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(theirs.URL()) }
	})
	expect(t, w.client(false), "https://"+other, "unread")
	expect(t, w.client(false), "http://"+other, "unread")
	if !slices.Equal(theirs.dialed, []string{other + ":443", other + ":80"}) {
		t.Errorf("their proxy connected to %q", theirs.dialed)
	}

	refused := newWorld(t, func(w *world) {
		w.Outward.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: theirs.opened.Addr().String()})
	})
	expect(t, refused.client(false), "https://"+other, "Proxy Authentication Required")
}

func TestOneClientsDistrustUnguardsNoOther(t *testing.T) {
	w := newWorld(t, nil)
	wary := w.client(false)
	wary.TLSClientConfig.MaxVersion = tls.VersionTLS12 // as another library would
	expect(t, wary, "https://"+guarded, "unknown authority")
	for w.Passed()[guarded+":443"] != distrust {
		expect(t, w.client(true), "https://"+guarded, "guarded")
	}
	expect(t, wary, "https://"+guarded, "unread")
	expect(t, w.client(true), "https://"+guarded, "guarded")
}

func TestWhatCannotBeOpenedIsTunnelled(t *testing.T) {
	t.Run("client certificate", func(t *testing.T) {
		w := newWorld(t, func(w *world) { w.secure.TLS.ClientAuth = tls.RequestClientCert })
		expect(t, w.client(true), "https://"+guarded, "unread")
	})
	t.Run("a root that only the client has", func(t *testing.T) {
		w := newWorld(t, nil)
		w.Outward.TLSClientConfig.RootCAs = x509.NewCertPool()
		expect(t, w.client(true), "https://"+guarded, "unread")
	})
	t.Run("only HTTP/2, as gRPC", func(t *testing.T) {
		w := newWorld(t, nil)
		client := w.client(false)
		client.Protocols = new(http.Protocols)
		client.Protocols.SetHTTP2(true)
		expect(t, client, "https://"+guarded, "unread")
	})
}

func TestTheAuthorityIsLimited(t *testing.T) {
	for name, want := range map[string]bool{"a.test": true, "eu-cloud.example": true, "localhost": true, "::1": true, "b.test": false, "10.0.0.1": false} {
		authority, err := NewAuthority(Hosts{{Name: "a.test"}, {Name: "*-cloud.example"}, {Name: "localhost", Port: "8443"}})
		if err != nil {
			t.Fatal(err)
		}
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(authority.Root())
		signed, err := authority.sign(name)
		if err != nil {
			t.Fatal(err)
		}
		leaf, err := x509.ParseCertificate(signed.Certificate[0])
		if err != nil {
			t.Fatal(err)
		}
		if _, err := leaf.Verify(x509.VerifyOptions{DNSName: name, Roots: roots}); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestParseHost(t *testing.T) {
	for text, want := range map[string]Host{
		"API.Example.com.": {"api.example.com", ""}, "[::1]:80": {"localhost", "80"}, "10.0.0.1": {"10.0.0.1", ""}, "*.example.com": {"*.example.com", ""},
		"": {}, "*": {}, "a.*": {}, "a b": {}, "a:b": {}, "a:99999": {}, "a/v1": {},
	} {
		if got, err := ParseHost(text); got != want || (err == nil) != (want != Host{}) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
}
