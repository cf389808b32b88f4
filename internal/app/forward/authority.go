package forward

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"slices"
	"strings"
	"time"
)

// An Authority signs certificates for a list of hosts, and clients refuse those that
// it signs for any other domain. Its key exists only in memory.
type Authority struct {
	root    *x509.Certificate
	key     *ecdsa.PrivateKey
	leafKey *ecdsa.PrivateKey
}

// NewAuthority makes an Authority with a new key.
func NewAuthority(hosts Hosts) (a *Authority, err error) {
	a = new(Authority)
	if a.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		return nil, err
	}
	if a.leafKey, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		return nil, err
	}
	root := &x509.Certificate{
		// The name differs in each run, since a run inside another trusts both.
		Subject:   pkix.Name{CommonName: "wholecall run " + rand.Text()[:8]},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	limit(root, hosts)
	der, err := x509.CreateCertificate(rand.Reader, root, root, a.key.Public(), a.key)
	if err != nil {
		return nil, err
	}
	a.root, err = x509.ParseCertificate(der)
	return a, err
}

// limit gives a root its name constraints. They know no *, so such a name permits its whole domain.
func limit(root *x509.Certificate, hosts Hosts) {
	var names []string
	for _, h := range hosts {
		names = append(names, h.Name)
	}
	if hosts.Has(Loopback[0]) {
		names = append(names, Loopback...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if ip := net.ParseIP(name); ip != nil {
			if short := ip.To4(); short != nil {
				ip = short
			}
			root.PermittedIPRanges = append(root.PermittedIPRanges, &net.IPNet{IP: ip, Mask: net.CIDRMask(8*len(ip), 8*len(ip))})
			continue
		}
		if star := strings.LastIndex(name, "*"); star >= 0 {
			_, name, _ = strings.Cut(name[star:], ".")
		}
		root.PermittedDNSDomains = append(root.PermittedDNSDomains, name)
	}
	if root.PermittedIPRanges == nil {
		root.ExcludedIPRanges = []*net.IPNet{{IP: net.IPv4zero.To4(), Mask: net.CIDRMask(0, 32)}, {IP: net.IPv6zero, Mask: net.CIDRMask(0, 128)}}
	}
	root.PermittedDNSDomainsCritical = true
}

// Root returns the certificate that clients must trust, as PEM.
func (a *Authority) Root() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.root.Raw})
}

func (a *Authority) sign(name string) (*tls.Certificate, error) {
	leaf := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"wholecall run"}},
		NotBefore: a.root.NotBefore, NotAfter: a.root.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(name); ip != nil {
		leaf.IPAddresses = []net.IP{ip}
	} else {
		leaf.DNSNames = []string{strings.TrimSuffix(name, ".")}
	}
	der, err := x509.CreateCertificate(rand.Reader, leaf, a.root, a.leafKey.Public(), a.key)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.leafKey}, err
}
