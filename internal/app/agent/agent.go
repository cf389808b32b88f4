// Package agent knows the coding agents. A new one is a line in All, with a file beside
// the others if it needs more than a list of its settings files.
//
// "wholecall run" only surveys an agent's settings for hosts to guard, so a wrong reading leaves
// a turn unguarded and no more. "wholecall setup" moves an agent's address, and its key with it,
// so there an upstream is never guessed.
package agent

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// An Agent is a program of which something is known.
type Agent struct {
	Name    string // its command
	Package string // on npm

	// Files may hold its addresses. Each is a pattern, in the home folder if it starts with ~/, and else in the working folder or above.
	Files []string

	// Owns is a variable of the SDKs that it reads in a way of its own, so that it must be left alone.
	Owns string

	// FollowsProxy is set if it takes HTTPS_PROXY and HTTP_PROXY for every host, with no further switch.
	FollowsProxy bool

	// Foreground, if set, keeps a run's requests out of a background server that other sessions share.
	Foreground func(*Host) (Change, error)

	// Find, if set, reads the configuration that "wholecall setup" is to change.
	Find func(*Host) (*Wiring, error)

	survey func(*Survey) // if Files is not enough
}

// All lists the agents.
var All = []*Agent{
	claude, codex, gemini, opencode, cline,
	{Name: "kilo", Package: "@kilocode/cli", Files: []string{"~/.config/kilo/*.json*", "kilo.json*", ".kilo/kilo.json*", "opencode.json*"}},
	{Name: "qwen", Package: "@qwen-code/qwen-code", Files: []string{"~/.qwen/.env", "~/.qwen/settings.json", ".qwen/.env", ".qwen/settings.json"}},
	{Name: "pi", Package: "@earendil-works/pi-coding-agent", Files: []string{"~/.pi/agent/models.json"}},
}

// A Wiring says where an agent sends its turns, and how to move them for good.
type Wiring struct {
	Endpoints []Endpoint

	// Unguarded names what cannot be moved, each with its reason.
	Unguarded []string

	// Settings returns those that move the endpoints.
	Settings func(URLs) []Setting

	// Caveat is what the user should know about those settings.
	Caveat string
}

// An Endpoint is a base URL to which an agent sends turns.
type Endpoint struct {
	Name string // of the provider; empty if that is not known
	Base string
}

var versionSegment = regexp.MustCompile(`/v\d+[a-z0-9]*$`)

// Version returns the segment such as /v1 in which the base URL ends, or "". The agent does not add it by itself.
func (e Endpoint) Version() string {
	address, _, _ := strings.Cut(e.Base, "?")
	return versionSegment.FindString(strings.TrimSuffix(address, "/"))
}

// URLs gives the new base URL of each endpoint that is to be moved, by name.
type URLs map[string]string

// A Change is how an agent is started differently.
type Change struct {
	Env  []string // NAME=value
	Args []string // before its own

	// Tidy, if set, ends the run's own server. It is called when the agent has exited,
	// and again while processes are left, since the server may still be starting.
	Tidy func()
}

// A Setting is a key in one of the user's files, and the value to give it.
type Setting struct {
	File  string   `json:"file"`
	Key   []string `json:"key"`
	Value string   `json:"value"`
}

// Named returns the agent that has this command or package, or nil.
func Named(name string) *Agent {
	name = strings.ToLower(name)
	if at := strings.LastIndex(name, "@"); at > 0 {
		name = name[:at] // a version
	}
	i := slices.IndexFunc(All, func(a *Agent) bool { return name == a.Name || name == a.Package || name == a.Name+"-code" })
	if i < 0 {
		return nil
	}
	return All[i]
}

// runners are the words that may come before an agent's name in a command.
var runners = []string{"node", "bun", "npx", "bunx", "pnpx", "npm", "pnpm", "yarn", "exec", "dlx", "x"}

// Recognize returns the agent that a command starts, or nil, and where the agent's own arguments begin.
func Recognize(command []string) (found *Agent, args int) {
	for i, word := range command {
		program := strings.ToLower(filepath.Base(word))
		if slices.Contains([]string{".exe", ".cmd", ".js"}, filepath.Ext(program)) {
			program = strings.TrimSuffix(program, filepath.Ext(program))
		}
		if a := cmp.Or(Named(word), Named(program)); a != nil {
			return a, i + 1
		}
		if !slices.Contains(runners, program) && !strings.HasPrefix(word, "-") {
			break
		}
	}
	return nil, len(command)
}
