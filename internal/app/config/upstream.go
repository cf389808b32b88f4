package config

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/engine/relay"
	"github.com/wholecall/wholecall/internal/text/textfile"
)

var nextURL = regexp.MustCompile(`(?i)[,\s]+(https?://)`)

// splitURLs cuts only where another URL starts, since a URL may hold commas.
func splitURLs(text string) []string { return splitLines(nextURL.ReplaceAllString(text, "\n$1")) }

func upstreamsValue(p *[]Upstream) value {
	return listValue(p, "URL", splitURLs, func(n *node) (u Upstream, err error) {
		if n.kind == kindScalar {
			err = urlValue(&u.URL).set(n)
		} else if _, err = n.decode(u.fields()); err == nil && u.URL == "" {
			err = errors.New("an upstream needs a url, such as url: https://api.openai.com/v1")
		}
		return u, err
	}, func(u Upstream) any {
		given := nonZero(u.fields())
		if len(given) == 1 {
			return given[0].value
		}
		return given
	})
}

// ParseURL reads the base URL of an upstream. Its errors show no credential.
func ParseURL(text string) (*url.URL, error) {
	shown := hideInURL(text)
	if !strings.Contains(text, "://") {
		return nil, fmt.Errorf("%q is not a URL; start it with http:// or https://", shown)
	}
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Hostname() == "" || strings.ContainsAny(text, " #") || strings.Contains(u.Host, ","):
		return nil, fmt.Errorf("%q is not a valid URL; write it like https://api.openai.com/v1", shown)
	case u.Scheme != "http" && u.Scheme != "https":
		return nil, fmt.Errorf("%q must start with http:// or https://", shown)
	}
	if _, err := strconv.ParseUint("0"+u.Port(), 10, 16); err != nil {
		return nil, fmt.Errorf("%q has a port above 65535", shown)
	}
	return u, nil
}

var endpoint = regexp.MustCompile(`/(chat/completions|responses|messages|api/chat)/?$`)

func urlValue(p *string) value {
	return scalarValue(p, "URL", func(n *node) (string, error) {
		u, err := ParseURL(n.text)
		if err == nil && endpoint.MatchString(u.Path) {
			n.from.warn(n, "the URL ends in %s, but the client's path is appended to it; give the base URL", endpoint.FindString(u.Path))
		}
		return n.text, err
	}).printedBy(func() any { return hideInURL(*p) })
}

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// Some keys would pass for a name, so only one in capitals is repeated in a message.
	safeToShow = regexp.MustCompile(`^[A-Z_][A-Z\d_]*$`)
)

func keyValue(u *Upstream) value {
	return scalarValue(&u.KeyEnv, "NAME", func(n *node) (string, error) {
		name := n.text
		if !variableName.MatchString(name) {
			return "", errors.New("expected the name of a variable, such as OPENAI_API_KEY, not the key itself")
		}
		u.key = n.from.variable(name)
		switch {
		case u.key == "" && safeToShow.MatchString(name):
			return "", fmt.Errorf("the variable %s is not set; export it, or remove key_env", name)
		case u.key == "":
			return "", errors.New("no variable of that name is set; give a name such as OPENAI_API_KEY, not the key itself")
		case !httpguts.ValidHeaderFieldValue(u.key):
			return "", fmt.Errorf("the variable %s holds a line break or control character", name)
		}
		return name, nil
	})
}

func headersValue(p *map[string]string) value {
	set := func(n *node) error {
		if n.kind != kindMap {
			return errors.New("expected lines of the form \"Name: value\"")
		}
		*p = map[string]string{}
		for _, e := range n.entries {
			name := http.CanonicalHeaderKey(e.key.text)
			switch _, twice := (*p)[name]; {
			case !httpguts.ValidHeaderFieldName(name):
				return e.key.errorf("%q is not a valid header name", name)
			case twice:
				return e.key.errorf("the header %s is given twice; keep one", name)
			case e.value.kind != kindScalar || !httpguts.ValidHeaderFieldValue(e.value.text):
				return e.key.errorf("the header %s needs one line of text as its value", name)
			}
			(*p)[name] = e.value.text
		}
		return nil
	}
	return value{arg: "MAPPING", set: set, get: func() any {
		var shown mapping
		for _, name := range slices.Sorted(maps.Keys(*p)) {
			shown = append(shown, pair{name, hidden})
		}
		return shown
	}}
}

const maxCABytes = 4 << 20

func caValue(u *Upstream) value {
	return scalarValue(&u.CAFile, "FILE", func(n *node) (string, error) {
		path, err := parsePath(n)
		if err != nil {
			return "", err
		}
		if u.roots, err = textfile.Read(path, nil, maxCABytes); err != nil {
			return "", err
		}
		if !x509.NewCertPool().AppendCertsFromPEM(u.roots) {
			return "", fmt.Errorf("%s holds no PEM certificate (-----BEGIN CERTIFICATE-----)", path)
		}
		return path, nil
	})
}

func (u Upstream) build(p Policy) (wholecall.Upstream, error) {
	base, err := ParseURL(u.URL)
	built := wholecall.Upstream{
		URL: base, Name: u.Name, Key: u.key, Model: u.Model,
		EOFIsClean: *cmp.Or(u.EOFIsClean, &p.EOFIsClean), Unstreamed: *cmp.Or(u.Unstreamed, &p.Unstreamed),
	}
	if len(u.Headers) > 0 {
		built.Header = http.Header{}
		for name, value := range u.Headers {
			built.Header.Set(name, value)
		}
	}
	if u.roots != nil {
		built.Transport = trusting(u.roots)
	}
	return built, err
}

// trusting returns a transport that accepts these authorities too. The system's
// stay, since HTTPS_PROXY may be signed by one of them.
func trusting(pem []byte) http.RoundTripper {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM(pem)
	transport := relay.NewTransport()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport
}
