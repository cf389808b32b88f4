package launch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"

	"golang.org/x/term"

	"github.com/wholecall/wholecall/internal/text/termtext"
)

// Guarded starts a keeper, and runs the command behind it on this process's own standard streams.
// It returns the command's status as a shell would. keeper must be a program that calls Keeper.Serve.
func Guarded(keeper *exec.Cmd) (status int, err error) {
	var complaint strings.Builder
	keeper.Stderr = &complaint
	detach(keeper)
	running, inErr := keeper.StdinPipe()
	out, outErr := keeper.StdoutPipe()
	if err := cmp.Or(inErr, outErr); err != nil {
		return 0, err
	}
	if err := keeper.Start(); err != nil {
		return 0, err
	}
	failure := func() error {
		err := keeper.Wait()
		return errors.New(cmp.Or(strings.TrimPrefix(strings.TrimSpace(complaint.String()), "wholecall: "), fmt.Sprint("the proxy has ended: ", err)))
	}
	messages := json.NewDecoder(out)
	var first message
	if messages.Decode(&first) != nil {
		return 0, failure()
	}
	say(first.Lines...)

	ending := make(chan message, 1)
	go func() { ending <- showTitles(messages, titleScreen()) }()
	child := exec.Command(first.Command[0], first.Command[1:]...)
	child.Stdin, child.Stdout, child.Stderr, child.Env = os.Stdin, os.Stdout, os.Stderr, append(os.Environ(), first.Env...)
	if !signal.Ignored(os.Interrupt) { // people quit an agent with several Ctrl-C, of which the last may come too late
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	}
	unmark := markChildren(keeper.Process.Pid)
	status, startErr := run(child)
	unmark()
	running.Close()

	last := <-ending
	if !last.Last {
		last.Lines = []string{failure().Error()}
	} else if !last.Stays {
		_ = keeper.Wait() // it has said all that it had to
	}
	if startErr != nil {
		last.Lines = []string{"cannot run the command: " + startErr.Error()}
	}
	say(last.Lines...)
	return status, nil
}

func say(lines ...string) {
	for _, line := range lines {
		fmt.Fprintln(os.Stderr, "wholecall:", termtext.Line(line))
	}
}

func titleScreen() io.Writer {
	if !term.IsTerminal(int(os.Stderr.Fd())) || os.Getenv("TERM") == "dumb" {
		return io.Discard
	}
	return os.Stderr
}

// The terminal keeps a stack of titles, so that its own comes back.
const (
	saveTitle    = "\x1b[22;2t"
	setTitle     = "\x1b]2;%s\a"
	restoreTitle = "\x1b[23;2t"
)

// showTitles shows the keeper's titles, and returns its last message, which is empty if it has died.
func showTitles(messages *json.Decoder, screen io.Writer) message {
	for shown := false; ; {
		var m message
		err := messages.Decode(&m)
		switch {
		case m.Title != "" && mayWrite():
			if !shown {
				fmt.Fprint(screen, saveTitle)
			}
			fmt.Fprintf(screen, setTitle, termtext.Line(termtext.Clip(m.Title, 100)))
			shown = true
		case shown:
			fmt.Fprint(screen, restoreTitle)
			shown = false
		}
		if err != nil || m.Last {
			return m
		}
	}
}
