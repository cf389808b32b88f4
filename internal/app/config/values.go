package config

import (
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/wholecall/wholecall"
)

// A value reads one kind of setting into a variable, and gives it back for printing.
type value struct {
	set func(*node) error
	get func() any // with secrets hidden
	raw func() any // with them, where that differs

	arg      string   // stands for the value in help; empty for a switch
	choices  []string // all values, if they are few
	many     bool     // the flag can be repeated
	fileOnly bool     // it has too much structure for a flag or a variable
	restart  bool
}

func (v value) exact() any {
	if v.raw != nil {
		return v.raw()
	}
	return v.get()
}

// scalarValue makes a value that is written as one piece of text.
func scalarValue[T any](p *T, arg string, parse func(*node) (T, error)) value {
	return value{arg: arg, get: func() any { return *p }, set: func(n *node) (err error) {
		if n.kind != kindScalar {
			return errors.New("expected a single value, not a list or a mapping")
		}
		*p, err = parse(n)
		return err
	}}
}

func (v value) printedBy(get func() any) value {
	v.raw, v.get = v.get, get
	return v
}

func textValue(p *string, arg string) value {
	return scalarValue(p, arg, func(n *node) (string, error) { return n.text, nil })
}

func parseBool(n *node) (bool, error) {
	switch strings.ToLower(n.text) {
	case "true", "yes", "on", "y", "1":
		return true, nil
	case "false", "no", "off", "n", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false%s", n.text, didYouMean(n.text, []string{"true", "false"}))
}

func boolValue(p *bool) value { return scalarValue(p, "", parseBool) }

// oppositeValue is a switch whose variable says that it is off.
func oppositeValue(p *bool) value {
	return scalarValue(p, "", func(n *node) (bool, error) {
		on, err := parseBool(n)
		return !on, err
	}).printedBy(func() any { return !*p })
}

func optionalBoolValue(p **bool) value {
	return scalarValue(p, "", func(n *node) (*bool, error) {
		b, err := parseBool(n)
		return &b, err
	})
}

func countValue(p *int, least int) value {
	return scalarValue(p, "N", func(n *node) (int, error) {
		count, err := strconv.ParseInt(n.text, 10, 32)
		if err != nil || int(count) < least {
			return 0, fmt.Errorf("%q is not a whole number from %d to %d", n.text, least, math.MaxInt32)
		}
		return int(count), nil
	})
}

// ceilingValue tells a ceiling of 0, which never raises a limit, from none at all.
func ceilingValue(p *wholecall.Policy) value {
	count := countValue(&p.MaxTokensCeiling, 0)
	return value{arg: count.arg,
		set: func(n *node) error {
			err := count.set(n)
			p.KeepMaxTokens = p.MaxTokensCeiling == 0
			return err
		},
		get: func() any {
			if p.MaxTokensCeiling == 0 && !p.KeepMaxTokens {
				return nil
			}
			return p.MaxTokensCeiling
		},
	}
}

func choiceValue[T ~string](p *T, choices ...T) value {
	v := scalarValue(p, "MODE", func(n *node) (T, error) { return parseChoice(n.text, choices) })
	v.choices = names(choices)
	return v
}

func names[T ~string](choices []T) (texts []string) {
	for _, choice := range choices {
		texts = append(texts, string(choice))
	}
	return texts
}

func parseChoice[T ~string](text string, choices []T) (T, error) {
	for _, choice := range choices {
		if fold(string(choice)) == fold(text) {
			return choice, nil
		}
	}
	return "", fmt.Errorf("%q is not one of %s%s", text, strings.Join(names(choices), ", "), didYouMean(text, names(choices)))
}

func sizeValue(p *int) value {
	return scalarValue(p, "SIZE", func(n *node) (int, error) {
		size, err := humanize.ParseBytes(n.text)
		// The library drops commas, and would read 1,5GiB as 15GiB.
		if err != nil || size == 0 || size > math.MaxInt/4 || strings.Contains(n.text, ",") {
			return 0, fmt.Errorf("%q is not a size above zero; write it like 4096, 512KiB or 1.5GiB", n.text)
		}
		return int(size), nil
	}).printedBy(func() any { return formatSize(*p) })
}

func formatSize(size int) string {
	for _, unit := range []string{"B", "KiB", "MiB"} {
		if size%1024 != 0 {
			return strconv.Itoa(size) + unit
		}
		size /= 1024
	}
	return strconv.Itoa(size) + "GiB"
}

const day = 24 * time.Hour

var leadingDays = regexp.MustCompile(`^(\d{1,4})d(\d.*)?$`)

func parseDuration(n *node) (time.Duration, error) {
	text, days := strings.ToLower(n.text), 0
	if m := leadingDays.FindStringSubmatch(text); m != nil {
		days, _ = strconv.Atoi(m[1])
		text = "0s" + m[2]
	}
	d, err := time.ParseDuration(text)
	d += time.Duration(days) * day
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not a duration; write it with a unit, like 500ms, 30s, 10m, 2h or 7d", n.text)
	}
	return d, nil
}

