package harness

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// Drover runs the binary in a home folder of its own, with none of the test's environment.
type Drover struct {
	// Home is HOME and the working folder. StateDir is XDG_STATE_HOME.
	Home, StateDir string
	// ConfigDir is XDG_CONFIG_HOME.
	ConfigDir string
	// Stdin is the input of Run and Start. Without it they read nothing.
	Stdin string
	// Prepare, if set, may change each command before it starts.
	Prepare func(*exec.Cmd)

	tb  testing.TB
	env []string
}

// NewDrover returns a way to run drover with some "NAME=value" variables.
// Without NOMAD_ADDR among them, it points at a loopback port that refuses.
func NewDrover(tb testing.TB, env ...string) *Drover {
	tb.Helper()
	home := tb.TempDir()
	d := &Drover{tb: tb, Home: home, StateDir: filepath.Join(home, "state"), ConfigDir: filepath.Join(home, "config")}
	d.env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "XDG_STATE_HOME=" + d.StateDir, "XDG_CONFIG_HOME=" + d.ConfigDir, "USER=operator",
		"TERM=xterm-256color", "LANG=C.UTF-8", "TZ=UTC", "GORACE=atexit_sleep_ms=0 halt_on_error=1",
		"NOMAD_ADDR=" + RefusingAddr(tb),
	}, env...)
	return d
}

// With returns a copy, in the same home, with more variables. A later value
// wins, and a bare "NAME" removes that variable.
func (d *Drover) With(env ...string) *Drover {
	clone := *d
	clone.env = slices.Clone(d.env)
	for _, variable := range env {
		name, _, hasValue := strings.Cut(variable, "=")
		clone.env = slices.DeleteFunc(clone.env, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		if hasValue {
			clone.env = append(clone.env, variable)
		}
	}
	return &clone
}

// WriteConfig replaces the config file.
func (d *Drover) WriteConfig(text string) {
	d.tb.Helper()
	dir := filepath.Join(d.ConfigDir, "drover")
	Must(d.tb, os.MkdirAll(dir, 0o700))
	Must(d.tb, os.WriteFile(filepath.Join(dir, "config.toml"), []byte(text), 0o600))
}

// Shell runs a command line as if it were pasted into the shell that runs drover, with
// drover on PATH. It returns the output, and fails the test unless the exit code is 0.
func (d *Drover) Shell(line string) string {
	d.tb.Helper()
	ctx, cancel := context.WithTimeout(d.tb.Context(), WaitTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", `PATH=$1:$PATH; `+line, "sh", filepath.Dir(BinaryPath(d.tb)))
	cmd.Env = d.env
	cmd.Dir = d.Home
	out, err := cmd.CombinedOutput()
	if err != nil {
		d.tb.Fatalf("%s: %v\n%s", line, err, out)
	}
	return string(out)
}

func (d *Drover) command(args []string) *exec.Cmd {
	d.tb.Helper()
	cmd := exec.CommandContext(context.Background(), BinaryPath(d.tb), args...)
	cmd.Env = d.env
	cmd.Dir = d.Home
	cmd.WaitDelay = 5 * time.Second
	if d.Prepare != nil {
		d.Prepare(cmd)
	}
	return cmd
}

// Run runs drover to its end, without a terminal.
func (d *Drover) Run(args ...string) Result {
	d.tb.Helper()
	return d.Start(args...).Wait()
}

// RunUntil runs drover again and again until its result meets a condition.
func (d *Drover) RunUntil(condition func(Result) bool, args ...string) Result {
	d.tb.Helper()
	var last Result
	isMet := poll(runInterval, runInterval, func() bool {
		last = d.Run(args...)
		return condition(last)
	})
	if !isMet {
		d.tb.Fatalf("gave up waiting; the last run was %v", last)
	}
	return last
}
