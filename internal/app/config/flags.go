package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Flags holds the settings that a command line gave.
type Flags struct {
	values map[string]*flagValue // by key
}

// A flagValue only collects text. Load reads it, so that flags get the same checks as the file.
type flagValue struct {
	field
	texts []string
}

func (v *flagValue) String() string { return strings.Join(v.texts, ",") }

func (v *flagValue) Type() string {
	switch {
	case v.arg == "":
		return "bool"
	case v.choices != nil:
		return strings.Join(v.choices, "|")
	}
	return v.arg
}

func (v *flagValue) Set(text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("it needs a value")
	}
	if !v.many {
		v.texts = nil
	}
	v.texts = append(v.texts, text)
	return nil
}

// AddFlags gives cmd a flag for every setting whose key is not in except.
func AddFlags(cmd *cobra.Command, except ...string) *Flags {
	flags := &Flags{values: map[string]*flagValue{}}
	set := cmd.Flags()
	set.SortFlags = false
	set.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	for _, f := range Default().fields() {
		if f.fileOnly || slices.Contains(except, f.key) {
			continue
		}
		flags.values[f.key] = &flagValue{field: f}
		flag := set.VarPF(flags.values[f.key], f.flag(), "", f.help)
		if f.many {
			flag.Usage += " (repeatable)"
		} else if value := f.get(); !isZero(value) {
			flag.DefValue = fmt.Sprint(value)
		}
		if f.arg == "" {
			flag.NoOptDefVal = "true"
		} else if f.arg != "FILE" && f.arg != "PLACE" {
			// This fails only for a flag that is missing, or registered twice.
			_ = cmd.RegisterFlagCompletionFunc(f.flag(), f.complete)
		}
	}
	cmd.SetFlagErrorFunc(explainFlagError)
	return flags
}

func (f field) complete(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	choices := f.choices
	if match, _, found := strings.Cut(typed, "="); found && f.key == "repair" {
		for _, mode := range repairModes {
			choices = append(choices, match+"="+string(mode))
		}
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}

func explainFlagError(cmd *cobra.Command, err error) error {
	hint := ""
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var known []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { known = append(known, "--"+f.Name) })
		typed := unknown.GetSpecifiedName()
		if letters := unknown.GetSpecifiedShortnames(); letters != "" { // as in -upstream
			typed, _, _ = strings.Cut(letters, "=")
			err = fmt.Errorf("unknown flag: -%s", typed)
		}
		hint = didYouMean(typed, known)
	}
	return fmt.Errorf("%w%s\nRun '%s --help' for usage", err, hint, cmd.CommandPath())
}

func (f *Flags) nodes(l *loader) map[string]*node {
	if f == nil {
		return nil
	}
	nodes := map[string]*node{}
	for key, v := range f.values {
		n := &node{kind: kindList, where: "--" + v.flag(), from: &source{loader: l}}
		for _, text := range v.texts {
			n.items = append(n.items, n.withText(text))
		}
		if len(n.items) == 1 {
			nodes[key] = n.items[0]
		} else if len(n.items) > 1 {
			nodes[key] = n
		}
	}
	return nodes
}
