package views

import (
	"fmt"
	"strconv"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/theme"
)

// TimelineHeader draws what goes above an allocation's timeline: its statuses, the
// allocations before and after it, and its tasks in the order they start. It is
// empty for other timelines.
func (f Frame) TimelineHeader(source TimelineSource) []Line {
	a := source.Alloc
	if a == nil {
		return nil
	}
	tone := theme.Plain
	if a.HasStatusMismatch() {
		tone = theme.Warning
	}
	summary := f.JoinWithDots(
		Plain(allocOnNode(a)),
		Text(tone, "desired "+string(a.DesiredStatus)+", client "+string(a.ClientStatus)),
		Plain(fmt.Sprintf("job version %d", a.JobVersion)),
	)
	lines := []Line{Join(Spaces(1), summary)}
	if links := f.PreviousAndNextAllocs(a); links != nil {
		lines = append(lines, links)
	}
	group, isSameVersion := f.Snap.SpecOf(a)
	lines = append(lines, f.taskTable(a, group)...)
	switch {
	case group == nil:
		lines = append(lines, dimmed("  Roles and timeouts have not been read."))
	case !isSameVersion:
		lines = append(lines, dimmed("  Roles and timeouts are those of another version of the job."))
	case group.ShutdownDelay > 0:
		delay := human.Duration(group.ShutdownDelay)
		lines = append(lines, dimmed("  The group's own shutdown_delay of "+delay+" comes before these."))
	}
	return append(lines, f.HorizontalLine(nil, nil))
}

// PreviousAndNextAllocs names the allocation that a replaced and the one that replaces it, with the
// keys that open them. It is nil if there are neither.
func (f Frame) PreviousAndNextAllocs(a *cluster.Alloc) Line {
	links := JoinNonEmpty(Spaces(3),
		allocLink("[", "previous", a.PreviousID, f.Snap.Predecessor(a)),
		allocLink("]", "next", a.NextID, f.Snap.Successor(a)),
	)
	if links == nil {
		return nil
	}
	return Join(Spaces(1), links)
}

// allocLink names an allocation. If Nomad has collected it, a is nil and only id is set.
func allocLink(key, label, id string, a *cluster.Alloc) Line {
	line := Text(theme.Accent|theme.Bold, key).Add(theme.Dim, " "+label+" ")
	switch {
	case a != nil:
		return line.Add(theme.Plain, allocOnNode(a)+", "+string(a.ClientStatus))
	case id != "":
		return line.Add(theme.Dim, cluster.ShortID(id)+", collected")
	}
	return nil
}

var taskColumns = []Column{
	{Title: "TASK", MinWidth: 4, TruncatesMiddle: true},
	{Title: "ROLE", MinWidth: 4},
	{Title: "STATE", MinWidth: 7},
	{Title: "RESTARTS", MinWidth: 8, AlignsRight: true},
	{Title: "SHUTDOWN_DELAY", MinWidth: 14, AlignsRight: true},
	{Title: "KILL_TIMEOUT", MinWidth: 12, AlignsRight: true},
}

func (f Frame) taskTable(a *cluster.Alloc, group *cluster.Group) []Line {
	var rows []Row
	for _, name := range f.Snap.TaskNames(a) {
		task, _ := a.Task(name)
		var role, shutdownDelay, killTimeout Line
		if spec, ok := group.Task(name); ok {
			role = Plain(TaskRoleLabel(spec))
			shutdownDelay = exactDuration(spec.ShutdownDelay)
			killTimeout = exactDuration(spec.KillTimeout)
		}
		restarts := Plain(strconv.Itoa(task.Restarts))
		cells := []Line{Text(theme.Bold, name), role, taskStateCell(task), restarts, shutdownDelay, killTimeout}
		rows = append(rows, Row{Cells: cells})
	}
	return f.Table(taskColumns, rows, f.SizeColumns(taskColumns, rows, nil))
}

// TaskRoleLabel names a task's role in the lifecycle of its group.
func TaskRoleLabel(spec cluster.TaskSpec) string {
	if spec.Leader {
		return "leader"
	}
	return spec.Role.String()
}

func taskStateCell(task cluster.Task) Line {
	switch {
	case task.Failed:
		return Text(theme.Critical, "failed")
	case task.State == cluster.TaskRunning:
		return Text(theme.Good, "running")
	case task.State == cluster.TaskDead:
		return dimmed("ended")
	}
	return Plain("pending")
}

// exactDuration writes a setting, which must not be rounded.
func exactDuration(d time.Duration) Line {
	if d == 0 {
		return dimmed("0s")
	}
	short := human.Duration(d)
	if parsed, _ := time.ParseDuration(short); parsed == d {
		return Plain(short)
	}
	return Plain(d.String())
}
