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
func cpuTime(pid int) (total time.Duration) {
	threads, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*/schedstat")
	for _, path := range threads {
		text, _ := os.ReadFile(path)
		first, _, _ := strings.Cut(string(text), " ")
		nanos, _ := strconv.ParseInt(first, 10, 64)
		total += time.Duration(nanos)
	}
	return total
}

// procField is the value of a "name: value" line in a file of /proc.
func procField(path, name string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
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

func guardMemory(ctx context.Context, minGiB float64, abort context.CancelCauseFunc) {
	for ok := true; ok; ok = clock.Sleep(ctx, 500*time.Millisecond) == nil {
		if free := procMiB("/proc/meminfo", "MemAvailable") / 1024; free < minGiB {
			abort(fmt.Errorf("stopped, because only %.1f GiB of memory is free; see -min-free", free))
		}
	}
}

// awaitQuietServer keeps what one measurement left the server doing out of the next.
func (b *bench) awaitQuietServer(ctx context.Context) error {
	const step = 200 * time.Millisecond
	pid := b.rig.Servers[0].PID()
	for range 50 {
		before := cpuTime(pid)
		if err := clock.Sleep(ctx, step); err != nil || cpuTime(pid)-before < step/10 {
			return err
		}
	}
	return nil
}
