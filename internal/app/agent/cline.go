package agent

import (
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/wholecall/wholecall/internal/app/keyfile"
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
	return Change{Env: env, Tidy: func() { stopHub(discovery) }}, err
}

// stopHub ends the hub that has written a discovery file, if one has, and gives it a moment to go.
func stopHub(discovery string) {
	record, _ := keyfile.Read(discovery) // without one, no hub was started
	pid, _ := record.Get("pid").(float64)
	if pid <= 0 {
		return
	}
	hub, err := os.FindProcess(int(pid))
	if err != nil {
		return
	}
	if hub.Signal(syscall.SIGTERM) != nil {
		_ = hub.Kill() // Windows has no other way
	}
	for wait := 0; wait < 100 && isFile(discovery); wait++ {
		time.Sleep(50 * time.Millisecond)
	}
}
