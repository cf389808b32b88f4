// Package agent knows the coding agents: where each sends its turns, and how it is
// told to send them elsewhere. A new one is a file beside the others, and a line in All.
//
// A request carries the user's key, so an upstream is never guessed. Where an agent's
// configuration leaves it in doubt, the agent is left as it is, and the user is told.
package agent

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// An Agent is a program that can be pointed at a proxy.
type Agent struct {
	Name    string // its command
	Package string // on npm

	// Owns is a variable of the SDKs that it reads in a way of its own, and that only Once may set.
	Owns string

	// Find reads its configuration.
	Find func(*Host) (*Wiring, error)
}

// All lists the agents.
var All = []*Agent{claude, codex, gemini, opencode}

// A Wiring says where an agent sends its turns, and how to move them.
type Wiring struct {
	Endpoints []Endpoint

	// Unguarded names what cannot be moved, each with its reason.
	Unguarded []string

	// Once moves the endpoints for one run. It is called only if some are to be moved.
	Once func(URLs) (Change, error)

	// ForGood returns the settings that move them in the user's files.
	ForGood func(URLs) []Setting

	// Caveat is what the user should know about those settings.
	Caveat string
}

// An Endpoint is a base URL to which an agent sends turns.
type Endpoint struct {
	Name string // of the provider, and unique in its Wiring
	Base string

	// Doubt, if set, says why the agent may use another. It is then moved only to an upstream that the user names.
	Doubt string

	// Paths maps paths that the agent asks for once it is moved to those that it would have asked for.
	Paths map[string]string
}

var versionSegment = regexp.MustCompile(`/v\d+[a-z0-9]*$`)

// Version returns the segment such as /v1 in which the base URL ends, or "". The agent does not add it by itself.
func (e Endpoint) Version() string {
	address, _, _ := strings.Cut(e.Base, "?")
	return versionSegment.FindString(strings.TrimSuffix(address, "/"))
}

// URLs gives the new base URL of each endpoint that is to be moved, by name.
type URLs map[string]string

// A Change is how a command is started differently.
type Change struct {
	Env  []string // NAME=value
	Args []string // in place of the Host's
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
	i := slices.IndexFunc(All, func(a *Agent) bool { return name == a.Name || name == a.Package || name == filepath.Base(a.Package) })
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
