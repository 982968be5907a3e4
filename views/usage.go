package views

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/theme"
)

// UsageAndChecks is what a node reports about an allocation that runs there.
type UsageAndChecks struct {
	Usage      []cluster.TaskUsage
	Checks     []cluster.CheckResult
	WhyMissing string // why any of it could not be read
}

// firstUsageDelay is how long a node may take to measure a task that has just started.
const firstUsageDelay = 5 * time.Second

// UsageAndChecks draws the checks that fail, and then the usage.
func (f Frame) UsageAndChecks(a *cluster.Alloc, report UsageAndChecks) []Line {
	lines := f.failingChecks(report.Checks)
	shouldHaveUsage := func(t cluster.Task) bool {
		return t.State == cluster.TaskRunning && f.Now.Sub(t.StartedAt) > firstUsageDelay
	}
	whyMissing := report.WhyMissing
	if whyMissing == "" && len(report.Usage) == 0 && slices.ContainsFunc(a.Tasks, shouldHaveUsage) {
		whyMissing = "unknown: is publish_allocation_metrics off on " + a.NodeName + "?"
	}
	lines = append(lines, f.property("Uses", dimmed(whyMissing))...)
	return append(lines, f.usageLines(a, report.Usage)...)
}

func (f Frame) failingChecks(checks []cluster.CheckResult) []Line {
	const maxLinesEach = 2
	var lines []Line
	for _, c := range checks {
		if c.Status == cluster.CheckFailure {
			text := withReason(Text(theme.Critical, c.Check+" fails"), strings.TrimPrefix(c.Output, "nomad: "))
			lines = append(lines, firstN(f.property("Check", text), maxLinesEach)...)
		}
	}
	return lines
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
	cpuBar := f.usageBar(usedCPU, a.Resources.CPU, "MHz", theme.Warning)
	memoryBar := f.usageBar(fullest.usedMB, fullest.limitMB, memoryUnit, theme.Critical)
	if both := JoinNonEmpty(Spaces(3), cpuBar, memoryBar); both.Width() <= f.Width-propertyLabelWidth {
		return f.property("Uses", both)
	}
	return append(f.property("Uses", cpuBar), f.property("", memoryBar)...)
}

func (f Frame) usageBar(used, limit int, unit string, nearlyFullTone theme.Style) Line {
	const barWidth = 8
	barTone := theme.Accent
	numberTone := theme.Plain
	if used*100 >= limit*nearlyFullPercent {
		barTone = nearlyFullTone
		numberTone = nearlyFullTone
	}
	return f.bar(barTone, used, limit, barWidth).
		Add(numberTone, fmt.Sprintf(" %d", used)).
		Add(theme.Dim, fmt.Sprintf(" of %d %s", limit, unit))
}
