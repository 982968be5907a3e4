package views

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"drover/cluster"
	"drover/human"
	"drover/rules"
	"drover/search"
	"drover/theme"
)

// Allocs lists allocations.
func Allocs() *Listing[*cluster.Alloc] {
	type field = Field[*cluster.Alloc]
	type snapshot = cluster.Snapshot
	return &Listing[*cluster.Alloc]{
		Noun:     "allocation",
		ID:       func(a *cluster.Alloc) string { return a.ID },
		Subject:  (*cluster.Alloc).Subject,
		Describe: describeAlloc,
		Basis:    (*snapshot).Draining,
		Detail:   Frame.allocDetail,
		Fields: []field{{
			Column: Column{Title: "ID", Min: 8}, Searched: search.ID,
			Cell: func(_ Frame, a *cluster.Alloc) Line { return shortID(a.ID) },
			Key:  func(_ *snapshot, a *cluster.Alloc) SortKey { return byID(a.ID) },
		}, {
			Column: Column{Title: "NAME", Min: 14, Max: 36, Name: true}, Searched: search.Name,
			Cell: func(f Frame, a *cluster.Alloc) Line {
				if Finished(a) {
					return f.named(a.Name, a.Namespace).Toned(theme.Dim)
				}
				return f.named(a.Name, a.Namespace)
			},
			Key: func(_ *snapshot, a *cluster.Alloc) SortKey { return byText(a.Name) },
		}, {
			Column: Column{Title: "NODE", Min: 4, Max: 28, Name: true}, Searched: search.Node,
			Cell: func(_ Frame, a *cluster.Alloc) Line { return nodeName(a.NodeName) },
			Key:  func(_ *snapshot, a *cluster.Alloc) SortKey { return byText(a.NodeName) },
		}, {
			Column: Column{Title: "DESIRED", Min: 7, From: 70}, Searched: search.Status,
			Cell: func(_ Frame, a *cluster.Alloc) Line {
				if a.Mismatch() {
					return Text(allocStyle(a), string(a.Desired))
				}
				return dimmed(string(a.Desired))
			},
			Key: func(_ *snapshot, a *cluster.Alloc) SortKey { return byText(string(a.Desired)) },
		}, {
			Column: Column{Title: "STATUS", Min: 9, Max: 12, Whole: true}, Searched: search.Status,
			Cell: Frame.clientStatus,
			Key:  func(_ *snapshot, a *cluster.Alloc) SortKey { return byText(string(a.Client)) },
		}, {
			Column: Column{Title: "RESTARTS", Min: 8, Right: true, From: 120},
			Cell:   func(_ Frame, a *cluster.Alloc) Line { return dimmed(unlessZero(restarts(a))) },
			Key:    func(_ *snapshot, a *cluster.Alloc) SortKey { return byMostFirst(restarts(a)) },
		}, {
			Column: Column{Title: "VER", Min: 3, Max: 5, Right: true, From: 110},
			Cell:   func(_ Frame, a *cluster.Alloc) Line { return dimmed(version(a.JobVersion)) },
			Key:    func(_ *snapshot, a *cluster.Alloc) SortKey { return byText(version(a.JobVersion)) },
		}, {
			Column: Column{Title: "AGE", Min: 3, Right: true, From: 86},
			Cell:   func(f Frame, a *cluster.Alloc) Line { return f.roughAge(a.Created) },
			Key:    func(_ *snapshot, a *cluster.Alloc) SortKey { return byAge(a.Created) },
		}, {
			Column: Column{Title: "NOTE", Last: true},
			Cell:   func(f Frame, a *cluster.Alloc) Line { return dimmed(f.allocNote(a)) },
		}},
	}
}

// Finished reports whether an allocation is over and nothing is left to settle.
func Finished(a *cluster.Alloc) bool { return a.Terminal() && !a.Mismatch() }

func describeAlloc(snap *cluster.Snapshot, a *cluster.Alloc) search.Row {
	_, draining := slices.BinarySearch(snap.Draining(), a.NodeID)
	return search.Row{
		Name: a.Name, ID: a.ID, Job: a.JobID, Namespace: a.Namespace, Node: a.NodeName, NodeID: a.NodeID,
		Status: string(a.Client), Desired: string(a.Desired),
		Is: search.Mismatch.If(a.Mismatch()) | search.Finished.If(Finished(a)) |
			search.Stopping.If(a.Stopping()) | search.Draining.If(draining),
	}
}

func version(n uint64) string { return "v" + strconv.FormatUint(n, 10) }

