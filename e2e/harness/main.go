// Package harness runs the real drover binary against real Nomad agents, with
// and without a pseudo-terminal. Every scenario package starts with:
//
//	func TestMain(m *testing.M) { harness.Main(m) }
package harness

import (
	"context"
	"flag"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"drover/sandbox"
)

// Patience bounds every wait. Only a failing test uses it up.
const Patience = 90 * time.Second

var binary, moduleRoot string

// Main builds drover, runs the tests and exits.
func Main(m *testing.M) {
	flag.Parse()
	given := false
	flag.Visit(func(f *flag.Flag) { given = given || f.Name == "test.parallel" })
	if !given {
		// Scenarios mostly wait for Nomad's timers, so the number of cores is a poor guide.
		_ = flag.Set("test.parallel", "3")
	}

	dir, err := os.MkdirTemp("", "drover-e2e-")
	if err == nil {
		err = build(dir)
	}
	code := 1
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot build drover:", err)
	} else {
		code = m.Run()
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// build starts from the last binary that was built, because go build does not
// link again when its output is up to date.
func build(dir string) error {
	ctx := context.Background()
	mod, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return err
	}
	moduleRoot = filepath.Dir(strings.TrimSpace(string(mod)))
	binary = filepath.Join(dir, "drover")
	args := []string{"build", "-buildvcs=false", "-o", binary}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}

	last := lastBuild(len(args))
	_ = sandbox.CopyProgram(last, binary)
	cmd := exec.CommandContext(ctx, "go", append(args, ".")...)
	cmd.Dir = moduleRoot
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	if partial := fmt.Sprint(last, ".", os.Getpid()); last != "" && sandbox.CopyProgram(binary, partial) == nil {
		_ = os.Rename(partial, last)
	}
	return os.Chmod(dir, 0o755)
}

// lastBuild is where this checkout's binary is kept between runs, or "".
func lastBuild(flavour int) string {
	cache, err := os.UserCacheDir()
	dir := filepath.Join(cache, "drover", "test-builds")
	if err != nil || os.MkdirAll(dir, 0o755) != nil {
		return ""
	}
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(moduleRoot))
	return filepath.Join(dir, fmt.Sprintf("%08x-%d", hash.Sum32(), flavour))
}

// noteSources keeps go test from reusing a result after drover has changed. Its
// cache knows only of the files that a running test looked at.
var noteSources = sync.OnceFunc(func() {
	_ = filepath.WalkDir(moduleRoot, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return nil
	})
})

// Binary is the path of the drover under test.
func Binary(tb testing.TB) string {
	tb.Helper()
	if binary == "" {
		tb.Fatal("this package's TestMain must call harness.Main")
	}
	noteSources()
	return binary
}

// Await fails the test unless the condition comes to hold.
func Await(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	if !eventually(holds) {
		tb.Fatalf("gave up waiting for %s", what)
	}
}

func eventually(holds func() bool) bool {
	pause := 5 * time.Millisecond
	for deadline := time.Now().Add(Patience); !holds(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// Must fails the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func containsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// passSignalsOn lets the programs under test be hung up on and interrupted when
// the tests run under nohup or in the background. A signal that is ignored stays
// so in a child, but one that is caught does not.
func passSignalsOn() {
	for _, sig := range []os.Signal{syscall.SIGHUP, os.Interrupt} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
}
