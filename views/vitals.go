package views

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/theme"
)

// Vitals is what a node says of an allocation that runs there.
type Vitals struct {
	Usage   []cluster.TaskUsage
	Checks  []cluster.Check
	Missing string // why any of it could not be read
}

// Vitals draws the checks that fail, and then the usage.
func (f Frame) Vitals(a *cluster.Alloc, v Vitals) (lines []Line) {
	for _, c := range v.Checks {
		if c.Status == "failure" {
			said := because(Text(theme.Critical, c.Check+" fails"), strings.TrimPrefix(c.Output, "nomad: "))
			wrapped := f.field("Check", said)
			lines = append(lines, wrapped[:min(len(wrapped), 2)]...)
		}
	}
	// A node takes a moment to measure a task that has just started.
	settled := func(t cluster.Task) bool {
		return t.State == cluster.TaskRunning && f.Now.Sub(t.StartedAt) > 5*time.Second
	}
	switch {
	case v.Missing != "":
		lines = append(lines, f.field("Uses", dimmed(v.Missing))...)
	case len(v.Usage) == 0 && slices.ContainsFunc(a.Tasks, settled):
		lines = append(lines, f.field("Uses", dimmed("unknown: is publish_allocation_metrics off on "+a.NodeName+"?"))...)
	}
	return append(lines, f.usage(a, v.Usage)...)
}

// usage draws what an allocation consumes against its limits. Memory is that of
// the task nearest its limit, since each task is killed for its own.
func (f Frame) usage(a *cluster.Alloc, usage []cluster.TaskUsage) []Line {
	spec, _ := f.Snap.SpecOf(a)
	var cpu, memory, limit int
	var fullest string
	for _, u := range usage {
		if t, _ := a.Task(u.Task); t.State != cluster.TaskRunning {
			continue
		}
		cpu += u.CPU
		task, _ := spec.Task(u.Task)
		if own := max(task.MemoryMB, task.MemoryMaxMB); own > 0 && (limit == 0 || u.MemoryMB*limit > memory*own) {
			memory, limit, fullest = u.MemoryMB, own, u.Task
		}
	}
	if limit == 0 {
		return nil
	}
	unit := "MB"
	if len(a.Tasks) > 1 {
		unit += " (" + fullest + ")"
	}
	gauges := []Line{f.usageGauge(cpu, a.Resources.CPU, "MHz", theme.Warning), f.usageGauge(memory, limit, unit, theme.Critical)}
	if one := Separate(Spaces(3), gauges...); one.Width() <= f.Width-labelWidth {
		return f.field("Uses", one)
	}
	return append(f.field("Uses", gauges[0]), f.field("", gauges[1])...)
}

func (f Frame) usageGauge(used, limit int, unit string, whenFull theme.Style) Line {
	const barWidth = 8
	bar, figures := theme.Accent, theme.Plain
	if used*10 >= limit*9 {
		bar, figures = whenFull, whenFull
	}
	return f.Bar(bar, used, limit, barWidth).
		Add(figures, fmt.Sprintf(" %d", used)).Add(theme.Dim, fmt.Sprintf(" of %d %s", limit, unit))
}