func unlessZero(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func restarts(a *cluster.Alloc) (n int) {
	for i := range a.Tasks {
		n += a.Tasks[i].Restarts
	}
	return n
}

func allocStyle(a *cluster.Alloc) theme.Style {
	switch {
	case Finished(a):
		return theme.Dim
	case !a.Mismatch():
		return theme.Good
	case a.Client == cluster.ClientPending || a.Client == cluster.ClientRunning:
		return theme.Warning
	}
	return theme.Critical
}

// clientStatus has a sign after it where it disagrees with the desired status.
func (f Frame) clientStatus(a *cluster.Alloc) Line {
	style := allocStyle(a)
	switch style {
	case theme.Warning:
		return Text(style|theme.Bold, string(a.Client)+" "+f.Theme.Warning)
	case theme.Critical:
		return Text(style|theme.Bold, string(a.Client)+" "+f.Theme.Critical)
	default:
		return Text(style, string(a.Client))
	}
}

// allocNote is the one thing most worth knowing besides the statuses.
func (f Frame) allocNote(a *cluster.Alloc) string {
	switch n := restarts(a); {
	case a.Stopping():
		return f.stopNote(a)
	case a.Client == cluster.ClientFailed:
		failure, _ := a.LastFailure()
		return failure.Summary()
	case a.Terminal():
		return ""
	case a.Client == cluster.ClientPending && !a.Live():
		if old := f.Snap.Predecessor(a); old != nil && !old.Terminal() && len(a.Tasks) == 0 && a.TasksKnown {
			return "waits for old"
		}
		return "not started"
	case a.Health == cluster.Unhealthy:
		return "unhealthy"
	case n > 0:
		return human.Count(n, "restart")
	case a.Canary:
		return "canary"
	}
	return ""
}

func (f Frame) stopNote(a *cluster.Alloc) string {
	switch stop := rules.StopOf(f.Snap, a, f.Now); {
	case stop.Overdue:
		return "overdue " + f.Age(stop.PhaseEnds)
	case stop.KillAt.After(f.Now):
		return "kill in " + human.Duration(stop.KillAt.Sub(f.Now))
	}
	return "stopping"
}

// allocLine is an allocation in a list inside a detail.
func (f Frame) allocLine(a *cluster.Alloc, place Line) []Line {
	status := Text(allocStyle(a), string(a.Desired)+"/"+string(a.Client))
	name := f.CutMiddle(f.named(a.Name, a.Namespace), f.Width/2)
	return []Line{f.Cut(Separate(Spaces(2), shortID(a.ID), Pad(status, 13), name, place, dimmed(f.allocNote(a))), f.Width)}
}

func (f Frame) allocDetail(a *cluster.Alloc, result rules.Result) Detail {
	d := Detail{Title: Join(f.named(a.Name, a.Namespace).With(theme.Bold), Spaces(2), shortID(a.ID))}
	d.Body, d.Fix = f.problems(result, a.Subject())
	status := Text(allocStyle(a), string(a.Client))
	if a.Mismatch() {
		status = status.Add(theme.Plain, ", but meant to "+string(a.Desired))
	}
	health := map[cluster.Health]Line{cluster.Healthy: Plain("healthy"), cluster.Unhealthy: Text(theme.Warning, "unhealthy")}[a.Health]
	if a.Terminal() {
		health = nil
	}
	d.Body = append(d.Body, f.field("Status", f.Dotted(status, health, Plain("on "+a.NodeName),
		Plain(version(a.JobVersion)), suffixed(f.Age(a.Created), " old")))...)
	if a.MeantToStop() {
		d.Body = append(d.Body, f.field("Stopped", Plain(a.DesiredDescription))...)
	}
	d.Body = append(d.Body, f.taskSummary(a)...)
	d.Keep = 2
	if r := a.Resources; a.TasksKnown {
		d.More = f.field("Reserves", f.Dotted(Plain(fmt.Sprintf("%d MHz", r.CPU)), Plain(fmt.Sprintf("%d MB", r.MemoryMB)), ports(r.Ports)))
	}
	d.More = slices.Concat(d.More,
		f.field("Replaces", f.relative(f.Snap.Predecessor(a))), f.field("Next", f.relative(f.Snap.Alloc(a.Next))),
		f.field("ID", dimmed(a.ID)))
	return d
}

func ports(numbers []int) (line Line) {
	for _, n := range numbers[:min(len(numbers), maxListed)] {
		line = line.Add(theme.Plain, " "+strconv.Itoa(n))
	}
	if line == nil {
		return nil
	}
	return Join(Plain("ports"), line)
}

func (f Frame) relative(a *cluster.Alloc) Line {
	if a == nil {
		return nil
	}
	return Plain(cluster.ShortID(a.ID)+" on "+a.NodeName+", ").Add(allocStyle(a), string(a.Desired)+"/"+string(a.Client))
}

// taskSummary gives each task a line, in the order they start.
func (f Frame) taskSummary(a *cluster.Alloc) []Line {
	switch {
	case !a.TasksKnown:
		return f.field("Tasks", dimmed("loading"))
	case len(a.Tasks) == 0:
		return f.field("Tasks", dimmed("the node has started none"))
	}
	group, _ := f.Snap.SpecOf(a)
	tasks := slices.Clone(a.Tasks)
	slices.SortStableFunc(tasks, func(x, y cluster.Task) int {
		first, _ := group.Task(x.Name)
		second, _ := group.Task(y.Name)
		return cmp.Compare(first.Role, second.Role)
	})
	label, width := "Tasks", 0
	for _, task := range tasks {
		width = min(max(width, Plain(task.Name).Width()), f.Width/4)
	}
	return listed(tasks, func(task cluster.Task) []Line {
		state := dimmed(string(task.State))
		if task.Failed {
			state = Text(theme.Critical, "failed")
		} else if task.State == cluster.TaskRunning {
			state = Text(theme.Good, string(task.State))
		}
		var count, last Line
		if task.Restarts > 0 {
			count = Text(theme.Warning, human.Count(task.Restarts, "restart"))
		}
		if n := len(task.Events); n > 0 {
			event := task.Events[n-1]
			last = dimmed(f.Age(event.Time) + " ago: " + cmp.Or(event.Message, string(event.Type)))
		}
		line := Join(Pad(dimmed(label), labelWidth), Pad(f.CutMiddle(Plain(task.Name), width), width+2), f.Dotted(state, count, last))
		label = ""
		return []Line{f.Cut(line, f.Width)}
	})
}
