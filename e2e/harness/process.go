package harness

import (
	"bytes"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// childProcess is a started drover, which ends with the test at the latest.
type childProcess struct {
	tb     testing.TB
	cmd    *exec.Cmd
	exited chan struct{}
}

func startChildProcess(tb testing.TB, cmd *exec.Cmd) *childProcess {
	tb.Helper()
	catchIgnoredSignals()
	Must(tb, cmd.Start())
	c := &childProcess{tb: tb, cmd: cmd, exited: make(chan struct{})}
	go func() {
		defer close(c.exited)
		_ = cmd.Wait()
	}()
	tb.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-c.exited
	})
	return c
}

// catchIgnoredSignals lets SIGHUP and SIGINT reach the programs under test when the
// tests run under nohup or in the background. A child inherits that a signal is
// ignored, but not that it is caught.
func catchIgnoredSignals() {
	for _, sig := range []os.Signal{syscall.SIGHUP, os.Interrupt} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
}

// PID is the process's ID.
func (c *childProcess) PID() int { return c.cmd.Process.Pid }

// Signal sends the process a signal.
func (c *childProcess) Signal(sig os.Signal) {
	c.tb.Helper()
	Must(c.tb, c.cmd.Process.Signal(sig))
}

// IsRunning reports whether the process has yet to exit.
func (c *childProcess) IsRunning() bool { return !isClosed(c.exited) }

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

// Process is drover running in the background, without a terminal.
type Process struct {
	*childProcess
	stdout, stderr lockedBuffer
}

// Start starts drover without a terminal.
func (d *Drover) Start(args ...string) *Process {
	d.tb.Helper()
	p := &Process{}
	cmd := d.command(args)
	cmd.Stdout = &p.stdout
	cmd.Stderr = &p.stderr
	if d.Stdin != "" {
		cmd.Stdin = strings.NewReader(d.Stdin)
	}
	setOwnSession(cmd)
	p.childProcess = startChildProcess(d.tb, cmd)
	return p
}

// Stdout is what the process has written there so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is what the process has written there so far.
func (p *Process) Stderr() string { return p.stderr.String() }

func (p *Process) result() Result {
	r := Result{tb: p.tb, args: p.cmd.Args[1:], Code: -1}
	if !p.IsRunning() {
		r.Code = p.cmd.ProcessState.ExitCode()
	}
	// The output is read last, so that it is whole if there is an exit code.
	r.Stdout = p.Stdout()
	r.Stderr = p.Stderr()
	return r
}

// Await waits until each text is in stdout or stderr.
func (p *Process) Await(texts ...string) {
	p.tb.Helper()
	hasPrinted := func() bool { return containsAll(p.Stdout()+p.Stderr(), texts) }
	eventually(func() bool { return hasPrinted() || !p.IsRunning() })
	if !hasPrinted() {
		p.tb.Fatalf("gave up waiting for %q from %v", texts, p.result())
	}
}

// Wait waits for the process to exit.
func (p *Process) Wait() Result {
	p.tb.Helper()
	select {
	case <-p.exited:
	case <-time.After(WaitTimeout):
		p.tb.Fatalf("gave up waiting for the end of %v", p.result())
	}
	r := p.result()
	if strings.Contains(r.Stderr, raceReportHeader) {
		p.tb.Fatalf("a data race in %v", r)
	}
	return r
}

// lockedBuffer is a buffer that one goroutine may read while another writes.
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
