package agent

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// A Host is the setting in which an agent is started.
type Host struct {
	Getenv func(string) string
	Home   string

	// Dir is the working folder. It is empty when the agent is set up for all folders.
	Dir string

	// Program is the command that starts the agent, and Args the agent's own arguments.
	Program, Args []string

	// Scratch is a private folder that lasts as long as the run.
	Scratch string
}

// place returns the folder that a variable names, or else one in the home folder.
func (h *Host) place(variable string, inHome ...string) string {
	return cmp.Or(h.Getenv(variable), filepath.Join(h.Home, filepath.Join(inHome...)))
}

// An option is one use of a flag, and the arguments that it takes up.
type option struct {
	value      string
	start, end int
}

// flags returns the arguments that may be flags.
func (h *Host) flags() []string {
	if end := slices.Index(h.Args, "--"); end >= 0 {
		return h.Args[:end]
	}
	return h.Args
}

// has reports whether a flag without a value is given.
func (h *Host) has(names ...string) bool {
	return slices.ContainsFunc(h.flags(), func(arg string) bool { return slices.Contains(names, arg) })
}

// options returns each use of a flag that has a value.
func (h *Host) options(names ...string) (found []option) {
	args := h.flags()
	for i, arg := range args {
		switch name, value, joined := strings.Cut(arg, "="); {
		case joined && slices.Contains(names, name):
			found = append(found, option{value, i, i + 1})
		case slices.Contains(names, arg) && i+1 < len(args):
			found = append(found, option{args[i+1], i, i + 2})
		case len(arg) > 2 && slices.Contains(names, arg[:2]):
			found = append(found, option{arg[2:], i, i + 1})
		}
	}
	return found
}

// option returns the last use of a flag. Without one, it takes up nothing at the start.
func (h *Host) option(names ...string) option {
	if all := h.options(names...); len(all) > 0 {
		return all[len(all)-1]
	}
	return option{}
}

// upward returns a folder and those above it, nearest first.
func upward(dir string) (dirs []string) {
	for ; dir != "" && !slices.Contains(dirs, dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

// inRepository is upward, but stops at the top of a Git repository.
func inRepository(dir string) []string {
	dirs := upward(dir)
	if top := slices.IndexFunc(dirs, func(dir string) bool { return exists(filepath.Join(dir, ".git")) }); top >= 0 {
		return dirs[:top+1]
	}
	return dirs
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// perSystem returns the folder that suits this operating system.
func perSystem(linux, darwin, windows string) string {
	return cmp.Or(map[string]string{"darwin": darwin, "windows": windows}[runtime.GOOS], linux)
}

// isOn reads a switch in the environment.
func isOn(value string) bool {
	return !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(strings.TrimSpace(value)))
}
