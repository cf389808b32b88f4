//go:build linux

package release

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/interop/rig"
)

func needPackers(t *testing.T) {
	t.Helper()
	rig.Program(t, "python3")
	rig.Program(t, "npm")
	if os.Getenv("INTEROP_WHEELS") == "" {
		t.Skip("needs INTEROP_WHEELS, a folder with the wheels of hatchling and hatch-vcs")
	}
}

// withoutGo returns an environment whose PATH has the folder bin, and a few programs of which Go is not one.
func withoutGo(t *testing.T, bin string) []string {
	t.Helper()
	programs := t.TempDir()
	for _, name := range []string{"sh", "curl", "git", "node", "npm"} {
		if err := os.Symlink(rig.Program(t, name), filepath.Join(programs, name)); err != nil {
			t.Fatal(err)
		}
	}
	return append(buildEnv(t), "PATH="+bin+":"+programs)
}

// newVenv returns the bin folder of a new Python environment.
func newVenv(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	run(t, "", rig.Env(t), "python3", "-m", "venv", dir)
	return filepath.Join(dir, "bin")
}

// checkCommand uses the wholecall in the folder bin as a command, for demo and for run.
func checkCommand(t *testing.T, bin string) {
	t.Helper()
	env, dir, addr := withoutGo(t, bin), t.TempDir(), rig.FreeAddr(t)
	if out := run(t, dir, env, "sh", "-c", "wholecall demo"); !strings.Contains(out, "retried") {
		t.Errorf("the demo retried nothing:\n%s", out)
	}

	// The mock truncates every second call, and so the second request's first attempt.
	rig.Serve(t, exec.Command(filepath.Join(bin, "wholecall"), "mock", "--fault", "truncated", "--every", "2", "--listen", addr), addr)
	write(t, `{"model":"m","messages":[{"role":"user","content":"Go."}],"tools":[{"type":"function","function":{"name":"save",`+
		`"parameters":{"type":"object","required":["path"],"properties":{"path":{"type":"string"}}}}}]}`, dir, "request.json")
	write(t, `for turn in 1 2; do curl -sS --json @request.json "$OPENAI_BASE_URL/chat/completions"; done`, dir, "agent.sh")
	out := run(t, dir, append(env, "OPENAI_BASE_URL=http://"+addr+"/v1"), "sh", "-c", "wholecall run --upstream http://"+addr+" -- sh agent.sh")
	if strings.Count(out, `{\"path\":\"wholecall-mock.txt\"}`) != 2 || !strings.Contains(out, "retried") {
		t.Errorf("want two whole calls, one of them retried; got:\n%s", out)
	}
}

func checkWheel(t *testing.T, file string) {
	bin := newVenv(t)
	run(t, filepath.Dir(file), withoutGo(t, bin), "sh", "-c", "pip install ./wholecall-*.whl")
	checkCommand(t, bin)
}

func checkNPMPackage(t *testing.T, file string) {
	prefix := t.TempDir()
	bin := filepath.Join(prefix, "bin")
	run(t, filepath.Dir(file), append(withoutGo(t, bin), "npm_config_prefix="+prefix), "sh", "-c", "npm install --global ./wholecall-*.tgz")
	checkCommand(t, bin)
}

func TestPipInstallsFromSource(t *testing.T) {
	needPackers(t)
	source, fromClone, fromURL := clone(t), newVenv(t), newVenv(t)

	attempt := exec.Command(filepath.Join(fromClone, "pip"), "install", source)
	attempt.Env = withoutGo(t, fromClone)
	if out, err := attempt.CombinedOutput(); err == nil || !strings.Contains(string(out), "needs Go on the PATH") {
		t.Errorf("without Go: %v\n%s", err, out)
	}

	run(t, source, append(buildEnv(t), "PATH="+fromClone+":"+os.Getenv("PATH")), "sh", "-c", "pip install .")
	run(t, "", buildEnv(t), filepath.Join(fromURL, "pip"), "install", "git+file://"+source)
	if err := os.RemoveAll(source); err != nil {
		t.Fatal(err)
	}
	checkCommand(t, fromClone)
	checkCommand(t, fromURL)
}

// Another platform's binary cannot run here, so a file of text stands in for it.
func TestInstallersTakeThePackagesOfOtherPlatforms(t *testing.T) {
	needPackers(t)
	for _, c := range []struct{ platform, binary, tag, system, processor string }{
		{"windows/amd64", "wholecall.exe", "win_amd64", "win32", "x64"},
		{"darwin/arm64", "wholecall", "macosx_14_0_arm64", "darwin", "arm64"},
	} {
		t.Run(c.system, func(t *testing.T) {
			dir, env := t.TempDir(), buildEnv(t)
			write(t, c.platform, dir, c.binary)
			run(t, dir, env, "python3", filepath.Join(rig.Root(), "packaging", "pack.py"), c.binary, c.platform, "1.2.3", ".")
			run(t, dir, env, "python3", "-m", "pip", "install", "--no-deps", "--platform", c.tag, "--target", "site", only(t, dir, "*.whl"))

			refused := exec.Command("npm", "install", "--prefix", dir, only(t, dir, "*.tgz"))
			refused.Env = env
			if out, err := refused.CombinedOutput(); !errors.As(err, new(*exec.ExitError)) || !strings.Contains(string(out), `"os":"`+c.system+`","cpu":"`+c.processor+`"`) {
				t.Errorf("npm should refuse it here, and name its platform: %v\n%s", err, out)
			}
			run(t, dir, env, "npm", "install", "--force", "--prefix", dir, only(t, dir, "*.tgz"))
			for _, installed := range []string{"site/bin/" + c.binary, "node_modules/.bin/wholecall"} {
				if got := read(t, dir, installed); got != c.platform {
					t.Errorf("%s holds %q", installed, got)
				}
			}
		})
	}
}
