// Bench measures the real drover binary, through a pseudo-terminal, against a
// real Nomad server that is filled with simulated nodes. It needs Linux.
// docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"drover/bench/rig"
)

// The search needs twenty jobs of a kind. The server needs about 4 GiB at the top.
const minAllocs, maxAllocs = 2000, 30000

type options struct {
	sizes          []int
	drover, wander string
	rate, flood    int
	idle, busy     time.Duration
	keep, soak     time.Duration
	minFreeGiB     float64
}

// bench is one run: a server, and what the programs under test are given.
type bench struct {
	options
	rig   *rig.Rig
	relay *relay
	home  string
	began time.Time
}

func main() {
	o := options{sizes: []int{3000, 30000}}
	flag.Func("allocs", "the `SIZES` to measure at, with commas (default 3000,30000)", o.setSizes)
	flag.StringVar(&o.drover, "drover", "", "the `BINARY` to measure; by default it is built from this checkout")
	flag.StringVar(&o.wander, "wander", "", "a wander `BINARY` to measure as well")
	flag.IntVar(&o.rate, "rate", 100, "allocation updates a second when busy")
	flag.DurationVar(&o.idle, "idle", 24*time.Second, "how long CPU and bytes are measured for when idle")
	// A shorter window could miss the listing that drover repeats on a busy cluster.
	flag.DurationVar(&o.busy, "busy", 40*time.Second, "and when busy")
	flag.DurationVar(&o.keep, "keep", 0, "measure nothing: fill the server, and keep it this long under -rate updates")
	flag.DurationVar(&o.soak, "soak", 0, "measure only drover's memory, over this long a run of short batch jobs")
	flag.IntVar(&o.flood, "flood", 0, "measure only drover, with this many events a second added to the stream")
	flag.Float64Var(&o.minFreeGiB, "min-free", 6, "stop when fewer `GiB` of memory are free")
	flag.Parse()
	if err := o.check(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (o *options) setSizes(list string) error {
	o.sizes = nil
	for field := range strings.SplitSeq(list, ",") {
		n, err := strconv.Atoi(strings.TrimSpace(field))
		if err != nil || n < minAllocs || n > maxAllocs || n%rig.PerJob != 0 {
			return fmt.Errorf("a size is a multiple of %d from %d to %d", rig.PerJob, minAllocs, maxAllocs)
		}
		o.sizes = append(o.sizes, n)
	}
	slices.Sort(o.sizes)
	return nil
}

func (o *options) check() error {
	switch {
	case runtime.GOOS != "linux":
		return errors.New("the measurements come from /proc, so they need Linux")
	case flag.NArg() > 0:
		return fmt.Errorf("%q is not a flag", flag.Arg(0))
	case o.rate < 0 || o.rate == 0 && o.keep == 0:
		return errors.New("-rate must be above 0, or 0 with -keep")
	case min(o.idle, o.busy) < time.Second:
		return errors.New("-idle and -busy must be at least 1s")
	case o.keep > 0 && o.soak > 0, o.flood > 0 && o.keep+o.soak > 0:
		return errors.New("give only one of -keep, -soak and -flood")
	}
	for _, path := range []*string{&o.drover, &o.wander} {
		if *path == "" {
			continue
		}
		found, err := exec.LookPath(*path)
		if err != nil {
			return err
		}
		if *path, err = filepath.Abs(found); err != nil {
			return err
		}
	}
	return nil
}

func run(o options) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	go guardMemory(ctx, o.minFreeGiB, abort)
	defer func() {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()

	b := &bench{options: o, began: time.Now()}
	if b.home, err = os.MkdirTemp("", "drover-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.home)) }()
	if b.drover == "" && b.keep == 0 {
		if err := b.build(ctx); err != nil {
			return err
		}
	}
	if b.rig, err = rig.Start(ctx, func(step string) { b.say("%s", step) }); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.rig.Close()) }()
	if b.relay, err = startRelay(ctx, strings.TrimPrefix(b.rig.Addr, "http://")); err != nil {
		return err
	}
	defer b.relay.close()

	switch {
	case b.keep > 0:
		return b.keepServer(ctx)
	case b.soak > 0:
		return b.soakDrover(ctx)
	case b.flood > 0:
		return b.floodDrover(ctx)
	}
	return b.compare(ctx)
}

func (b *bench) say(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%4.0fs  %s\n", time.Since(b.began).Seconds(), fmt.Sprintf(format, args...))
}

func (b *bench) build(ctx context.Context) error {
	b.say("building drover")
	b.drover = filepath.Join(b.home, "drover")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", b.drover, "drover").CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build drover: %w\n%s", err, out)
	}
	return nil
}

func (b *bench) grow(ctx context.Context, size int) error {
	b.say("filling the server to %d allocations", size)
	return b.rig.Grow(ctx, size)
}

// command gives a program nothing but the relay's address and an empty home.
func (b *bench) command(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = b.home
	cmd.Env = []string{"NOMAD_ADDR=" + b.relay.url, "HOME=" + b.home, "TERM=xterm-256color", "LANG=C.UTF-8"}
	return cmd
}

func (b *bench) keepServer(ctx context.Context) error {
	if err := b.grow(ctx, slices.Max(b.sizes)); err != nil {
		return err
	}
	fmt.Printf("export NOMAD_ADDR=%s\n", b.rig.Addr)
	b.say("keeping the server for %s at %d updates a second; ctrl-c removes it", b.keep, b.rate)
	ctx, cancel := context.WithTimeout(ctx, b.keep)
	defer cancel()
	if b.rate == 0 {
		<-ctx.Done()
		return nil
	}
	_, err := b.rig.Churn(ctx, b.rate)
	return err
}
