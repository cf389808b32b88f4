// Package setup points an installed agent at a running proxy by editing the agent's own files, and undoes that.
package setup

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/app/agent"
	"github.com/wholecall/wholecall/internal/app/config"
	"github.com/wholecall/wholecall/internal/app/keyfile"
	"github.com/wholecall/wholecall/internal/wire/credential"
)

// A Job is the set-up of one agent.
type Job struct {
	Agent *agent.Agent
	Host  *agent.Host

	// Record is the file that remembers what was changed.
	Record string

	Out io.Writer
}

// Apply points the agent at a proxy. It writes nothing unless every file can be edited.
func (j *Job) Apply(proxy *url.URL) error {
	earlier, err := readRecord(j.Record)
	if err != nil {
		return err
	}
	if earlier != nil {
		return j.repeat(earlier, proxy)
	}
	wiring, err := j.Agent.Find(j.Host)
	if err != nil {
		return err
	}
	urls, advice, err := j.address(wiring, proxy)
	if err != nil {
		return err
	}
	done := &record{Proxy: proxy.String(), Advice: advice}
	settings := wiring.Settings(urls)
	slices.SortFunc(settings, func(a, b agent.Setting) int { return cmp.Or(cmp.Compare(a.File, b.File), slices.Compare(a.Key, b.Key)) })
	for _, setting := range settings {
		if err := done.add(setting); err != nil {
			return err
		}
	}
	if err := done.write(j.Record); err != nil {
		return err
	}
	j.report(done, wiring)
	return nil
}

func (j *Job) report(done *record, wiring *agent.Wiring) {
	for _, f := range done.Files {
		fmt.Fprintln(j.Out, f.Name)
		for _, setting := range f.Settings {
			j.show(setting.Key, f.before.Text(setting.Key...), setting.Value)
		}
		if f.Existed {
			fmt.Fprintln(j.Out, "  backup:", f.Backup)
		}
	}
	for _, what := range wiring.Unguarded {
		fmt.Fprintln(j.Out, "Not guarded:", what)
	}
	if wiring.Caveat != "" {
		fmt.Fprintln(j.Out, wiring.Caveat)
	}
	j.advise(done)
}

// repeat answers a second set-up, which must not take the first one's address for the upstream.
func (j *Job) repeat(done *record, proxy *url.URL) error {
	if done.Proxy != proxy.String() || slices.ContainsFunc(done.Files, func(f *file) bool { return !f.holds() }) {
		return fmt.Errorf("%s was set up for %s before; run 'wholecall setup %[1]s --undo' first", j.Agent.Name, shown(done.Proxy))
	}
	fmt.Fprintf(j.Out, "%s is set up already; nothing was changed.\n", j.Agent.Name)
	j.advise(done)
	return nil
}

func (j *Job) advise(done *record) {
	fmt.Fprintf(j.Out, "\nFrom here on, %s needs this proxy to be running:\n%s\nTo go back: wholecall setup %[1]s --undo\n", j.Agent.Name, done.Advice)
}

func (j *Job) show(key []string, before, after string) {
	fmt.Fprintf(j.Out, "  %s: %s -> %s\n", strings.Join(key, "."), shown(before), shown(after))
}

// shown returns a value without the secrets that a URL may hold.
func shown(value string) string {
	u, err := url.Parse(value)
	if err != nil || u.Host == "" {
		return cmp.Or(value, "(not set)")
	}
	u.User = nil
	credential.DropKeys(nil, u)
	return u.String()
}

// address returns each endpoint's new URL, and how to start the proxy that serves them.
// One endpoint gets the proxy to itself; several get a route each.
func (j *Job) address(wiring *agent.Wiring, proxy *url.URL) (agent.URLs, string, error) {
	if len(wiring.Endpoints) == 0 {
		return nil, "", fmt.Errorf("%s has nothing that can be pointed at a proxy: %s", j.Agent.Name,
			cmp.Or(strings.Join(wiring.Unguarded, "; "), "it has no key or login yet"))
	}
	serve := "  wholecall serve"
	if proxy.Host != config.Default().Listen {
		serve += " --listen " + proxy.Host
	}
	urls, routes := agent.URLs{}, ""
	for _, e := range wiring.Endpoints {
		base, err := config.ParseURL(e.Base)
		switch {
		case err != nil:
			return nil, "", fmt.Errorf("%s's address for %s: %w", j.Agent.Name, e.Name, err)
		case base.Host == proxy.Host:
			return nil, "", fmt.Errorf("%s already sends its turns to %s; nothing was changed", j.Agent.Name, proxy.Host)
		}
		prefix, version := "", ""
		if e.Version() == "/v1" { // the proxy drops a leading /v1 if its upstream has one, but no other version
			version = "/v1"
		}
		if len(wiring.Endpoints) > 1 {
			prefix = "/" + url.PathEscape(e.Name)
		}
		urls[e.Name] = strings.TrimSuffix(proxy.String(), "/") + prefix + version
		routes += fmt.Sprintf("\n    - {prefix: %q, upstream: %q}", prefix, shown(e.Base))
	}
	if len(urls) == 1 {
		return urls, serve + " --upstream " + quote(shown(wiring.Endpoints[0].Base)), nil
	}
	return urls, serve + " --config wholecall.yaml\nwith these lines in wholecall.yaml:\n  routes:" + routes, nil
}

// quote makes a URL one word of a shell command.
func quote(text string) string {
	if strings.ContainsAny(text, "?&;$'()*![]|<>`\\\"") {
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	return text
}

// Undo puts the files back. One that has been edited since keeps those edits, and loses only ours.
func (j *Job) Undo() error {
	done, err := readRecord(j.Record)
	if err != nil {
		return err
	}
	if done == nil {
		fmt.Fprintf(j.Out, "%s is not set up; nothing was changed.\n", j.Agent.Name)
		return nil
	}
	for _, f := range done.Files {
		if err := j.restore(f); err != nil {
			return err
		}
	}
	return done.forget(j.Record)
}

func (j *Job) restore(f *file) error {
	text, err := keyfile.Text(f.Name)
	if err != nil {
		return err
	}
	if digest(text) == f.Digest && !f.lostBackup() {
		if err := f.putBack(); err != nil {
			return err
		}
		fmt.Fprintln(j.Out, f.Name, "is as it was before.")
		return nil
	}

	now, nowErr := keyfile.Parse(f.Name, text)
	before, beforeErr := f.readBackup()
	if err := cmp.Or(nowErr, beforeErr); err != nil {
		return err
	}
	if f.lostBackup() {
		fmt.Fprintf(j.Out, "The backup of %s is gone, so these settings are removed. If you had values of your own there, set them again.\n", f.Name)
	} else {
		fmt.Fprintln(j.Out, f.Name, "has been edited since; those edits stay.")
	}
	ours := slices.DeleteFunc(slices.Clone(f.Settings), func(s agent.Setting) bool { return now.Text(s.Key...) != s.Value })
	for _, setting := range ours {
		old := before.Text(setting.Key...)
		if old == "" {
			text, err = keyfile.Remove(f.Name, text, setting.Key)
		} else {
			text, err = keyfile.Set(f.Name, text, setting.Key, old)
		}
		if err != nil {
			return err
		}
		j.show(setting.Key, setting.Value, old)
	}
	if len(ours) == 0 {
		return nil
	}
	return write(f.Name, text)
}
