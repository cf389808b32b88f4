package agent

import (
	"net"
	"path/filepath"
)

// Cline's terminal interface sends its requests from a hub, which outlives it and keeps its first environment.
var cline = &Agent{Name: "cline", Package: "cline", Files: []string{"~/.cline/data/settings/providers.json"}, Foreground: clineForeground}

// clineForeground gives the run a hub of its own, unless the command is about a lasting one.
func clineForeground(h *Host) (Change, error) {
	if h.has("hub", "schedule", "connect", "doctor", "-z", "--zen") || h.Getenv("CLINE_HUB_PORT") != "" {
		return Change{}, nil
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return Change{}, err
	}
	defer free.Close()
	_, port, err := net.SplitHostPort(free.Addr().String())
	discovery := filepath.Join(h.Scratch, "cline-hub.json")
	env := []string{"CLINE_HUB_PORT=" + port, "CLINE_HUB_DISCOVERY_PATH=" + discovery}
	return Change{Env: env, Ended: func() {
		if isFile(discovery) {
			h.ask(env, "hub", "stop")
		}
	}}, err
}
