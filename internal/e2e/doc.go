// Package e2e holds the suites that test wholecall from outside: through its public
// API, over real sockets, with scripted upstreams.
package e2e
