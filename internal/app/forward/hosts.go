package forward

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wholecall/wholecall/internal/text/glob"
)

// A Host selects connections by where they lead.
type Host struct {
	Name string // an IP address, or a name in lower case in which * stands for any text
	Port string // empty for any
}

// A name with a * must end in a domain, since the certificate authority is limited to that.
var hostName = regexp.MustCompile(`^([\w*.-]*\*[\w-]*\.)?[\w-]+(\.[\w-]+)*$`)

// ParseHost reads HOST or HOST:PORT.
func ParseHost(text string) (Host, error) {
	name, port, err := net.SplitHostPort(text)
	if err != nil {
		name, port = strings.Trim(text, "[]"), ""
	}
	name = canonical(name)
	if _, err := strconv.ParseUint("0"+port, 10, 16); err != nil || net.ParseIP(name) == nil && !hostName.MatchString(name) {
		return Host{}, fmt.Errorf("%q is not a host; write it like api.example.com or localhost:8080", text)
	}
	return Host{name, port}, nil
}

// Address returns the host and port to which a URL leads.
func Address(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// Loopback lists the names of this machine. A Host that has one of them selects all.
var Loopback = []string{"localhost", "127.0.0.1", "::1"}

func canonical(name string) string {
	name = strings.TrimSuffix(strings.ToLower(name), ".")
	if slices.Contains(Loopback, name) {
		return Loopback[0]
	}
	return name
}

// Hosts is a list of those whose requests are read.
type Hosts []Host

// Has reports whether an address is among the hosts. One without a port stands for all its ports.
func (hosts Hosts) Has(address string) bool {
	asked, err := ParseHost(address)
	return err == nil && slices.ContainsFunc(hosts, func(h Host) bool {
		return glob.Match(h.Name, asked.Name) && (h.Port == "" || asked.Port == "" || h.Port == asked.Port)
	})
}
