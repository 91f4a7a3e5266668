// Package checkout_test shows that the make targets depend neither on where a checkout is, nor on other checkouts.
package checkout_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/queue-metrics-adapter/test/need"
	"example.com/queue-metrics-adapter/test/process"
)

const (
	// Both hold one finding, on the same line.
	excused   = "// Package small is linted.\npackage small\n\n// Key is a typo.\nconst Key = \"nmae\" //nolint:misspell // on purpose\n" //nolint:misspell // the finding
	unexcused = "// Package small is linted.\npackage small\n\n// Key is a typo.\nconst Key = \"nmae\"\n"                                 //nolint:misspell // the finding
)

func TestLintPassesInAMovedCheckout(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	before := checkout(t, excused)
	if out, err := lint(t, before, home); err != nil {
		t.Fatalf("before the move: %v\n%s", err, out)
	}
	if out, err := lint(t, move(t, before), home); err != nil {
		t.Errorf("after the move: %v\n%s", err, out)
	}
}

func TestAnotherCheckoutHidesNoLintFinding(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	other := checkout(t, unexcused)
	if out, _ := lint(t, other, home); !strings.Contains(out, "is a misspelling") {
		t.Fatalf("the first checkout has no finding:\n%s", out)
	}
	write(t, other, "small.go", excused)
	if out, err := lint(t, checkout(t, unexcused), home); err == nil || !strings.Contains(out, "is a misspelling") {
		t.Errorf("the second checkout has no finding: %v\n%s", err, out)
	}
}

func TestToolsAreInstalledOnceForEachPlace(t *testing.T) {
	t.Parallel()
	// The real installer needs the network. Like it, this one writes its prefix into what it installs.
	path := t.TempDir()
	write(t, path, "micromamba", `#!/bin/sh
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin"
echo "echo '$2'" >"$2/bin/kustomize"
chmod +x "$2/bin/kustomize"
`)
	for _, program := range []string{"cat", "chmod", "dirname", "mkdir", "rm"} {
		if err := os.Symlink(need.Program(t, program), filepath.Join(path, program)); err != nil {
			t.Fatal(err)
		}
	}
	use := func(dir string, wantInstall bool) {
		t.Helper()
		out, err := run(t, process.Command{
			Path: "sh", Args: []string{"-c", `PATH=$(hack/tools.sh kustomize) && kustomize`},
			Dir: dir, Env: []string{"PATH=" + path, "TOOLS_DIR="},
		})
		if err != nil || strings.Contains(out, "Installing") != wantInstall || !strings.HasSuffix(out, dir+"/.tools/kustomize\n") {
			t.Fatalf("in %s, where an install is due: %t: %v\n%s", dir, wantInstall, err, out)
		}
	}
	dir := checkout(t, excused)
	use(dir, true)
	use(dir, false)
	use(move(t, dir), true)
}

// checkout holds the project's build files and one source file, which is quick to lint.
func checkout(t *testing.T, source string) string {
	t.Helper()
	root, err := process.Root()
	if err != nil {
		t.Fatal(err)
	}
	dir := newFolder(t)
	for _, name := range []string{"Makefile", ".golangci.yml", "hack/tools.sh"} {
		content, err := os.ReadFile(filepath.Join(root, name))
		if err != nil {
			t.Fatal(err)
		}
		write(t, dir, name, string(content))
	}
	write(t, dir, "go.mod", "module small\n\ngo 1.26.0\n")
	write(t, dir, "small.go", source)
	write(t, dir, "hack/dist/go.mod", "module dist\n\ngo 1.26.0\n")
	write(t, dir, "hack/dist/dist.go", "// Package dist is empty.\npackage dist\n")
	return dir
}

// lint runs `make lint` as the user whose caches and locks are in home.
func lint(t *testing.T, dir, home string) (string, error) {
	t.Helper()
	need.Program(t, "golangci-lint")
	return run(t, process.Command{
		Path: need.Program(t, "make"), Args: []string{"lint", "PACKAGES=./..."},
		Dir: dir, Env: []string{"GOLANGCI_LINT_CACHE=" + home, "TMPDIR=" + home},
	})
}

func run(t *testing.T, command process.Command) (string, error) {
	t.Helper()
	child := process.StartFor(t, command)
	err := child.Wait()
	return child.Output(), err
}

func move(t *testing.T, dir string) string {
	t.Helper()
	moved := newFolder(t)
	if err := os.Rename(dir, moved); err != nil {
		t.Fatal(err)
	}
	return moved
}

// newFolder names a folder that isn't there yet, as `pwd` would, and with a space as people's folders have.
func newFolder(t *testing.T) string {
	t.Helper()
	parent, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(parent, "a checkout")
}

func write(t *testing.T, dir, name, content string) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
}
