//go:build linux

// Package release installs the committed tree as its users would, outside the checkout.
package release

import (
	"debug/elf"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/interop/rig"
)

func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, env
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, out)
	}
	return string(out)
}

// buildEnv has a fresh HOME but the usual caches, so that nothing is downloaded.
func buildEnv(t *testing.T) []string {
	t.Helper()
	caches := strings.Split(run(t, "", nil, "go", "env", "GOCACHE", "GOMODCACHE"), "\n")
	return rig.Env(t, "GOCACHE="+caches[0], "GOMODCACHE="+caches[1], "GOFLAGS=-trimpath", "CGO_ENABLED=0", "GOPROXY=off", "GOTOOLCHAIN=local",
		"PIP_NO_INDEX=1", "PIP_FIND_LINKS="+os.Getenv("INTEROP_WHEELS"), "npm_config_offline=true", "npm_config_update_notifier=false")
}

func clone(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	run(t, "", nil, rig.Program(t, "git"), "clone", "--quiet", "file://"+rig.Root(), dir)
	return dir
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func write(t *testing.T, text string, path ...string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(path...), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// checkDemo relies on demo's own status, which is 0 only if every guarded client got what it should.
func checkDemo(t *testing.T, binary string) {
	t.Helper()
	if out := run(t, t.TempDir(), rig.Env(t), binary, "demo"); !strings.Contains(out, "retried") {
		t.Errorf("the demo retried nothing:\n%s", out)
	}
}

// only returns the one file that matches a pattern.
func only(t *testing.T, pattern ...string) string {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(pattern...)) // the patterns are well formed
	if len(files) != 1 {
		t.Fatalf("%q matches %q", pattern, files)
	}
	return files[0]
}

// The release build is run for this machine's platform only. Its packages are tried once their source is gone.
func TestReleaseBuild(t *testing.T) {
	needPackers(t)
	goreleaser, source, dist := rig.Program(t, "goreleaser"), clone(t), filepath.Join(t.TempDir(), "dist")
	write(t, strings.NewReplacer("[linux, darwin, windows]", "[linux]", "[amd64, arm64]", "["+runtime.GOARCH+"]").
		Replace(read(t, source, ".goreleaser.yaml")), source, ".goreleaser.yaml")
	run(t, source, buildEnv(t), goreleaser, "release", "--snapshot", "--clean")
	if err := errors.Join(os.Rename(filepath.Join(source, "dist"), dist), os.RemoveAll(source)); err != nil {
		t.Fatal(err)
	}
	for pattern, check := range map[string]func(*testing.T, string){"*.deb": checkDebianPackage, "*.whl": checkWheel, "*.tgz": checkNPMPackage} {
		t.Run(pattern, func(t *testing.T) {
			file := only(t, dist, pattern)
			if !strings.Contains(read(t, dist, "checksums.txt"), filepath.Base(file)) {
				t.Error("it has no checksum")
			}
			check(t, file)
		})
	}
}

func checkDebianPackage(t *testing.T, file string) {
	env, root := rig.Env(t), t.TempDir()
	run(t, "", env, rig.Program(t, "dpkg-deb"), "--extract", file, root)

	binary := filepath.Join(root, "usr/bin/wholecall")
	checkDemo(t, binary)
	if out := run(t, root, env, binary, "version"); !strings.Contains(out, "SNAPSHOT") {
		t.Errorf("the release's version is missing: %s", out)
	}
	run(t, root, env, binary, "config", "--config", "etc/wholecall/wholecall.yaml")
	for path, want := range map[string]string{
		"usr/lib/systemd/system/wholecall.service":           "ExecStart=/usr/bin/wholecall serve",
		"usr/share/bash-completion/completions/wholecall":    "__start_wholecall",
		"usr/share/zsh/vendor-completions/_wholecall":        "#compdef wholecall",
		"usr/share/fish/vendor_completions.d/wholecall.fish": "complete -c wholecall",
	} {
		if !strings.Contains(read(t, root, path), want) {
			t.Errorf("%s lacks %q", path, want)
		}
	}
	program, err := elf.Open(binary)
	if err != nil {
		t.Fatal(err)
	}
	defer program.Close()
	if program.Section(".interp") != nil {
		t.Error("the binary is not static")
	}
}

func TestInstallFromGitURL(t *testing.T) {
	source, bin := clone(t), t.TempDir()
	run(t, source, append(buildEnv(t), "GOBIN="+bin), "go", "install", "./cmd/wholecall")
	if err := os.RemoveAll(source); err != nil {
		t.Fatal(err)
	}
	checkDemo(t, filepath.Join(bin, "wholecall"))
}

func TestAnotherModuleImportsTheLibrary(t *testing.T) {
	const library = "github.com/wholecall/wholecall"
	source, module, env := clone(t), t.TempDir(), buildEnv(t)
	// Starting from the library's own requirements needs no look-up of versions.
	write(t, read(t, source, "go.mod"), module, "go.mod")
	write(t, read(t, source, "go.sum"), module, "go.sum")
	write(t, read(t, "testdata", "user.go"), module, "main.go")
	run(t, module, env, "go", "mod", "edit", "-module=example.com/user", "-require="+library+"@v0.0.0", "-replace="+library+"="+source)

	if out := run(t, module, env, "go", "run", "."); out != "200 retried after 2 requests\n" {
		t.Errorf("the program printed %q", out)
	}
	imports := run(t, module, env, "go", "list", "-deps", ".")
	for _, heavy := range []string{"sqlite", "pgx", "cobra", "prometheus", "otel/sdk", "go-yaml"} {
		if strings.Contains(imports, heavy) {
			t.Errorf("importing the library pulls in %s", heavy)
		}
	}
}
