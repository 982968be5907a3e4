package views

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"drover/cluster"
	"drover/human"
	"drover/rules"
	"drover/theme"
)

func (f Frame) allocDetail(a *cluster.Alloc, result rules.Result) Detail {
	problems, fix := f.problemsAndFix(result, a.Subject())
	var stopReason, reserved Line
	if a.IsMeantToStop() {
		stopReason = Plain(a.DesiredDescription)
	}
	if a.TasksKnown {
		reserved = f.reservedResources(a.Resources)
	}
	return Detail{
		Title: titleWithID(f.subjectName(a.Subject()), a.ID),
		Body: slices.Concat(
			problems,
			f.property("Status", f.allocStatus(a)),
			f.checkLines(a),
			f.property("Stopped", stopReason),
			f.taskLines(a),
		),
		MinBodyLines: 2,
		Fix:          fix,
		Extra: slices.Concat(
			f.property("Reserves", reserved),
			f.property("Replaces", f.relatedAlloc(f.Snap.Predecessor(a))),
			f.property("Next", f.relatedAlloc(f.Snap.Alloc(a.NextID))),
			f.property("ID", dimmed(a.ID)),
		),
	}
}

func (f Frame) allocStatus(a *cluster.Alloc) Line {
	status := Text(f.allocTone(a), string(a.ClientStatus))
	if a.HasStatusMismatch() {
		status = status.Add(theme.Plain, ", but meant to "+string(a.DesiredStatus))
	}
	age := withSuffix(f.Age(a.Created), " old")
	return f.JoinWithDots(status, f.allocHealth(a), Plain("on "+a.NodeName), Plain(versionLabel(a.JobVersion)), age)
}

func (f Frame) reservedResources(r cluster.Resources) Line {
	var ports Line
	if len(r.Ports) > 0 {
		ports = Plain("ports")
	}
	for _, port := range firstN(r.Ports, maxListedItems) {
		ports = ports.Add(theme.Plain, " "+strconv.Itoa(port.Number))
	}
	return f.JoinWithDots(Plain(fmt.Sprintf("%d MHz", r.CPU)), Plain(fmt.Sprintf("%d MB", r.MemoryMB)), ports)
}

// relatedAlloc describes the allocation before or after another, if there is one.
func (f Frame) relatedAlloc(a *cluster.Alloc) Line {
	if a == nil {
		return nil
	}
	return Plain(allocOnNode(a)+", ").Add(f.allocTone(a), bothStatuses(a))
}

// bothStatuses returns the desired and the client status, as in "stop/running".
func bothStatuses(a *cluster.Alloc) string {
	return string(a.DesiredStatus) + "/" + string(a.ClientStatus)
}

// taskLines gives each task a line, in the order they start.
func (f Frame) taskLines(a *cluster.Alloc) []Line {
	label := "Tasks"
	switch {
	case !a.TasksKnown:
		return f.property(label, dimmed("loading"))
	case len(a.Tasks) == 0:
		return f.property(label, dimmed("the node has started none"))
	}
	group, _ := f.Snap.SpecOf(a)
	tasks := slices.Clone(a.Tasks)
	slices.SortStableFunc(tasks, func(x, y cluster.Task) int {
		specX, _ := group.Task(x.Name)
		specY, _ := group.Task(y.Name)
		return cmp.Compare(specX.Role, specY.Role)
	})
	nameWidth := 0
	for _, task := range tasks {
		nameWidth = max(nameWidth, Plain(task.Name).Width())
	}
	nameWidth = min(nameWidth, f.Width/4)
	return listUpTo(f.listLimit(maxListedItems), tasks, func(task cluster.Task) []Line {
		name := Join(PadRight(Plain(task.Name), nameWidth), Spaces(columnGap))
		line := Join(PadRight(dimmed(label), propertyLabelWidth), name, f.taskStatus(task))
		label = "" // only the first line has it
		return []Line{line}
	})
}

// taskStatus draws a task's state, its restarts and its latest event.
func (f Frame) taskStatus(task cluster.Task) Line {
	var state, restarts, latestEvent Line
	switch {
	case task.Failed:
		state = Text(theme.Critical, "failed")
	case task.State == cluster.TaskRunning:
		state = Text(theme.Good, string(task.State))
	default:
		state = dimmed(string(task.State))
	}
	if task.Restarts > 0 {
		restarts = Text(theme.Warning, human.Count(task.Restarts, "restart"))
	}
	if len(task.Events) > 0 {
		event := task.Events[len(task.Events)-1]
		latestEvent = dimmed(f.Age(event.Time) + " ago: " + cmp.Or(event.Message, string(event.Type)))
	}
	return f.JoinWithDots(state, restarts, latestEvent)
}

// allocListItem draws an allocation in the detail of its job or its node. Location
// is its node, or where it moves to, or nil.
func (f Frame) allocListItem(a *cluster.Alloc, location Line) []Line {
	const statusWidth = len("stop/complete")
	status := PadRight(Text(f.allocTone(a), bothStatuses(a)), statusWidth)
	name := f.subjectName(a.Subject())
	line := JoinNonEmpty(Spaces(columnGap), shortID(a.ID), status, name, location, dimmed(f.allocNote(a)))
	return []Line{line}
}

// nonTerminalAllocs returns the allocations that still hold resources, with those
// whose statuses disagree first.
func nonTerminalAllocs(allocs []*cluster.Alloc) []*cluster.Alloc {
	allocs = slices.DeleteFunc(slices.Clone(allocs), (*cluster.Alloc).IsTerminal)
	return moveToFront(allocs, (*cluster.Alloc).HasStatusMismatch)
}
