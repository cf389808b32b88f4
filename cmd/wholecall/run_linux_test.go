package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// interruptible echoes a line of input, reports each SIGINT, and exits with 7 at SIGTERM.
const interruptible = `trap 'echo interrupted' INT; trap 'exit 7' TERM; read line; echo "got $line"; while :; do sleep 0.02; done`

// checkOneInterrupt runs that script in a new session, with input as its standard input.
func checkOneInterrupt(t *testing.T, input *os.File, keyboard io.Writer, terminal bool, interrupt func(pid int) error) {
	t.Helper()
	cmd := exec.Command("wholecall", "run", "--journal", "off", "--", "sh", "-c", interruptible)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	cmd.Stdin, cmd.SysProcAttr = input, &syscall.SysProcAttr{Setsid: true, Setctty: terminal}
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()

	output := bufio.NewReader(pipe)
	fmt.Fprintln(keyboard, "hello")
	first, _ := output.ReadString('\n')
	if err := interrupt(cmd.Process.Pid); err != nil {
		t.Error(err)
	}
	second, _ := output.ReadString('\n')
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Error(err)
	}
	rest, _ := io.ReadAll(output)
	_ = cmd.Wait() // the status is checked below
	if got := first + second + string(rest); got != "got hello\ninterrupted\n" || cmd.ProcessState.ExitCode() != 7 {
		t.Errorf("output %q, %v", got, cmd.ProcessState)
	}
}

func TestRunPassesCtrlCOnce(t *testing.T) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer keyboard.Close()
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	if err != nil || unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0) != nil {
		t.Fatal("cannot set up a terminal: ", err)
	}
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	checkOneInterrupt(t, terminal, keyboard, true, func(int) error {
		_, err := keyboard.WriteString("\x03")
		return err
	})
}

func TestRunPassesAGroupSignalOnce(t *testing.T) {
	input, keyboard, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer input.Close()
	defer keyboard.Close()
	checkOneInterrupt(t, input, keyboard, false, func(pid int) error { return syscall.Kill(-pid, syscall.SIGINT) })
}

func TestRunEndsAStoppedChild(t *testing.T) {
	cmd := exec.Command("wholecall", "run", "--journal", "off", "--", "sh", "-c", "echo $$; kill -STOP $$; exec sleep 600")
	cmd.Env, cmd.SysProcAttr = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}, &syscall.SysProcAttr{Setsid: true}
	output, err := cmd.StdoutPipe()
	var child int
	if err == nil && cmd.Start() == nil {
		_, err = fmt.Fscan(output, &child)
	}
	if child == 0 {
		t.Fatal("the child did not start: ", err)
	}
	defer time.AfterFunc(time.Minute, func() { _ = syscall.Kill(child, syscall.SIGKILL) }).Stop()
	for {
		if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", child)); err != nil || strings.Contains(string(stat), ") T ") {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Error(err)
	}
	_ = cmd.Wait() // the status is checked below
	if cmd.ProcessState.ExitCode() != 128+int(syscall.SIGTERM) {
		t.Error(cmd.ProcessState)
	}
}
