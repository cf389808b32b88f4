package launch

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/wholecall/wholecall/internal/app/forward"
)

// either returns a variable that programs read in upper or in lower case.
func (plan *Plan) either(name string) string {
	lower := strings.ToLower(name)
	return cmp.Or(plan.survey.Env[lower], plan.survey.Env[name], plan.getenv(lower), plan.getenv(name))
}

// leftToFile returns a file that may give the command a variable which it does not have yet, or "".
// Our value would outrank the file's, and we cannot tell whether to obey that, so we set none.
func (plan *Plan) leftToFile(name string) string {
	if plan.either(name) != "" {
		return ""
	}
	return plan.survey.MaySet[name]
}

// userProxies returns the proxies that the command would use alone.
func (plan *Plan) userProxies() *httpproxy.Config {
	all := plan.either("ALL_PROXY")
	return &httpproxy.Config{
		HTTPSProxy: cmp.Or(plan.either("HTTPS_PROXY"), all), HTTPProxy: cmp.Or(plan.either("HTTP_PROXY"), all), NoProxy: plan.either("NO_PROXY"),
	}
}

// proxyVariables returns those that lead the command to our proxy, and a warning if it cannot be led there.
func (plan *Plan) proxyVariables(proxyURL string) (pairs []string, warning string) {
	if file := cmp.Or(plan.leftToFile("HTTPS_PROXY"), plan.leftToFile("ALL_PROXY")); file != "" && plan.either("HTTPS_PROXY") == "" {
		return nil, file + " names a proxy, so the command's network is left alone. To have it guarded, set HTTPS_PROXY in the environment too."
	}
	values := map[string]string{"HTTPS_PROXY": proxyURL, "NO_PROXY": plan.noProxy()}
	// The user's own proxy for plain HTTP must not get the hosts that we take out of NO_PROXY.
	if plan.plainHTTP || plan.userProxies().HTTPProxy != "" {
		values["HTTP_PROXY"] = proxyURL
	}
	for name, value := range values {
		if plan.leftToFile(name) == "" {
			pairs = append(pairs, name+"="+value, strings.ToLower(name)+"="+value)
		}
	}
	if !plan.agent.FollowsProxy { // it makes each Node process print a warning
		pairs = append(pairs, "NODE_USE_ENV_PROXY=1")
	}
	return pairs, ""
}

// noProxy returns the user's list and this machine, less the entries that would keep a guarded host from us.
// The proxy obeys the user's whole list when it connects.
func (plan *Plan) noProxy() string {
	entries := strings.FieldsFunc(plan.either("NO_PROXY"), func(r rune) bool { return r == ',' || r == ' ' })
	for _, name := range forward.Loopback {
		if !slices.Contains(entries, name) {
			entries = append(entries, name)
		}
	}
	return strings.Join(slices.DeleteFunc(entries, plan.hidesGuardedHost), ",")
}

func (plan *Plan) hidesGuardedHost(entry string) bool {
	proxyFor := (&httpproxy.Config{HTTPSProxy: "proxy", NoProxy: entry}).ProxyFunc()
	return plan.hosts.Has(strings.TrimLeft(entry, "*.")) || slices.ContainsFunc(plan.hosts, func(h forward.Host) bool {
		if h.Name == forward.Loopback[0] { // httpproxy exempts it under any list
			return strings.HasPrefix(entry, "127.")
		}
		via, _ := proxyFor(&url.URL{Scheme: "https", Host: net.JoinHostPort(strings.ReplaceAll(h.Name, "*", "x"), cmp.Or(h.Port, "443"))})
		return via == nil
	})
}
