// Bench measures the real drover binary, through a pseudo-terminal, against a
// real Nomad server that is filled with simulated nodes. It needs Linux.
// docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"drover/bench/rig"
)

// bench is one run: a server, and what the programs under test are given.
type bench struct {
	options
	rig       *rig.Rig
	relay     *countingRelay
	homeDir   string
	startedAt time.Time
}

func main() {
	o, err := parseFlags()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run stops early on a signal or when memory runs low, and then returns that as the error.
func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	go abortOnLowMemory(ctx, o.minFreeGiB, abort)

	b := &bench{options: o, startedAt: time.Now()}
	err := b.setUpAndRun(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (b *bench) setUpAndRun(ctx context.Context) (err error) {
	b.homeDir, err = os.MkdirTemp("", "drover-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.homeDir)) }()
	if b.droverPath == "" && b.keepDuration == 0 {
		if err := b.buildDrover(ctx); err != nil {
			return err
		}
	}
	b.rig, err = rig.Start(ctx, func(step string) { b.logf("%s", step) })
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.rig.Close()) }()
	if err := b.rig.AddChecks(ctx, b.checkedServices); err != nil {
		return err
	}
	b.relay, err = startCountingRelay(ctx, strings.TrimPrefix(b.rig.Addr, "http://"))
	if err != nil {
		return err
	}
	defer b.relay.close()

	switch {
	case b.keepDuration > 0:
		return b.runKeep(ctx)
	case b.soakDuration > 0:
		return b.runSoak(ctx)
	case b.floodEventsPerSecond > 0:
		return b.runFlood(ctx)
	case b.isHistory:
		return b.runHistory(ctx)
	case b.isChecks:
		return b.runChecks(ctx)
	case b.roundTrip > 0:
		return b.runFar(ctx)
	default:
		return b.runComparison(ctx)
	}
}

// logf reports progress on stderr, with the time since the start.
func (b *bench) logf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%4.0fs  %s\n", time.Since(b.startedAt).Seconds(), fmt.Sprintf(format, args...))
}

func (b *bench) buildDrover(ctx context.Context) error {
	b.logf("building drover")
	b.droverPath = filepath.Join(b.homeDir, "drover")
	out, err := exec.CommandContext(ctx, "go", "build", "-o", b.droverPath, "drover").CombinedOutput()
	if err != nil {
		return fmt.Errorf("cannot build drover: %w\n%s", err, out)
	}
	return nil
}

func (b *bench) fillServer(ctx context.Context, allocCount int) error {
	b.logf("filling the server to %d allocations", allocCount)
	return b.rig.Grow(ctx, allocCount)
}

// command gives a program nothing but the relay's address and an empty home.
func (b *bench) command(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = b.homeDir
	cmd.Env = []string{"NOMAD_ADDR=" + b.relay.url, "HOME=" + b.homeDir, "TERM=xterm-256color", "LANG=C.UTF-8"}
	return cmd
}

// runKeep fills the server and keeps it running, for trying drover by hand.
func (b *bench) runKeep(ctx context.Context) error {
	if err := b.fillServer(ctx, slices.Max(b.allocCounts)); err != nil {
		return err
	}
	fmt.Printf("export NOMAD_ADDR=%s\n", b.rig.Addr)
	b.logf("keeping the server for %s at %d updates a second; ctrl-c removes it", b.keepDuration, b.updatesPerSecond)
	ctx, cancel := context.WithTimeout(ctx, b.keepDuration)
	defer cancel()
	if b.updatesPerSecond == 0 {
		<-ctx.Done()
		return nil
	}
	_, err := b.rig.RestartTasks(ctx, b.updatesPerSecond)
	return err
}
