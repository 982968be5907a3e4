package views

import (
	"fmt"
	"strconv"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/theme"
)

// StoryHead draws what stands above an allocation's timeline: how it is now, its
// neighbours in the chain of replacements, and its tasks in the order they start.
func (f Frame) StoryHead(s Story) []Line {
	a := s.Alloc
	if a == nil {
		return nil
	}
	tone := theme.Plain
	if a.Mismatch() {
		tone = theme.Warning
	}
	lines := []Line{Join(Spaces(1), f.Dotted(
		Plain(cluster.ShortID(a.ID)+" on "+a.NodeName), Text(tone, "desired "+string(a.Desired)+", client "+string(a.Client)),
		Plain(fmt.Sprintf("job version %d", a.JobVersion)),
	))}
	if chain := f.Chain(a); chain != nil {
		lines = append(lines, chain)
	}
	spec, exact := f.Snap.SpecOf(a)
	lines = append(lines, f.taskTable(a, spec)...)
	switch {
	case spec == nil:
		lines = append(lines, Text(theme.Dim, "  Roles and timeouts have not been read."))
	case !exact:
		lines = append(lines, Text(theme.Dim, "  Roles and timeouts are those of another version of the job."))
	case spec.ShutdownDelay > 0:
		lines = append(lines, Text(theme.Dim, "  The group's own shutdown_delay of "+human.Duration(spec.ShutdownDelay)+" comes before these."))
	}
	return append(lines, f.Rule(nil, nil))
}

// Chain names the allocations before and after a, with their keys, or is nil.
func (f Frame) Chain(a *cluster.Alloc) Line {
	link := func(key, relation, id string, other *cluster.Alloc) Line {
		line := Text(theme.Accent|theme.Bold, key).Add(theme.Dim, " "+relation+" ")
		switch {
		case other != nil:
			return line.Add(theme.Plain, cluster.ShortID(other.ID)+" on "+other.NodeName+", "+string(other.Client))
		case id != "":
			return line.Add(theme.Dim, cluster.ShortID(id)+", collected")
		}
		return nil
	}
	links := Separate(Spaces(3), link("[", "previous", a.Previous, f.Snap.Predecessor(a)), link("]", "next", a.Next, f.Snap.Successor(a)))
	if links == nil {
		return nil
	}
	return Join(Spaces(1), links)
}

var lifecycleColumns = []Column{
	{Title: "TASK", Min: 4, Name: true}, {Title: "ROLE", Min: 4}, {Title: "STATE", Min: 7},
	{Title: "RESTARTS", Min: 8, Right: true}, {Title: "SHUTDOWN_DELAY", Min: 14, Right: true}, {Title: "KILL_TIMEOUT", Min: 12, Right: true},
}

func (f Frame) taskTable(a *cluster.Alloc, spec *cluster.Group) []Line {
	var rows []Row
	for _, name := range f.Snap.TaskNames(a) {
		t, _ := a.Task(name)
		s, known := spec.Task(name)
		var role, delay, timeout Line
		if known {
			role, delay, timeout = Plain(RoleOf(s)), exactSpan(s.ShutdownDelay), exactSpan(s.KillTimeout)
		}
		rows = append(rows, Row{Cells: []Line{Text(theme.Bold, name), role, taskStanding(t), Plain(strconv.Itoa(t.Restarts)), delay, timeout}})
	}
	return f.Table(lifecycleColumns, rows, f.Arrange(lifecycleColumns, rows, nil))
}

// RoleOf names a task's place in the lifecycle.
func RoleOf(t cluster.TaskSpec) string {
	if t.Leader {
		return "leader"
	}
	return t.Role.String()
}

func taskStanding(t cluster.Task) Line {
	switch {
	case t.Failed:
		return Text(theme.Critical, "failed")
	case t.State == cluster.TaskRunning:
		return Text(theme.Good, "running")
	case t.State == cluster.TaskDead:
		return Text(theme.Dim, "ended")
	}
	return Plain("pending")
}

// exactSpan writes a setting, which must not be rounded.
func exactSpan(d time.Duration) Line {
	switch parsed, _ := time.ParseDuration(human.Duration(d)); {
	case d == 0:
		return Text(theme.Dim, "0s")
	case parsed == d:
		return Plain(human.Duration(d))
	}
	return Plain(d.String())
}
