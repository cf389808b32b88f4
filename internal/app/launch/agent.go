package launch

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"slices"

	"github.com/wholecall/wholecall/internal/app/agent"
	"github.com/wholecall/wholecall/internal/app/config"
)

// agentPrefix keeps an agent's routes apart from the variables', which the programs that it starts may use.
const agentPrefix = "/agent"

// A pointing is how an agent is moved to the proxy.
type pointing struct {
	host   *agent.Host
	wiring *agent.Wiring
	paths  map[string]string // by endpoint: its place on the proxy
}

// AddAgent adds the routes of the agent that a command starts, if it starts one. An agent whose
// configuration cannot be read is left as it is, since it may still work. Close must follow.
func (plan *Plan) AddAgent(command []string, getenv func(string) string) error {
	a, args := agent.Recognize(command)
	if a == nil {
		return nil
	}
	delete(plan.paths, a.Owns)
	dir, dirErr := os.Getwd()
	home, homeErr := os.UserHomeDir()
	host := &agent.Host{Getenv: getenv, Home: home, Dir: dir, Program: command[:args], Args: command[args:]}
	var wiring *agent.Wiring
	err := cmp.Or(dirErr, homeErr)
	if err == nil {
		wiring, err = a.Find(host)
	}
	if err != nil {
		plan.leave(fmt.Sprintf("what %s sends to an address in its own configuration, which cannot be read: %v", a.Name, err))
		return nil
	}
	plan.Unguarded = wiring.Unguarded
	plan.agent = &pointing{host, wiring, map[string]string{}}
	for _, e := range wiring.Endpoints {
		plan.addEndpoint(a.Name, e)
	}
	host.Scratch, err = os.MkdirTemp("", "wholecall-run-")
	return err
}

// leave notes something that will not be guarded, and that the user can put right before the next run.
func (plan *Plan) leave(what string) {
	plan.Unguarded = append(plan.Unguarded, what)
	plan.Settings.Warnings = append(plan.Settings.Warnings, "not guarded: "+what)
}

func (plan *Plan) addEndpoint(name string, e agent.Endpoint) {
	chosen := len(plan.given.Upstreams) > 0
	base, err := config.ParseURL(e.Base)
	switch {
	case chosen:
	case e.Doubt != "":
		plan.leave(fmt.Sprintf("%s's turns, since %s", name, e.Doubt))
		return
	case err != nil:
		plan.leave(fmt.Sprintf("%s's turns with %s, since %v", name, e.Name, err))
		return
	}
	path, routes := plan.routes(agentPrefix+"/"+url.PathEscape(e.Name), "/"+e.Name, base, e.Version())
	plan.agent.paths[e.Name] = path
	if last := routes[len(routes)-1]; !chosen {
		for asked, meant := range e.Paths {
			last.Prefix, last.Upstreams = path+asked, []config.Upstream{{URL: base.JoinPath(meant).String()}}
			routes = slices.Insert(routes, 0, last)
		}
	}
	// First, since the file's routes without a prefix take every request.
	plan.Settings.Routes = append(routes, plan.Settings.Routes...)
}

// Command returns the command as it is to be started, and what to add to its environment.
func (plan *Plan) Command(command []string, proxyURL string, getenv func(string) string) (args, variables []string) {
	variables = plan.Variables(proxyURL, getenv)
	if plan.agent == nil || len(plan.agent.paths) == 0 {
		return command, variables
	}
	urls := agent.URLs{}
	for name, path := range plan.agent.paths {
		urls[name] = proxyURL + path
	}
	change, err := plan.agent.wiring.Once(urls)
	if err != nil {
		plan.Unguarded = append(plan.Unguarded, "the agent's turns, since it could not be pointed at the proxy: "+err.Error())
		return command, variables
	}
	return slices.Concat(plan.agent.host.Program, change.Args), append(variables, change.Env...)
}

// Close removes the files that were made for the run.
func (plan *Plan) Close() {
	if plan.agent != nil {
		_ = os.RemoveAll(plan.agent.host.Scratch) // they are in the system's temporary folder
	}
}
