// Package harness runs the real drover binary against real Nomad agents, with
// and without a pseudo-terminal. Every scenario package starts with:
//
//	func TestMain(m *testing.M) { harness.Main(m) }
package harness

import (
	"context"
	"flag"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"drover/sandbox"
)

// defaultParallel replaces go test's default, the number of cores, because
// scenarios mostly wait for Nomad's timers.
const defaultParallel = "5"

// Main sets these before any test runs.
var binaryPath, moduleRoot string

// Main builds drover, runs the tests and exits.
func Main(m *testing.M) {
	flag.Parse()
	if !isFlagSet("test.parallel") {
		_ = flag.Set("test.parallel", defaultParallel)
	}
	os.Exit(buildAndRun(m))
}

func isFlagSet(name string) bool {
	isSet := false
	flag.Visit(func(f *flag.Flag) {
		if f.Name == name {
			isSet = true
		}
	})
	return isSet
}

func buildAndRun(m *testing.M) (exitCode int) {
	dir, err := os.MkdirTemp("", "drover-e2e-")
	if err == nil {
		defer func() { _ = os.RemoveAll(dir) }()
		err = buildDrover(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot build drover:", err)
		return 1
	}
	return m.Run()
}

// buildDrover starts from a copy of the last binary that was built, because
// go build does not link again when its output is up to date.
func buildDrover(dir string) error {
	ctx := context.Background()
	goMod, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return err
	}
	moduleRoot = filepath.Dir(strings.TrimSpace(string(goMod)))
	binaryPath = filepath.Join(dir, "drover")

	cachedPath := cachedBinaryPath()
	_ = sandbox.CopyProgram(cachedPath, binaryPath)
	args := []string{"build", "-buildvcs=false", "-o", binaryPath}
	if isRaceBuild() {
		args = append(args, "-race")
	}
	cmd := exec.CommandContext(ctx, "go", append(args, ".")...)
	cmd.Dir = moduleRoot
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	if cachedPath != "" {
		saveBinary(cachedPath)
	}
	// Some scenarios run drover as another user.
	return os.Chmod(dir, 0o755)
}

func isRaceBuild() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// cachedBinaryPath is where this checkout's binary is kept between runs, or "".
func cachedBinaryPath() string {
	userCache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	dir := filepath.Join(userCache, "drover", "test-builds")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return ""
	}
	name := fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(moduleRoot)))
	if isRaceBuild() {
		name += "-race"
	}
	return filepath.Join(dir, name)
}

// saveBinary replaces the cached binary by a rename, since other packages' tests may
// be reading it. A failure only makes the next build slower.
func saveBinary(cachedPath string) {
	partial := fmt.Sprint(cachedPath, ".", os.Getpid())
	if err := sandbox.CopyProgram(binaryPath, partial); err == nil {
		_ = os.Rename(partial, cachedPath)
	}
}

// registerSourcesWithTestCache keeps go test from reusing a result after drover has
// changed. Its cache knows only of the files that a running test looked at.
var registerSourcesWithTestCache = sync.OnceFunc(func() {
	_ = filepath.WalkDir(moduleRoot, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return nil
	})
})

// BinaryPath is the path of the drover under test.
func BinaryPath(tb testing.TB) string {
	tb.Helper()
	if binaryPath == "" {
		tb.Fatal("this package's TestMain must call harness.Main")
	}
	registerSourcesWithTestCache()
	return binaryPath
}
