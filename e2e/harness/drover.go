package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Drover runs the binary in a home folder of its own, with none of the test's environment.
type Drover struct {
	// Home is HOME and the working folder. StateDir is XDG_STATE_HOME.
	Home, StateDir string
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
	d := &Drover{tb: tb, Home: home, StateDir: filepath.Join(home, "state")}
	d.env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "XDG_STATE_HOME=" + d.StateDir, "USER=operator",
		"TERM=xterm-256color", "LANG=C.UTF-8", "TZ=UTC", "GORACE=atexit_sleep_ms=0 halt_on_error=1",
		"NOMAD_ADDR=" + RefusingAddr(tb),
	}, env...)
	return d
}

// With returns a copy, in the same home, with more variables. A later value
// wins, and a bare "NAME" removes that variable.
func (d *Drover) With(env ...string) *Drover {
	with := *d
	with.env = slices.Clone(d.env)
	for _, v := range env {
		name, _, set := strings.Cut(v, "=")
		with.env = slices.DeleteFunc(with.env, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		if set {
			with.env = append(with.env, v)
		}
	}
	return &with
}

func (d *Drover) command(args []string) *exec.Cmd {
	d.tb.Helper()
	cmd := exec.CommandContext(context.Background(), Binary(d.tb), args...)
	cmd.Env, cmd.Dir, cmd.WaitDelay = d.env, d.Home, 5*time.Second
	if d.Prepare != nil {
		d.Prepare(cmd)
	}
	return cmd
}

// Result is what a finished run left.
type Result struct {
	Stdout, Stderr string
	// Code is the exit code, or -1 if a signal ended the process.
	Code int

	tb   testing.TB
	args []string
}

func (r Result) String() string {
	return fmt.Sprintf("drover %s\nexit code %d\n-- stdout\n%s-- stderr\n%s", strings.Join(r.args, " "), r.Code, r.Stdout, r.Stderr)
}

// Expect fails the test unless the exit code is code and each text is in stdout or stderr.
func (r Result) Expect(code int, texts ...string) Result {
	r.tb.Helper()
	if r.Code != code || !containsAll(r.Stdout+r.Stderr, texts) {
		r.tb.Fatalf("want exit code %d and %q from %v", code, texts, r)
	}
	return r
}

// Lacks fails the test if any text is in stdout or stderr.
func (r Result) Lacks(texts ...string) Result {
	r.tb.Helper()
	if containsAny(r.Stdout+r.Stderr, texts) {
		r.tb.Fatalf("want none of %q from %v", texts, r)
	}
	return r
}

// JSON decodes stdout into v.
func (r Result) JSON(v any) {
	r.tb.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), v); err != nil {
		r.tb.Fatalf("%v in the output of %v", err, r)
	}
}

// Run runs drover to its end, without a terminal.
func (d *Drover) Run(args ...string) Result {
	d.tb.Helper()
	return d.Start(args...).Wait()
}

// RunUntil runs drover again and again until its result meets a condition.
func (d *Drover) RunUntil(holds func(Result) bool, args ...string) Result {
	d.tb.Helper()
	var r Result
	if !eventually(func() bool { r = d.Run(args...); return holds(r) }) {
		d.tb.Fatalf("gave up waiting; the last run was %v", r)
	}
	return r
}

// child is a started drover, which ends with the test at the latest.
type child struct {
	tb   testing.TB
	cmd  *exec.Cmd
	done chan struct{}
}

func startChild(tb testing.TB, cmd *exec.Cmd) *child {
	tb.Helper()
	passSignalsOn()
	Must(tb, cmd.Start())
	c := &child{tb: tb, cmd: cmd, done: make(chan struct{})}
	go func() {
		defer close(c.done)
		_ = cmd.Wait()
	}()
	tb.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-c.done
	})
	return c
}

// PID is the process's ID.
func (c *child) PID() int { return c.cmd.Process.Pid }

// Signal sends the process a signal.
func (c *child) Signal(sig os.Signal) {
	c.tb.Helper()
	Must(c.tb, c.cmd.Process.Signal(sig))
}

// Running reports whether the process has yet to exit.
func (c *child) Running() bool { return !closed(c.done) }

func closed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

// Process is drover running in the background, without a terminal.
type Process struct {
	*child
	stdout, stderr lockedBuffer
}

// Start starts drover without a terminal.
func (d *Drover) Start(args ...string) *Process {
	d.tb.Helper()
	p, cmd := &Process{}, d.command(args)
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	if d.Stdin != "" {
		cmd.Stdin = strings.NewReader(d.Stdin)
	}
	ownSession(cmd, false)
	p.child = startChild(d.tb, cmd)
	return p
}

// Stdout is what the process has written there so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is what the process has written there so far.
func (p *Process) Stderr() string { return p.stderr.String() }

func (p *Process) result() Result {
	r := Result{tb: p.tb, args: p.cmd.Args[1:], Code: -1}
	if !p.Running() {
		r.Code = p.cmd.ProcessState.ExitCode()
	}
	r.Stdout, r.Stderr = p.Stdout(), p.Stderr()
	return r
}

// Await waits until each text is in stdout or stderr.
func (p *Process) Await(texts ...string) {
	p.tb.Helper()
	seen := func() bool { return containsAll(p.Stdout()+p.Stderr(), texts) }
	eventually(func() bool { return seen() || !p.Running() })
	if !seen() {
		p.tb.Fatalf("gave up waiting for %q from %v", texts, p.result())
	}
}

// Wait waits for the process to exit.
func (p *Process) Wait() Result {
	p.tb.Helper()
	select {
	case <-p.done:
	case <-time.After(Patience):
		p.tb.Fatalf("gave up waiting for the end of %v", p.result())
	}
	r := p.result()
	if strings.Contains(r.Stderr, raceReport) {
		p.tb.Fatalf("a data race in %v", r)
	}
	return r
}

const raceReport = "WARNING: DATA RACE"

type lockedBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

func (b *lockedBuffer) Len() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Len()
}
