package config

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/text/textfile"
)

// A loader holds what is shared by all sources during one Load.
type loader struct {
	env      map[string]string
	used     map[string]bool // the variables that something has asked for
	warnings []string
}

func newLoader(environ []string) *loader {
	l := &loader{env: map[string]string{}, used: map[string]bool{}}
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		l.env[variableKey(name)] = strings.TrimSpace(value)
	}
	return l
}

func variableKey(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

func (l *loader) variable(name string) string {
	l.used[variableKey(name)] = true
	return l.env[variableKey(name)]
}

func (l *loader) warn(n *node, format string, args ...any) {
	l.warnings = append(l.warnings, n.errorf(format, args...).Error())
}

// Load returns the settings that result from flags, which may be nil, from
// environ, and from the file that either names. A value is checked even where
// another source overrides it.
func Load(flags *Flags, environ []string) (*Settings, error) {
	s, l := Default(), newLoader(environ)
	fields := s.fields()
	layers, err := l.layers(s, flags.nodes(l))
	if err != nil {
		return nil, err
	}
	if err := applyLayers(fields[1:], layers); err != nil {
		return nil, err
	}
	if (s.TLSCert == "") != (s.TLSKey == "") {
		return nil, errors.New("tls_cert and tls_key go together; give both or neither")
	}
	for _, f := range fields {
		if n := winner(f.key, layers).find(isMasked); n != nil && s.masked == nil {
			s.masked = n.errorf("%s stands for a secret that 'wholecall config' left out; put the real value there", hidden)
			l.warnings = append(l.warnings, s.masked.Error())
		}
	}
	for _, r := range append([]Route{s.CatchAll()}, s.Routes...) {
		if p := s.policyOf(r); p.Hold != p.WithDefaults().Hold {
			l.warnings = append(l.warnings, fmt.Sprintf("hold: %s cannot keep a deny or enforce rule, so calls are held where there is one", p.Hold))
			break
		}
	}
	s.Warnings = slices.Concat(l.warnings, l.unknownVariables(fields))
	return s, nil
}

// JournalTarget returns the Journal that Load would, given the values of the
// --journal and --config flags. It checks no other value, so that the journal
// can be read from a shell that lacks the keys which the file refers to.
func JournalTarget(journalFlag, configFlag string, environ []string) (string, error) {
	s, l := new(Settings), newLoader(environ)
	flags := map[string]*node{}
	for key, text := range map[string]string{"journal": journalFlag, "config": configFlag} {
		if text != "" {
			flags[key] = &node{kind: kindScalar, text: text, where: "--" + key, from: &source{loader: l}}
		}
	}
	layers, err := l.layers(s, flags)
	if err != nil {
		return "", err
	}
	for _, f := range s.fields() {
		if n := winner(f.key, layers); f.key == "journal" && n.kind != kindEmpty {
			err = f.apply(n)
		}
	}
	return s.Journal, err
}

// layers returns the values from the file, the environment and the flags, by key. It sets s.File.
func (l *loader) layers(s *Settings, flags map[string]*node) ([]map[string]*node, error) {
	fields := s.fields()
	layers := []map[string]*node{nil, l.fromEnvironment(fields), flags}
	err := applyLayers(fields[:1], layers)
	if err == nil && s.File != "" {
		layers[0], err = l.fromFile(s.File, fields)
	}
	return layers, err
}

// applyLayers sets each field from each layer in turn, so that the last layer wins.
func applyLayers(fields []field, layers []map[string]*node) error {
	for _, f := range fields {
		for _, layer := range layers {
			if err := f.apply(layer[f.key]); err != nil {
				return err
			}
		}
	}
	return nil
}

func winner(key string, layers []map[string]*node) *node {
	for _, layer := range slices.Backward(layers) {
		if n := layer[key]; n != nil {
			return n
		}
	}
	return &node{}
}

func (l *loader) fromEnvironment(fields []field) map[string]*node {
	values := map[string]*node{}
	for _, f := range fields {
		if f.fileOnly {
			continue
		}
		if text := l.variable(f.variable()); text != "" {
			values[f.key] = &node{kind: kindScalar, text: text, where: f.variable(), from: &source{loader: l}}
		}
	}
	return values
}

func (l *loader) fromFile(path string, fields []field) (map[string]*node, error) {
	data, err := textfile.Read(path, nil, maxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("config file: %w", err)
	}
	root, err := parseYAML(path, data, &source{dir: filepath.Dir(path), loader: l})
	if err != nil {
		return nil, err
	}
	values, err := root.byKey(fields)
	if n := values["config"]; n != nil {
		return nil, n.errorf("a file cannot name another; use --config or WHOLECALL_CONFIG")
	}
	return values, err
}

func (l *loader) unknownVariables(fields []field) (warnings []string) {
	var known []string
	for _, f := range fields {
		if !f.fileOnly {
			known = append(known, f.variable())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.env)) {
		if strings.HasPrefix(strings.ToUpper(name), envPrefix) && !l.used[name] {
			warnings = append(warnings, name+" is not a setting, and is ignored"+didYouMean(name, known))
		}
	}
	return warnings
}
