package views

import (
	"fmt"
	"slices"
	"time"

	"drover/cluster"
	"drover/theme"
)

// AllocUsage is what a node reports about an allocation that runs there.
type AllocUsage struct {
	Tasks      []cluster.TaskUsage
	WhyMissing string // why it could not be read
}

// firstUsageDelay is how long a node may take to measure a task that has just started.
const firstUsageDelay = 5 * time.Second

// Usage draws what an allocation consumes.
func (f Frame) Usage(a *cluster.Alloc, report AllocUsage) []Line {
	shouldHaveUsage := func(t cluster.Task) bool {
		return t.State == cluster.TaskRunning && f.Now.Sub(t.StartedAt) > firstUsageDelay
	}
	whyMissing := report.WhyMissing
	if whyMissing == "" && len(report.Tasks) == 0 && slices.ContainsFunc(a.Tasks, shouldHaveUsage) {
		whyMissing = "unknown: is publish_allocation_metrics off on " + a.NodeName + "?"
	}
	lines := f.property("Uses", dimmed(whyMissing))
	return append(lines, f.usageLines(a, report.Tasks)...)
}

// taskMemory is a task's use of memory, against its limit.
type taskMemory struct {
	task            string
	usedMB, limitMB int
}

func (m taskMemory) isFullerThan(other taskMemory) bool {
	return m.usedMB*other.limitMB > other.usedMB*m.limitMB
}

// usageLines draws what an allocation consumes against its limits. Memory is that
// of the task nearest its limit, since each task is killed at its own limit.
func (f Frame) usageLines(a *cluster.Alloc, usage []cluster.TaskUsage) []Line {
	group, _ := f.Snap.SpecOf(a)
	var usedCPU int
	var fullest taskMemory
	for _, u := range usage {
		if task, _ := a.Task(u.Task); task.State != cluster.TaskRunning {
			continue
		}
		usedCPU += u.CPU
		spec, _ := group.Task(u.Task)
		memory := taskMemory{task: u.Task, usedMB: u.MemoryMB, limitMB: max(spec.MemoryMB, spec.MemoryMaxMB)}
		if memory.limitMB > 0 && (fullest.limitMB == 0 || memory.isFullerThan(fullest)) {
			fullest = memory
		}
	}
	if fullest.limitMB == 0 {
		return nil
	}
	memoryUnit := "MB"
	if len(a.Tasks) > 1 {
		memoryUnit += " (" + fullest.task + ")"
	}
	cpuBar := f.usageBar(usedCPU, a.Resources.CPU, "MHz")
	memoryBar := f.usageBar(fullest.usedMB, fullest.limitMB, memoryUnit)
	if both := JoinNonEmpty(Spaces(3), cpuBar, memoryBar); both.Width() <= f.Width-propertyLabelWidth {
		return f.property("Uses", both)
	}
	return append(f.property("Uses", cpuBar), f.property("", memoryBar)...)
}

func (f Frame) usageBar(used, limit int, unit string) Line {
	const barWidth = 8
	barTone := theme.Accent
	numberTone := theme.Plain
	if used*100 >= limit*nearlyFullPercent {
		barTone = theme.Warning
		numberTone = theme.Warning
	}
	return f.bar(barTone, used, limit, barWidth).
		Add(numberTone, fmt.Sprintf(" %d", used)).
		Add(theme.Dim, fmt.Sprintf(" of %d %s", limit, unit))
}
