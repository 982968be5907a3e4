package views

import (
	"fmt"
	"strconv"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/theme"
)

// The titles of the columns of usage.
const (
	memoryUsedTitle    = "MEM USED"
	memoryOfLimitTitle = "MEM/LIMIT"
	cpuUsedTitle       = "CPU USED"
	cpuOfReservedTitle = "CPU/RSVD"
)

// ListUsage is the part of a listing that concerns usage.
type ListUsage[T any] struct {
	// ColumnTitles are the columns that show it, in the order in which one key sorts by them.
	ColumnTitles []string
	// IsShown says whether those columns are worth their room. In a sort by usage they always are.
	IsShown func(Frame) bool
	// LastRead says when a row's usage was read and on which node, or else why it is unknown.
	LastRead func(*cluster.Snapshot, T) (at time.Time, node, whyUnknown string)
}

func allocListUsage() *ListUsage[*cluster.Alloc] {
	return &ListUsage[*cluster.Alloc]{
		ColumnTitles: []string{memoryUsedTitle, memoryOfLimitTitle, cpuUsedTitle},
		// By default Nomad publishes none.
		IsShown: func(f Frame) bool { return f.Snap.Usage.HasAllocs() },
		LastRead: func(snap *cluster.Snapshot, a *cluster.Alloc) (time.Time, string, string) {
			usage, whyUnknown := snap.LastAllocUsage(a)
			return usage.ReadAt, a.NodeName, whyUnknown
		},
	}
}

func nodeListUsage() *ListUsage[*cluster.Node] {
	return &ListUsage[*cluster.Node]{
		ColumnTitles: []string{memoryUsedTitle, cpuUsedTitle},
		IsShown:      func(f Frame) bool { return !f.IsPast },
		LastRead: func(snap *cluster.Snapshot, n *cluster.Node) (time.Time, string, string) {
			reading, whyUnknown := snap.LastNodeReading(n)
			return reading.ReadAt, n.Name, whyUnknown
		},
	}
}

// allocFigure is one number about an allocation's usage. It is negative if there is none.
type allocFigure func(*cluster.Alloc, cluster.AllocUsage) int

func allocUsageColumns() []ListColumn[*cluster.Alloc] {
	memory := allocUsageColumn(memoryUsedTitle, 80, memoryUsedMB, Frame.memoryUsedCell)
	memory.SortName = "memory used"
	memory.ShownWith = memoryOfLimitTitle
	memoryShare := allocUsageColumn(memoryOfLimitTitle, 104, memoryPercent, Frame.memoryOfLimitCell)
	memoryShare.SortName = "memory against limit"
	memoryShare.ShownWith = memoryUsedTitle
	cpu := allocUsageColumn(cpuUsedTitle, 116, cpuUsedMHz, Frame.cpuUsedCell)
	cpu.SortName = "cpu used"
	cpu.ShownWith = cpuOfReservedTitle
	cpuShare := allocUsageColumn(cpuOfReservedTitle, 138, cpuPercent, Frame.cpuOfReservedCell)
	cpuShare.SortName = "cpu against reserved"
	cpuShare.ShownWith = cpuUsedTitle
	return []ListColumn[*cluster.Alloc]{memory, memoryShare, cpu, cpuShare}
}

func allocUsageColumn(
	title string, minTableWidth int, figure allocFigure, draw func(Frame, *cluster.Alloc, cluster.AllocUsage) Line,
) ListColumn[*cluster.Alloc] {
	return ListColumn[*cluster.Alloc]{
		Column:     Column{Title: title, MinWidth: len(title), AlignsRight: true, MinTableWidth: minTableWidth},
		ShowsUsage: true,
		IsMeasure:  true,
		Cell: func(f Frame, a *cluster.Alloc) Line {
			usage, whyUnknown := f.Snap.AllocUsage(a, f.Now)
			if whyUnknown != "" {
				return unknownUsageCell(whyUnknown)
			}
			if figure(a, usage) < 0 {
				return dimmed("-")
			}
			return draw(f, a, usage)
		},
		SortKey: func(snap *cluster.Snapshot, a *cluster.Alloc) SortKey {
			usage, whyUnknown := snap.LastAllocUsage(a)
			key := largestFirst(figure(a, usage))
			key.IsUnknown = whyUnknown != "" || figure(a, usage) < 0
			return key
		},
	}
}

func memoryUsedMB(_ *cluster.Alloc, u cluster.AllocUsage) int { return u.MemoryMB }
func cpuUsedMHz(_ *cluster.Alloc, u cluster.AllocUsage) int   { return u.CPU }

func memoryPercent(_ *cluster.Alloc, u cluster.AllocUsage) int {
	if u.FullestTask.Limit == 0 {
		return -1
	}
	return percentOf(u.FullestTask.Used, u.FullestTask.Limit)
}

func cpuPercent(a *cluster.Alloc, u cluster.AllocUsage) int {
	if a.Resources.CPU == 0 {
		return -1
	}
	return percentOf(u.CPU, a.Resources.CPU)
}

func unknownUsageCell(whyUnknown string) Line {
	switch whyUnknown {
	case cluster.UsageNotRunning:
		return nil
	case cluster.UsageNotPublished:
		return dimmed("off")
	}
	return dimmed("?")
}

