package agents

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
)

var providerHosts = []string{
	"api.anthropic.com", "api.openai.com", "chatgpt.com", "generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "api.githubcopilot.com",
	bedrockHost, vertexHost, ownHost,
}

const (
	bedrockHost = "bedrock-runtime.us-east-1.amazonaws.com"
	vertexHost  = "us-east5-aiplatform.googleapis.com"

	// ownHost is known only to the program that is set up for it.
	ownHost = "models.test"
	ownBase = "https://" + ownHost + "/gateway"
)

// standIn lets a handler on loopback play the providers under their own names, so that no agent is given
// a base URL. It returns the variables that lead there: a proxy that refuses every other host, and a certificate.
func standIn(t *testing.T, providers http.Handler) []string {
	server := httptest.NewUnstartedServer(providers)
	certificate, root := certify(t)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // not every agent trusts it for its other requests
	server.StartTLS()
	t.Cleanup(server.Close)

	wall := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || !slices.Contains(providerHosts, r.URL.Hostname()) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		tunnel(w, server.Listener.Addr().String())
	}))
	t.Cleanup(wall.Close)

	roots := filepath.Join(t.TempDir(), "roots.pem")
	save(t, roots, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root})))
	env := []string{"SSL_CERT_FILE=" + roots}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "npm_config_registry"} {
		env = append(env, name+"="+wall.URL)
	}
	return env
}

// certify returns the providers' certificate, and the root that signed it.
func certify(t *testing.T) (leaf tls.Certificate, root []byte) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	from, until := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	authority := &x509.Certificate{Subject: pkix.Name{CommonName: "Test root"}, NotBefore: from, NotAfter: until, IsCA: true, BasicConstraintsValid: true}
	server := &x509.Certificate{Subject: pkix.Name{CommonName: "Providers"}, NotBefore: from, NotAfter: until, DNSNames: providerHosts}
	root, rootErr := x509.CreateCertificate(rand.Reader, authority, authority, key.Public(), key)
	der, leafErr := x509.CreateCertificate(rand.Reader, server, authority, key.Public(), key)
	if rootErr != nil || leafErr != nil {
		t.Fatal(rootErr, leafErr)
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, root
}

func tunnel(w http.ResponseWriter, address string) {
	far, err := net.Dial("tcp", address)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer far.Close()
	near, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(far, near) // either end may hang up
		far.Close()
	}()
	_, _ = io.Copy(near, far)
}

// accountAnswers are what agents must be told before their first turn.
var accountAnswers = map[string]string{
	"chatgpt.com/backend-api/wham/accounts/check": `{"accounts":[{"id":"test","workspace_backend_origin":"https://chatgpt.com","account_routing_override":"NO_CONSTRAINT"}]}`,
	"chatgpt.com/backend-api/codex/models":        `{"models":[]}`,
	"api.githubcopilot.com/models":                `{"data":[` + copilotModel("claude-sonnet-4.6", "/v1/messages") + "," + copilotModel("gpt-4.1", "/chat/completions") + `]}`,
}

func copilotModel(id, path string) string {
	return fmt.Sprintf(`{"id":%q,"name":%[1]q,"version":%[1]q,"model_picker_enabled":true,"supported_endpoints":[%q],
		"capabilities":{"family":%[1]q,"limits":{"max_output_tokens":16000,"max_prompt_tokens":128000},"supports":{"tool_calls":true}}}`, id, path)
}

// withLogins adds what the providers' subscription backends do differently.
func withLogins(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Content-Encoding") == "zstd" {
			plain, _ := zstd.NewReader(r.Body) // it fails only on options
			defer plain.Close()
			r.Body = io.NopCloser(plain)
		}
		switch method, isCloudCode := strings.CutPrefix(r.URL.Path, "/v1internal:"); {
		case accountAnswers[r.Host+r.URL.Path] != "":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, accountAnswers[r.Host+r.URL.Path])
		case !isCloudCode:
			next.ServeHTTP(w, r)
		case strings.HasSuffix(method, "enerateContent"):
			serveCloudCode(w, r, method, next)
		default:
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"currentTier":{"id":"standard-tier"},"cloudaicompanionProject":"test"}`)
		}
	})
}

// serveCloudCode unwraps a Gemini request, and wraps its reply.
func serveCloudCode(w http.ResponseWriter, r *http.Request, method string, gemini http.Handler) {
	var wrapper struct {
		Model   string
		Request json.RawMessage
	}
	if err := json.NewDecoder(r.Body).Decode(&wrapper); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.URL.Path, r.Body = "/v1beta/models/"+wrapper.Model+":"+method, io.NopCloser(bytes.NewReader(wrapper.Request))
	gemini.ServeHTTP(&wrapping{ResponseWriter: w}, r)
}

// A wrapping puts each chunk, which the mock writes at once, in a "response" member.
type wrapping struct {
	http.ResponseWriter
	failed bool
}

func (w *wrapping) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *wrapping) WriteHeader(status int) {
	w.failed = status != http.StatusOK
	w.ResponseWriter.WriteHeader(status)
}

func (w *wrapping) Write(chunk []byte) (int, error) {
	start := bytes.IndexByte(chunk, '{')
	if w.failed || start < 0 {
		return w.ResponseWriter.Write(chunk)
	}
	object := bytes.TrimSpace(chunk[start:])
	end := ""
	if json.Valid(object) { // a chunk that is torn stays so
		end = `,"traceId":"t"}`
	}
	_, err := fmt.Fprintf(w.ResponseWriter, `%s{"response":%s%s%s`, chunk[:start], object, end, chunk[start+len(object):])
	return len(chunk), err
}
