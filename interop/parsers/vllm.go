package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// install makes a Python environment in dir, and puts a release of vLLM beside it. pip skips what is there already.
func install(ctx context.Context, dir, release string) (python, packages string, err error) {
	python, packages = filepath.Join(dir, "venv", "bin", "python"), filepath.Join(dir, "vllm-"+release)
	pip := []string{python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-deps", "--no-compile"}
	commands := [][]string{{"python3", "-m", "venv", filepath.Join(dir, "venv")}, append(pip, "-r", "requirements.txt")}
	if _, err := os.Stat(packages); err != nil {
		commands = append(commands, append(pip, "--only-binary", "vllm", "--target", packages, "vllm=="+release))
	}
	for _, words := range commands {
		cmd := exec.CommandContext(ctx, words[0], words[1:]...)
		cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
		if err := cmd.Run(); err != nil {
			return "", "", fmt.Errorf("installing vLLM %s: %w", release, err)
		}
	}
	return python, packages, nil
}

// serve starts server.py with a release of vLLM, and returns its URL and the function that stops it.
func serve(ctx context.Context, dir, release string) (url string, stop func(), err error) {
	python, packages, err := install(ctx, dir, release)
	if err != nil {
		return "", nil, err
	}
	cmd := exec.CommandContext(ctx, python, "server.py")
	cmd.Env = []string{"HOME=" + dir, "PYTHONPATH=" + packages, "PYTHONPYCACHEPREFIX=" + filepath.Join(dir, "bytecode"),
		"VLLM_LOGGING_LEVEL=CRITICAL", "DO_NOT_TRACK=1"}
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	if err != nil {
		return "", nil, err
	}
	if err := cmd.Start(); err != nil {
		return "", nil, err
	}
	stop = func() {
		_ = cmd.Process.Kill() // it may have gone already
		_ = cmd.Wait()         // it was killed
	}
	line := bufio.NewScanner(out)
	if !line.Scan() {
		stop()
		return "", nil, fmt.Errorf("server.py did not start with vLLM %s", release)
	}
	return line.Text(), stop, nil
}