// isNearMemoryLimit leaves out a figure that counts the page cache, which fills any limit harmlessly.
func isNearMemoryLimit(u cluster.AllocUsage) bool {
	return !u.MayIncludeCache && u.FullestTask.IsNearLimit(false)
}

func (f Frame) memoryUsedCell(_ *cluster.Alloc, u cluster.AllocUsage) Line {
	if isNearMemoryLimit(u) {
		return Text(theme.Warning|theme.Bold, f.Theme.Warning+" "+formatMB(u.MemoryMB))
	}
	return Plain(formatMB(u.MemoryMB))
}

func (f Frame) memoryOfLimitCell(a *cluster.Alloc, u cluster.AllocUsage) Line {
	return f.percentBar(memoryPercent(a, u), len(memoryOfLimitTitle)-percentLabelWidth, isNearMemoryLimit(u))
}

func (Frame) cpuUsedCell(_ *cluster.Alloc, u cluster.AllocUsage) Line {
	const mhzPerGHz = 1000
	if u.CPU >= 10*mhzPerGHz {
		return Plain(strconv.Itoa(u.CPU/mhzPerGHz) + " GHz")
	}
	return Plain(strconv.Itoa(u.CPU) + " MHz")
}

// cpuOfReservedCell may pass 100%, since a task may use the cycles that others leave.
func (Frame) cpuOfReservedCell(a *cluster.Alloc, u cluster.AllocUsage) Line {
	percent := cpuPercent(a, u)
	if percent > 100 {
		return Text(theme.Warning, strconv.Itoa(percent)+"%")
	}
	return Plain(strconv.Itoa(percent) + "%")
}

// formatMB takes at most six cells.
func formatMB(mb int) string {
	const mbPerGB = 1024
	switch {
	case mb >= 10*mbPerGB:
		return strconv.Itoa(mb/mbPerGB) + " GB"
	case mb >= 1000:
		return fmt.Sprintf("%.1f GB", float64(mb)/mbPerGB)
	}
	return strconv.Itoa(mb) + " MB"
}

// percentLabelWidth is the width of " 100%".
const percentLabelWidth = 5

func (f Frame) percentBar(percent, barWidth int, isHigh bool) Line {
	barTone := theme.Accent
	labelTone := theme.Plain
	if isHigh {
		barTone = theme.Warning
		labelTone = theme.Warning | theme.Bold
	}
	return f.bar(barTone, percent, 100, barWidth).Add(labelTone, fmt.Sprintf(" %3d%%", percent))
}

// nodeFigure is the share of a machine's resource that is used, in percent. It is negative if unknown.
type nodeFigure func(cluster.NodeUsage) int

func nodeMemoryPercent(u cluster.NodeUsage) int { return percentOf(u.MemoryUsedMB, u.MemoryMB) }

func nodeCPUPercent(u cluster.NodeUsage) int {
	if u.CPUCores == 0 {
		return -1
	}
	return u.CPUPercent
}

func nodeUsageColumn(title, sortName string, minTableWidth int, figure nodeFigure) ListColumn[*cluster.Node] {
	return ListColumn[*cluster.Node]{
		Column:     Column{Title: title, MinWidth: len(title), MinTableWidth: minTableWidth, Priority: GrowsFirst},
		SortName:   sortName,
		ShowsUsage: true,
		IsMeasure:  true,
		Cell: func(f Frame, n *cluster.Node) Line {
			usage, whyUnknown := f.Snap.NodeUsage(n, f.Now)
			percent := figure(usage)
			if whyUnknown != "" || percent < 0 {
				return unknownUsageCell(whyUnknown)
			}
			return f.percentBar(percent, f.nodeBarWidth(), percent >= nearlyFullPercent)
		},
		SortKey: func(snap *cluster.Snapshot, n *cluster.Node) SortKey {
			reading, whyUnknown := snap.LastNodeReading(n)
			key := largestFirst(figure(reading.Usage))
			key.IsUnknown = whyUnknown != "" || figure(reading.Usage) < 0
			return key
		},
	}
}

// nodeBarWidth is the width of the bars in the list of nodes.
func (f Frame) nodeBarWidth() int {
	const narrowBarWidth = 3
	const minWidthForFullBars = 112
	if f.Width < minWidthForFullBars {
		return narrowBarWidth
	}
	return cellBarWidth
}

// nodeUsageLines say what a node's whole machine uses, for its detail.
func (f Frame) nodeUsageLines(n *cluster.Node) []Line {
	usage, whyUnknown := f.Snap.NodeUsage(n, f.Now)
	switch {
	case whyUnknown == cluster.UsageNotRunning:
		return nil
	case f.IsPast:
		return f.property("Uses", dimmed("not recorded"))
	case whyUnknown != "":
		return f.property("Uses", dimmed("unknown: "+whyUnknown))
	}
	var cpu, disk Line
	if usage.CPUCores > 0 {
		cpu = Plain(strconv.Itoa(usage.CPUPercent)+"%").Add(theme.Dim, " of "+human.Count(usage.CPUCores, "core"))
	}
	if usage.DiskMB > 0 {
		disk = Plain(formatMB(usage.DiskUsedMB)).Add(theme.Dim, " of "+formatMB(usage.DiskMB)+" disk")
	}
	memory := Plain(formatMB(usage.MemoryUsedMB)).Add(theme.Dim, " of "+formatMB(usage.MemoryMB)+" memory")
	return f.property("Uses", f.JoinWithDots(cpu, memory, disk))
}
