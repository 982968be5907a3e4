package main

import (
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover/bench/rig"
)

const (
	// minAllocs gives the search the twenty jobs of one name that it needs.
	minAllocs = 2000
	// maxAllocs takes the server to about 4 GiB.
	maxAllocs = 30000
)

// options holds the flags.
type options struct {
	// allocCounts are the sizes of cluster to measure at, in rising order.
	allocCounts            []int
	droverPath, wanderPath string
	updatesPerSecond       int
	checkedServices        int
	idleWindow, busyWindow time.Duration
	minFreeGiB             float64

	// Each of these, if set, replaces the comparison with another kind of run.
	keepDuration         time.Duration
	soakDuration         time.Duration
	floodEventsPerSecond int
	isHistory            bool
	isChecks             bool
	roundTrip            time.Duration
}

func parseFlags() (options, error) {
	o := options{allocCounts: []int{3000, 30000}}
	flag.Func("allocs", "the `SIZES` to measure at, with commas (default 3000,30000)", o.setAllocCounts)
	flag.StringVar(&o.droverPath, "drover", "", "the `BINARY` to measure; by default it is built from this checkout")
	flag.StringVar(&o.wanderPath, "wander", "", "a wander `BINARY` to measure as well")
	flag.IntVar(&o.updatesPerSecond, "rate", 100, "allocation updates a second when busy")
	flag.IntVar(&o.checkedServices, "checked", 50, "how many services have a health check")
	flag.DurationVar(&o.idleWindow, "idle", 24*time.Second, "how long CPU and bytes are measured for when idle")
	// A shorter window could miss the listing that drover repeats on a busy cluster.
	flag.DurationVar(&o.busyWindow, "busy", 40*time.Second, "and when busy")
	flag.DurationVar(&o.keepDuration, "keep", 0,
		"measure nothing: fill the server, and keep it this long under -rate updates")
	flag.DurationVar(&o.soakDuration, "soak", 0,
		"measure only drover's memory, over this long a run of short batch jobs")
	flag.IntVar(&o.floodEventsPerSecond, "flood", 0,
		"measure only drover, with this many events a second added to the stream")
	flag.BoolVar(&o.isHistory, "history", false, "measure only what history costs, and how fast it replays")
	flag.BoolVar(&o.isChecks, "checks", false, "measure only how soon a failing health check is found")
	flag.DurationVar(&o.roundTrip, "far", 0, "measure only check, nearby and across a link with this round trip")
	flag.Float64Var(&o.minFreeGiB, "min-free", 6, "stop when fewer `GiB` of memory are free")
	flag.Parse()

	if err := o.validate(); err != nil {
		return o, err
	}
	var err error
	o.droverPath, err = resolveProgram(o.droverPath)
	if err != nil {
		return o, err
	}
	o.wanderPath, err = resolveProgram(o.wanderPath)
	return o, err
}

func (o *options) setAllocCounts(list string) error {
	o.allocCounts = nil
	for field := range strings.SplitSeq(list, ",") {
		n, err := strconv.Atoi(strings.TrimSpace(field))
		if err != nil || n < minAllocs || n > maxAllocs || n%rig.AllocsPerJob != 0 {
			return fmt.Errorf("a size is a multiple of %d from %d to %d", rig.AllocsPerJob, minAllocs, maxAllocs)
		}
		o.allocCounts = append(o.allocCounts, n)
	}
	slices.Sort(o.allocCounts)
	return nil
}

func (o *options) validate() error {
	modes := []bool{o.keepDuration > 0, o.soakDuration > 0, o.floodEventsPerSecond > 0, o.isHistory, o.isChecks, o.roundTrip > 0}
	modeCount := len(slices.DeleteFunc(modes, func(isSet bool) bool { return !isSet }))
	switch {
	case runtime.GOOS != "linux":
		return errors.New("the measurements come from /proc, so they need Linux")
	case flag.NArg() > 0:
		return fmt.Errorf("%q is not a flag", flag.Arg(0))
	case o.updatesPerSecond < 0, o.updatesPerSecond == 0 && o.keepDuration == 0:
		return errors.New("-rate must be above 0, or 0 with -keep")
	case o.checkedServices < 0:
		return errors.New("-checked must be 0 or more")
	case o.isChecks && o.checkedServices < maxSamples:
		return fmt.Errorf("-checks fails up to %d services, so -checked must be at least that", maxSamples)
	case min(o.idleWindow, o.busyWindow) < time.Second:
		return errors.New("-idle and -busy must be at least 1s")
	case modeCount > 1:
		return errors.New("give only one of -keep, -soak, -flood, -history, -checks and -far")
	}
	return nil
}

// resolveProgram returns a program's absolute path, or "" for "".
func resolveProgram(name string) (string, error) {
	if name == "" {
		return "", nil
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}
