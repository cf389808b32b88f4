// Package config reads the command's settings from flags, WHOLECALL_* variables
// and a YAML file, in that order of precedence. One table names every setting
// for all three, and for the help text, the printed form and the reference.
package config

import (
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/observe/journal"
)

// JournalOff is the value of Settings.Journal that keeps no journal.
const JournalOff = "off"

// Settings is everything that a proxy is started with.
type Settings struct {
	File   string // the YAML file that was read, if any
	Listen string

	// Upstreams and Policy serve the requests that no Route takes, and are what a Route starts from.
	Upstreams []Upstream
	Policy    Policy
	Routes    []Route

	Journal          string // a path, a postgres:// URL, JournalOff, or "" for the default place
	JournalRetention time.Duration
	JournalSize      int
	Capture          string // "faults", "all" or "none"
	CapturePrompts   bool

	Token      string
	AllowHosts []string
	TLSCert    string
	TLSKey     string
	Drain      time.Duration

	LogLevel  string
	LogFormat string
	LogFile   string

	// IsService is set by serve, whose journal limits may be shorter than those that other proxies have used.
	IsService bool

	// Warnings lists what was suspicious but not wrong.
	Warnings []string

	masked error // set if a value was copied from Print's output with its secret hidden
}

// A Route is a wholecall.Route as it is written in the file.
type Route struct {
	Prefix    string
	Model     string
	Upstreams []Upstream // if empty, those of the Settings

	// Policy has the values of the Settings' Policy wherever the route gives
	// none, except that its lists hold only the route's own entries.
	Policy Policy

	given map[string]*node // what the file gives, by key
}

// An Upstream is a wholecall.Upstream as it is written in the file.
type Upstream struct {
	URL     string
	Name    string
	KeyEnv  string
	Model   string
	Headers map[string]string
	CAFile  string

	EOFIsClean, Unstreamed *bool // nil leaves it to the Policy

	key   string // the value of KeyEnv
	roots []byte // the contents of CAFile
}

// Policy holds the settings that a route can have of its own.
type Policy struct {
	wholecall.Policy

	// These hold for each upstream that does not give its own.
	EOFIsClean, Unstreamed bool

	// These are short forms of entries in Tools.
	Repair []wholecall.ToolRule
	Deny   []string
}

// Default returns the settings that apply where nothing is given.
func Default() *Settings {
	policy := wholecall.Policy{}.WithDefaults()
	policy.Limits.Memory = memoryBudget(policy.Limits.Memory, processMemory())
	return &Settings{
		Listen:           "127.0.0.1:8787",
		Policy:           Policy{Policy: policy},
		JournalRetention: journal.DefaultRetention,
		JournalSize:      journal.DefaultMaxBytes,
		Capture:          "faults",
		Drain:            2 * time.Minute,
		LogLevel:         "info",
		LogFormat:        "text",
	}
}

// Captures returns the capture settings as the proxy takes them.
func (s *Settings) Captures() wholecall.Capture {
	return wholecall.Capture{Faults: s.Capture != "none", All: s.Capture == "all", Prompts: s.CapturePrompts}
}
