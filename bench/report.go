package main

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
)

// printEnvironment prints the versions and the hardware.
func (b *bench) printEnvironment(ctx context.Context) error {
	version, err := exec.CommandContext(ctx, b.droverPath, "version").Output()
	if err != nil {
		return fmt.Errorf("%s version: %w", b.droverPath, err)
	}
	fmt.Printf("%s; Nomad %s; %d cores of %s; %.0f GiB.\n",
		strings.TrimSpace(string(version)), b.rig.Nomad.Version,
		runtime.NumCPU(), procField("/proc/cpuinfo", "model name"), meminfoGiB("MemTotal"))
	return nil
}

// cell is a figure in the table.
type cell struct {
	text string
	// value is what the ratio between two programs is made from. 0 gives no ratio.
	value float64
}

func numberCell(value float64, unit string) cell {
	return cell{text: formatNumber(value, unit), value: value}
}

func timingsCell(t timings) cell {
	if len(t) == 0 {
		return cell{}
	}
	return cell{text: t.String(), value: t.median().Seconds()}
}

// tableRow is a line of a size's table.
type tableRow struct {
	title string
	cell  func(results) cell
}

func timingsRow(title string, get func(results) timings) tableRow {
	return tableRow{title: title, cell: func(r results) cell { return timingsCell(get(r)) }}
}

func numberRow(title, unit string, get func(results) float64) tableRow {
	return tableRow{title: title, cell: func(r results) cell { return numberCell(get(r), unit) }}
}

var tableRows = []tableRow{
	timingsRow("First screen of allocations", func(r results) timings { return r.timeToFirstScreen }),
	timingsRow("Everything read", func(r results) timings { return r.timeToLoad }),
	timingsRow("A failure, from server to screen, idle", func(r results) timings { return r.idle.failureDelay }),
	timingsRow("A failure, from server to screen, busy", func(r results) timings { return r.busy.failureDelay }),
	timingsRow("Search, first key", func(r results) timings { return r.keys.firstKey }),
	timingsRow("Search, last key", func(r results) timings { return r.keys.lastKey }),
	timingsRow("Search, a key that every row matches", func(r results) timings { return r.keys.matchAllKey }),
	numberRow("Peak memory", " MiB", func(r results) float64 { return r.peakMiB }),
	numberRow("Own CPU, idle", "%", func(r results) float64 { return r.idle.cpuPercent }),
	numberRow("Own CPU, busy", "%", func(r results) float64 { return r.busy.cpuPercent }),
	{title: "Own CPU, busy, on the list of problems", cell: problemsCPUCell},
	numberRow("The server's CPU, idle", "%", func(r results) float64 { return r.idle.serverCPUPercent }),
	numberRow("Bytes from the server, idle", " MB/min", func(r results) float64 { return r.idle.serverMBPerMinute }),
	numberRow("Bytes from the server, busy", " MB/min", func(r results) float64 { return r.busy.serverMBPerMinute }),
	numberRow("Bytes to the terminal, idle", " B/s", func(r results) float64 { return r.idle.terminalBytesPerSecond }),
	numberRow("Bytes to the terminal, busy", " B/s", func(r results) float64 { return r.busy.terminalBytesPerSecond }),
	numberRow("Bytes to the terminal, one cursor move", " B",
		func(r results) float64 { return r.keys.bytesPerCursorMove }),
	{title: "Updates a second reached, busy", cell: updateRateCell},
}

func problemsCPUCell(r results) cell {
	if r.problemsKey == "" {
		return cell{}
	}
	return numberCell(r.busyOnProblems.cpuPercent, "%")
}

// updateRateCell has no ratio, because it describes the load and not the program.
func updateRateCell(r results) cell { return cell{text: formatNumber(r.busy.updatesPerSecond, "")} }

// sizeReport is everything that was measured at one size.
type sizeReport struct {
	allocCount int
	baseline   baseline
	// columns are the programs in the table: wander if it was given, and then drover.
	columns []results
	// variants get a line each below the table.
	variants          []results
	checkWithoutNodes timings
	check             timings
	serverCPU         serverCPU
}

func (s sizeReport) drover() results { return s.columns[len(s.columns)-1] }

func (s sizeReport) print() {
	s.printTable()
	base := s.baseline
	timesFloor := formatRatio(s.drover().timeToFirstScreen.median().Seconds(), base.lightList.median().Seconds())
	fmt.Printf("\n- The floor, one light listing of %.2f MB: %s. drover's first screen takes %s that.\n",
		base.lightListMB, base.lightList, timesFloor)
	fmt.Printf("- `nomad alloc status -json`: %.1f s and %.0f MiB.\n", base.nomadCLITime.Seconds(), base.nomadCLIMiB)
	for _, r := range s.variants {
		fmt.Printf("- `%s`: idle, %s. At %.0f updates a second, %s, and a failure shows after %s.\n",
			r.name, describeCost(r.idle), r.busy.updatesPerSecond, describeCost(r.busy), r.busy.failureDelay)
	}
	fmt.Printf("- `drover check`: %s, and %s with `-node-calls 0`.\n", s.check, s.checkWithoutNodes)
	fmt.Printf("- The server's CPU, idle: %s by itself, and %s with %d drovers.\n",
		formatNumber(s.serverCPU.alone, "%"), formatNumber(s.serverCPU.withDashboards, "%"), dashboardCount)
}

func describeCost(u usage) string {
	return formatNumber(u.cpuPercent, "%") + " CPU and " + formatNumber(u.serverMBPerMinute, " MB/min")
}

func (s sizeReport) printTable() {
	hasRatio := len(s.columns) == 2
	header := []string{fmt.Sprintf("At %d allocations", s.allocCount)}
	for _, r := range s.columns {
		header = append(header, r.name)
	}
	if hasRatio {
		header = append(header, s.columns[0].name+" ÷ "+s.columns[1].name)
	}
	printHeader(header...)
	for _, row := range tableRows {
		line := []string{row.title}
		for _, r := range s.columns {
			line = append(line, row.cell(r).text)
		}
		if hasRatio {
			line = append(line, formatRatio(row.cell(s.columns[0]).value, row.cell(s.columns[1]).value))
		}
		printRow(line...)
	}
}

// printGrowth prints how drover's costs grow from the smallest size to the largest.
func printGrowth(smallest, largest sizeReport) {
	small := smallest.drover()
	large := largest.drover()
	firstScreen := large.timeToFirstScreen.median().Seconds() / small.timeToFirstScreen.median().Seconds()
	load := large.timeToLoad.median().Seconds() / small.timeToLoad.median().Seconds()
	fmt.Printf("\nFrom %d to %d allocations, drover's first screen takes %.1fx as long, "+
		"reading everything %.1fx, and its peak memory grows %.1fx.\n",
		smallest.allocCount, largest.allocCount, firstScreen, load, large.peakMiB/small.peakMiB)
}

// formatNumber adds decimals, up to three, until a small value has two significant digits.
func formatNumber(value float64, unit string) string {
	const maxDecimals = 3
	decimals := 0
	for scaled := value; scaled > 0 && scaled < 10 && decimals < maxDecimals; scaled *= 10 {
		decimals++
	}
	return fmt.Sprintf("%.*f%s", decimals, value, unit)
}

func formatRatio(a, b float64) string {
	if a == 0 || b == 0 {
		return ""
	}
	return formatNumber(a/b, "x")
}

// printHeader begins a Markdown table.
func printHeader(cells ...string) {
	fmt.Println()
	printRow(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }
