package probe

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/wholecall/wholecall/internal/app/config"
)

// A Target is a server and a model on it.
type Target struct {
	URL                 *url.URL
	Dialect, Model, Key string
}

// Name stands for the server in results. It has no credential.
func (t Target) Name() string { return t.URL.Host + strings.TrimSuffix(t.URL.Path, "/") }

// Servers holds the flags that name targets. Each list has one value for all, or one for each.
type Servers struct {
	URLs, Models, Dialects []string

	// KeyNames has a variable's name, or "-", for each URL, so that no key can go to a server it was not meant for.
	KeyNames []string
}

// Targets pairs the lists up, and reads the keys with getenv.
func (s Servers) Targets(getenv func(string) string) ([]Target, error) {
	n := max(len(s.URLs), len(s.Models), len(s.Dialects))
	fits := func(list []string) bool { return len(list) <= 1 || len(list) == n }
	switch {
	case len(s.URLs) == 0 || len(s.Models) == 0 || slices.Contains(s.Models, ""):
		return nil, errors.New("give --upstream and --model, as in: wholecall probe --upstream http://127.0.0.1:11434 --model qwen3")
	case !fits(s.URLs) || !fits(s.Models) || !fits(s.Dialects):
		return nil, fmt.Errorf("give each of --upstream, --model and --dialect once, or %d times", n)
	case len(s.KeyNames) > 0 && len(s.KeyNames) != len(s.URLs):
		return nil, errors.New("give one --key-env for each --upstream, with - for a server that needs no key")
	}
	targets := make([]Target, n)
	for i := range targets {
		pick := func(list []string, otherwise string) string {
			if len(list) == 0 {
				return otherwise
			}
			return strings.TrimSpace(list[i%len(list)])
		}
		address, err := config.ParseURL(pick(s.URLs, ""))
		if err != nil {
			return nil, fmt.Errorf("--upstream: %w", err)
		}
		key, err := readKey(pick(s.KeyNames, "-"), getenv)
		if err != nil {
			return nil, fmt.Errorf("--key-env: %w", err)
		}
		targets[i] = Target{address, strings.ToLower(pick(s.Dialects, "chat")), pick(s.Models, ""), key}
		if !slices.Contains(Dialects, targets[i].Dialect) {
			return nil, fmt.Errorf("--dialect is %q; use one of %s", targets[i].Dialect, strings.Join(Dialects, ", "))
		}
	}
	return targets, nil
}

// variableName matches what is safe to repeat in a message, since a key may have been given in a name's place.
var variableName = regexp.MustCompile(`^[A-Z_][A-Z\d_]*$`)

func readKey(name string, getenv func(string) string) (string, error) {
	switch key := strings.TrimSpace(getenv(name)); {
	case name == "-":
		return "", nil
	case key == "" && variableName.MatchString(name):
		return "", fmt.Errorf("the variable %s is not set", name)
	case key == "":
		return "", errors.New("no variable of that name is set; give a name such as OPENAI_API_KEY, not the key itself")
	case !httpguts.ValidHeaderFieldValue(key):
		return "", fmt.Errorf("the variable %s holds a line break or control character", name)
	default:
		return key, nil
	}
}
