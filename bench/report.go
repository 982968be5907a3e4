package main

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"
)

// compare prints each size's table as soon as it is known.
func (b *bench) compare(ctx context.Context) error {
	if err := b.printSetting(ctx); err != nil {
		return err
	}
	var drovers []results
	for i, size := range b.sizes {
		if err := b.grow(ctx, size); err != nil {
			return err
		}
		base, err := b.measureBaseline(ctx)
		if err != nil {
			return err
		}
		// Updates add task events, so whoever comes later has more to read. That must not be wander.
		var programs []program
		if b.wander != "" {
			programs = append(programs, b.wanderProgram())
		}
		programs = append(programs, b.droverProgram())
		if i == len(b.sizes)-1 {
			programs = append(programs, b.pollingProgram())
		}
		var all []results
		for _, p := range programs {
			r, err := b.measure(ctx, p)
			if err != nil {
				return err
			}
			all = append(all, r)
			if p.name == "drover" {
				drovers = append(drovers, r)
			}
		}
		printSize(size, base, all)
	}
	if last := len(drovers) - 1; last > 0 {
		small, large := drovers[0], drovers[last]
		fmt.Printf("\nFrom %d to %d allocations, drover's first screen takes %.1fx as long, reading everything %.1fx, and its peak memory grows %.1fx.\n",
			b.sizes[0], b.sizes[last], large.firstScreen.seconds()/small.firstScreen.seconds(), large.loaded.seconds()/small.loaded.seconds(), large.peakMiB/small.peakMiB)
	}
	b.say("done")
	return nil
}

func (b *bench) printSetting(ctx context.Context) error {
	version, err := exec.CommandContext(ctx, b.drover, "version").Output()
	if err != nil {
		return fmt.Errorf("%s version: %w", b.drover, err)
	}
	fmt.Printf("%s; Nomad %s; %d cores of %s; %.0f GiB.\n", strings.TrimSpace(string(version)), b.rig.Nomad.Version,
		runtime.NumCPU(), procField("/proc/cpuinfo", "model name"), procMiB("/proc/meminfo", "MemTotal")/1024)
	return nil
}

// cell is a figure, with its value for ratios. A value of 0 has no ratio.
type cell struct {
	text  string
	value float64
}

func figure(value float64, unit string) cell {
	decimals := 0
	for scaled := value; scaled > 0 && scaled < 10 && decimals < 3; scaled *= 10 {
		decimals++
	}
	return cell{fmt.Sprintf("%.*f%s", decimals, value, unit), value}
}

func (t timings) seconds() float64 { return t.median().Seconds() }

func (t timings) cell() cell {
	if len(t) == 0 {
		return cell{}
	}
	scale, format := time.Millisecond, "%.0f ms (%.0f–%.0f)"
	if t.median() >= time.Second {
		scale, format = time.Second, "%.1f s (%.1f–%.1f)"
	}
	in := func(d time.Duration) float64 { return float64(d) / float64(scale) }
	return cell{fmt.Sprintf(format, in(t.median()), in(t[0]), in(t[len(t)-1])), t.seconds()}
}

var rows = []struct {
	title string
	cell  func(results) cell
}{
	{"First screen of allocations", func(r results) cell { return r.firstScreen.cell() }},
	{"Everything read", func(r results) cell { return r.loaded.cell() }},
	{"A failure, from server to screen, idle", func(r results) cell { return r.idle.failure.cell() }},
	{"A failure, from server to screen, busy", func(r results) cell { return r.busy.failure.cell() }},
	{"Search, first key", func(r results) cell { return r.firstKey.cell() }},
	{"Search, last key", func(r results) cell { return r.lastKey.cell() }},
	{"Search, a key that every row matches", func(r results) cell { return r.broadKey.cell() }},
	{"Peak memory", func(r results) cell { return figure(r.peakMiB, " MiB") }},
	{"Own CPU, idle", func(r results) cell { return figure(r.idle.cpuPercent, "%") }},
	{"Own CPU, busy", func(r results) cell { return figure(r.busy.cpuPercent, "%") }},
	{"Own CPU, busy, on the list of problems", func(r results) cell {
		if r.toProblems == "" {
			return cell{}
		}
		return figure(r.onProblems.cpuPercent, "%")
	}},
	{"The server's CPU, idle", func(r results) cell { return figure(r.idle.serverCPUPercent, "%") }},
	{"Bytes from the server, idle", func(r results) cell { return figure(r.idle.serverMBPerMinute, " MB/min") }},
	{"Bytes from the server, busy", func(r results) cell { return figure(r.busy.serverMBPerMinute, " MB/min") }},
	{"Bytes to the terminal, idle", func(r results) cell { return figure(r.idle.terminalBytesPerSecond, " B/s") }},
	{"Bytes to the terminal, busy", func(r results) cell { return figure(r.busy.terminalBytesPerSecond, " B/s") }},
	{"Bytes to the terminal, one cursor move", func(r results) cell { return figure(r.cursorMoveSize, " B") }},
	{"Updates a second reached, busy", func(r results) cell { return cell{text: figure(r.busy.updatesPerSecond, "").text} }},
}

func printSize(size int, base baseline, all []results) {
	full := slices.DeleteFunc(slices.Clone(all), func(r results) bool { return r.onlyBytes })
	header := []string{fmt.Sprintf("At %d allocations", size)}
	for _, r := range full {
		header = append(header, r.name)
	}
	if len(full) == 2 {
		header = append(header, full[0].name+" ÷ "+full[1].name)
	}
	printHeader(header...)
	for _, row := range rows {
		line := []string{row.title}
		for _, r := range full {
			line = append(line, row.cell(r).text)
		}
		if len(full) == 2 {
			line = append(line, ratio(row.cell(full[0]).value, row.cell(full[1]).value))
		}
		printRow(line...)
	}

	drover := full[len(full)-1]
	fmt.Printf("\n- The floor, one light listing of %.2f MB: %s. drover's first screen takes %s that.\n",
		base.floorMB, base.floor.cell().text, ratio(drover.firstScreen.seconds(), base.floor.seconds()))
	fmt.Printf("- `nomad alloc status -json`: %.1f s and %.0f MiB.\n", base.cli.Seconds(), base.cliMiB)
	for _, r := range all[len(full):] {
		fmt.Printf("- `%s`: %s from the server when idle, and %s at %.0f updates a second.\n", r.name,
			figure(r.idle.serverMBPerMinute, " MB/min").text, figure(r.busy.serverMBPerMinute, " MB/min").text, r.busy.updatesPerSecond)
	}
}

func ratio(a, b float64) string {
	if a == 0 || b == 0 {
		return ""
	}
	return figure(a/b, "x").text
}

func printHeader(cells ...string) {
	fmt.Println()
	printRow(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }
