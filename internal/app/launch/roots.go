package launch

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
)

// extraRoots is the one variable whose file adds to a program's own roots. The others replace them.
const extraRoots = "NODE_EXTRA_CA_CERTS"

// rootVariables name files of trusted roots. Those that are not always set would outrank their program's own settings.
var rootVariables = []struct {
	name   string
	always bool
}{
	{extraRoots, true}, {"SSL_CERT_FILE", true}, {"REQUESTS_CA_BUNDLE", true}, {"CURL_CA_BUNDLE", true},
	{"AWS_CA_BUNDLE", false}, {"CODEX_CA_CERTIFICATE", false}, {"DENO_CERT", false},
	{"GIT_SSL_CAINFO", false}, {"HTTPLIB2_CA_CERTS", false}, {"NIX_SSL_CERT_FILE", false},
}

// systemBundles are where the systems keep their roots.
var systemBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}

// readRoots returns the first of these files that can be read, or nil.
func readRoots(files ...string) []byte {
	for _, file := range files {
		if text, err := os.ReadFile(file); err == nil {
			return append(bytes.TrimPrefix(text, []byte("\ufeff")), '\n')
		}
	}
	return nil
}

func systemRoots() []byte {
	roots := readRoots(systemBundles...)
	if runtime.GOOS == "darwin" { // a company's own are not in the file
		more, _ := exec.Command("/usr/bin/security", "find-certificate", "-a", "-p", "/Library/Keychains/System.keychain").Output()
		roots = append(roots, more...)
	}
	return roots
}

// userRoots returns all that the user's programs trust, with which the proxy checks the hosts that it stands in for.
func (plan *Plan) userRoots() *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	for _, v := range rootVariables {
		pool.AppendCertsFromPEM(readRoots(plan.getenv(v.name)))
	}
	return pool
}

// trustVariables writes, for each variable, a file in dir with the roots that it stood for and ours.
func (plan *Plan) trustVariables(dir, home string, ours []byte) (pairs []string, err error) {
	system := systemRoots()
	for _, v := range rootVariables {
		if plan.leftToFile(v.name) != "" || !v.always && plan.getenv(v.name) == "" {
			continue
		}
		roots := readRoots(plan.getenv(v.name))
		if roots == nil && v.name != extraRoots {
			if system == nil && plan.getenv("SSL_CERT_FILE") == "" {
				continue // ours alone would leave the program trusting no other host
			}
			for _, more := range append([][]byte{system}, plan.otherRoots(home)...) {
				if !bytes.Contains(roots, more) { // many name the system's own file
					roots = append(roots, more...)
				}
			}
		}
		file := filepath.Join(dir, v.name+".pem")
		if err := os.WriteFile(file, slices.Concat(roots, ours), 0o600); err != nil {
			return nil, err
		}
		pairs = append(pairs, v.name+"="+file)
	}
	return pairs, nil
}

var rootsSetting = regexp.MustCompile(`(?m)^\s*(?:cert|ca_bundle)\s*[=:]\s*(.*\S)`)

// otherRoots returns those that a variable of ours may outrank: other variables', and those in the settings of pip and AWS.
func (plan *Plan) otherRoots(home string) (roots [][]byte) {
	for _, name := range []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "PIP_CERT"} {
		roots = append(roots, readRoots(plan.getenv(name)))
	}
	for _, file := range []string{
		"/etc/pip.conf", filepath.Join(home, ".pip", "pip.conf"), plan.getenv("PIP_CONFIG_FILE"),
		filepath.Join(cmp.Or(plan.getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "pip", "pip.conf"),
		cmp.Or(plan.getenv("AWS_CONFIG_FILE"), filepath.Join(home, ".aws", "config")),
	} {
		settings, _ := os.ReadFile(file) // most do not exist
		for _, found := range rootsSetting.FindAllSubmatch(settings, -1) {
			roots = append(roots, readRoots(string(found[1])))
		}
	}
	return roots
}

// trustsOnlyTheSystem reports whether a program cannot be given our root. That is so for Go on macOS and Windows.
func trustsOnlyTheSystem(program, system string) bool {
	if system != "darwin" && system != "windows" {
		return false
	}
	path, _ := exec.LookPath(program) // one that is not found is no Go program
	_, err := buildinfo.ReadFile(path)
	return err == nil
}
