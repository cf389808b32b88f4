package server

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/wholecalltest"
)

func TestLoopbackRefusesOtherSites(t *testing.T) {
	upstream := &wholecalltest.Upstream{}
	r := start(t, "allow_host: ['*.internal', 'https://App.example']\nupstream: "+serveAt(t, upstream))
	for _, path := range []string{turnPath, "/_wholecall/"} {
		for _, host := range []string{"evil.example", "localhost.evil.example", "127.0.0.1.evil.example:80"} {
			r.expect(path, 403, "allow_host", "Host", host)
			r.expect(path, 403, "Origin", "Origin", "http://"+host)
		}
		r.expect(path, 403, "Origin", "Origin", "null")
	}
	if upstream.Count() != 0 {
		t.Error("a refused request was forwarded")
	}
	for _, host := range []string{"LOCALHOST:1", "[::1]:8787", "[::1]", "127.0.0.1", "host.docker.internal:8787", "app.example"} {
		r.expect(turnPath, 200, "whole.txt", "Host", host, "Origin", "http://"+host)
	}
}

func TestAnAllowedOriginOpensNoHost(t *testing.T) {
	r := start(t, "allow_host: ['vscode-webview://*']\nupstream: "+serveAt(t, &wholecalltest.Upstream{}))
	r.expect(turnPath, 200, "whole.txt", "Origin", "vscode-webview://1a2b")
	r.expect(turnPath, 403, "Origin", "Origin", "https://evil.example")
	r.expect(turnPath, 403, "allow_host", "Host", "evil.example")
}

func TestToken(t *testing.T) {
	const token = "s3cret+token"
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+token))
	r := start(t, "listen: :0\ntoken: "+token+"\nupstream: "+serveAt(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if seen := fmt.Sprint(r.Header, r.URL); strings.Contains(seen, "s3cret") || strings.Contains(seen, basic) {
			t.Errorf("the upstream got the token: %s", seen)
		}
		fmt.Fprintf(w, "[%s|%s]", r.URL.RawQuery, r.Header.Get("Authorization"))
	})))
	for _, path := range []string{turnPath, "/v1/models", "/_wholecall/", "/_wholecall/metrics", "/_wholecall/healthz/../metrics", "/a?key=wrong"} {
		r.expect(path, 401, "token")
		r.expect(path, 401, "token", tokenHeader, token[1:], "Authorization", "Bearer ")
	}
	r.expect(healthPath, 200, "ok")
	r.expect(readyPath, 200, "ok")

	r.expect("/a", 200, "[|Bearer sk-own]", tokenHeader, token, "Authorization", "Bearer sk-own", "Host", "proxy.example")
	r.expect("/a", 200, "[|]", "Authorization", "bearer "+token, "X-Api-Key", token)
	r.expect("/a", 200, "[|]", "Authorization", basic, tokenHeader, token)
	r.expect("/a?alt=sse&key=s3cret%2Btoken&b", 200, "[alt=sse&b|]")
	for _, name := range keyHeaders {
		r.expect("/a", 200, "[|]", name, token)
	}
	r.expect("/_wholecall/", 200, "<html", "Authorization", basic)
	r.expect("/a", 401, "token", "Authorization", basic)
	if strings.Contains(r.lines(), "s3cret") {
		t.Error(r.lines())
	}
}

// One proxy serves HTTPS, and another reaches it as an upstream through ca_file.
func TestTLSAndCAFile(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // has a certificate for 127.0.0.1
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	file := func(kind string, der []byte) string {
		return save(t, filepath.Join(t.TempDir(), "a.pem"), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	certificate := file("CERTIFICATE", lender.Certificate().Raw)
	secure := start(t, fmt.Sprintf("tls_cert: %s\ntls_key: %s\nupstream: %s", certificate, file("PRIVATE KEY", key), serveAt(t, &wholecalltest.Upstream{})))

	start(t, "upstream:\n  url: "+secure.URL()+"\n  ca_file: "+certificate).expect(turnPath, 200, "whole.txt")
	start(t, "upstream: "+secure.URL()).expect(turnPath, 502, "certificate")
}