func formatDuration(d time.Duration) string {
	switch {
	case d == 0 || d%time.Minute != 0:
		return d.String()
	case d%day == 0 && d < 10_000*day:
		return fmt.Sprintf("%dd", d/day)
	case d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dm", d/time.Minute)
}

// waitValue is a duration that may be zero.
func waitValue(p *time.Duration) value {
	return scalarValue(p, "DURATION", parseDuration).printedBy(func() any { return formatDuration(*p) })
}

func durationValue(p *time.Duration) value {
	return scalarValue(p, "DURATION", func(n *node) (time.Duration, error) {
		d, err := parseDuration(n)
		if err == nil && d == 0 {
			err = errors.New("it must be longer than zero; to be rid of it, give a long time such as 365d")
		}
		return d, err
	}).printedBy(func() any { return formatDuration(*p) })
}

func pathValue(p *string) value { return scalarValue(p, "FILE", parsePath) }

// parsePath returns an absolute path, so that printed settings load from any folder.
func parsePath(n *node) (string, error) {
	path := n.text
	if strings.HasPrefix(filepath.ToSlash(path), "~/") {
		home, err := os.UserHomeDir()
		return filepath.Join(home, path[2:]), err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(n.from.dir, path)
	}
	return filepath.Abs(path)
}

func addressValue(p *string) value {
	return scalarValue(p, "ADDR", func(n *node) (string, error) {
		address := strings.TrimSuffix(strings.TrimPrefix(n.text, "http://"), "/")
		if !strings.Contains(address, ":") {
			address = "127.0.0.1:" + address
		}
		_, port, err := net.SplitHostPort(address)
		if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
			return "", fmt.Errorf("%q is not a host and a port up to 65535; write it like 127.0.0.1:8787 or [::1]:8787", n.text)
		}
		return address, nil
	})
}

func journalValue(p *string) value {
	v := scalarValue(p, "PLACE", func(n *node) (string, error) {
		if on, err := parseBool(n); on {
			return "", nil
		} else if err == nil || fold(n.text) == "none" {
			return JournalOff, nil
		}
		scheme, rest, isURL := strings.Cut(n.text, "://")
		scheme = strings.ToLower(scheme)
		switch {
		case isURL && (scheme == "postgres" || scheme == "postgresql"):
			return scheme + "://" + rest, nil
		case isURL || strings.Contains(n.text, "password="):
			return "", errors.New("expected a file, a postgres:// URL, or off")
		}
		return parsePath(n)
	})
	return v.printedBy(func() any { return hideInURL(*p) })
}

func tokenValue(p *string) value {
	return scalarValue(p, "SECRET", func(n *node) (string, error) {
		if strings.ContainsFunc(n.text, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return "", errors.New("it must be printable ASCII without spaces, to fit in a header")
		}
		return n.text, nil
	}).printedBy(func() any { return hide(*p) })
}
