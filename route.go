package wholecall

import (
	"net/http"
	"net/url"
)

// A Route sends some of a Proxy's requests to a list of upstreams.
type Route struct {
	// Prefix selects requests by whole path segments, and is removed from the
	// path before it is forwarded. Empty selects all.
	Prefix string

	// Model is a glob that selects turns by model. Empty selects all, and also
	// the requests that are not turns.
	Model string

	// Upstreams speak one dialect. The first is asked first; the others are fallbacks.
	Upstreams []Upstream

	Policy Policy
}

// An Upstream is a provider, gateway or local server.
type Upstream struct {
	// URL is the base to which request paths are appended. If it has a version
	// segment such as /v1, a request's own leading /v1 is dropped.
	URL *url.URL

	// Name stands for it in reports. The default is the URL's host.
	Name string

	// Key replaces the client's credentials. Without one, a route's first upstream
	// gets the client's, and a fallback gets none.
	Key string

	// Model, if set, replaces the model that the client asked for.
	Model string

	// Header is added to every request.
	Header http.Header

	// EOFIsClean marks a server that ends healthy streams without any finish.
	// A cut between two whole calls then goes unseen.
	EOFIsClean bool

	// Transport makes the requests. The default honours HTTPS_PROXY.
	Transport http.RoundTripper
}
