package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"drover/clock"
)

// cpuTime is the time that a process has spent on a core. The scheduler's own
// count is exact, where the ticks in /proc/PID/stat are too coarse for an idle program.
func cpuTime(pid int) time.Duration {
	var total time.Duration
	threads, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*/schedstat")
	for _, path := range threads {
		text, _ := os.ReadFile(path)
		runTime, _, _ := strings.Cut(string(text), " ")
		nanos, _ := strconv.ParseInt(runTime, 10, 64)
		total += time.Duration(nanos)
	}
	return total
}

// procField is the value of a "name: value" line in a file of /proc.
func procField(path, name string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(line, ":")
		if strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func procMiB(path, name string) float64 {
	kiB, _ := strconv.ParseFloat(strings.TrimSuffix(procField(path, name), " kB"), 64)
	return kiB / 1024
}

func peakMiB(pid int) float64     { return procMiB("/proc/"+strconv.Itoa(pid)+"/status", "VmHWM") }
func residentMiB(pid int) float64 { return procMiB("/proc/"+strconv.Itoa(pid)+"/status", "VmRSS") }

func meminfoGiB(name string) float64 { return procMiB("/proc/meminfo", name) / 1024 }

func abortOnLowMemory(ctx context.Context, minFreeGiB float64, abort context.CancelCauseFunc) {
	const checkInterval = 500 * time.Millisecond
	for {
		if free := meminfoGiB("MemAvailable"); free < minFreeGiB {
			abort(fmt.Errorf("stopped, because only %.1f GiB of memory is free; see -min-free", free))
		}
		if err := clock.Sleep(ctx, checkInterval); err != nil {
			return
		}
	}
}

// awaitIdleServer keeps work left by one measurement from being counted in the next.
func (b *bench) awaitIdleServer(ctx context.Context) error {
	return awaitIdle(ctx, b.rig.Servers[0].PID())
}

// awaitIdle waits until a process uses less than a tenth of a core. After maxChecks it goes on anyway.
func awaitIdle(ctx context.Context, pid int) error {
	const (
		checkInterval = 200 * time.Millisecond
		maxChecks     = 50
	)
	for range maxChecks {
		before := cpuTime(pid)
		if err := clock.Sleep(ctx, checkInterval); err != nil {
			return err
		}
		if cpuTime(pid)-before < checkInterval/10 {
			break
		}
	}
	return nil
}
