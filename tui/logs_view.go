package tui

import (
	"fmt"
	"slices"

	"drover/cluster"
	"drover/human"
	"drover/logs"
	"drover/theme"
	"drover/views"
)

func (p *logPane) caption(*model) views.Line {
	_, end := p.shownDocument.bounds()
	switch {
	case p.latest == nil:
		return nil
	case !p.isFollowing:
		words := "paused"
		if n := p.latest.DroppedLines + len(p.latest.Lines) - end; n > 0 {
			words += ", " + human.Count(n, "new line")
		}
		return views.Text(theme.Warning, words).Add(theme.Dim, " (G follows)")
	case p.latest.OpenStreams > 0 && p.latest.OpenStreams > p.latest.RetryingStreams:
		return views.Text(theme.Good, "following")
	case p.latest.OpenStreams > 0:
		return views.Text(theme.Warning, "retrying")
	}
	return nil
}

func (p *logPane) view(m *model, f views.Frame) []views.Line {
	head := []views.Line{f.AlignLeftAndRight(p.describeChoice(m, f), views.Join(p.searchCaption(f), views.Spaces(1)))}
	if a := p.alloc(m); a != nil && (a.IsTerminal() || m.snap.Successor(a) != nil || m.snap.Predecessor(a) != nil) {
		status := views.Text(theme.Dim, " This one is "+string(a.ClientStatus)+".  ")
		head = append(head, views.Join(status, f.PreviousAndNextAllocs(a)))
	}
	if p.latest == nil {
		return p.draw(f, head, "Reading the logs"+f.Theme.Ellipsis)
	}
	const maxWarnings = 3
	const maxWarningLines = 3
	warnings := p.warnings(m)
	for _, warning := range warnings[:min(len(warnings), maxWarnings)] {
		lines := f.Notice(theme.Warning, warning)
		head = append(head, lines[:min(len(lines), maxWarningLines)]...)
	}
	return p.draw(f, head, p.whyEmpty(f, len(warnings) > 0))
}

// describeChoice says whose logs these are.
func (p *logPane) describeChoice(m *model, f views.Frame) views.Line {
	var whose, tasks views.Line
	if a := p.alloc(m); a != nil {
		whose = views.Plain(cluster.ShortID(a.ID) + " on " + a.NodeName)
	} else if _, single := p.choice.SingleAlloc(); !single && p.latest != nil {
		whose = views.Plain(human.Count(p.latest.Tasks, p.countedAs()))
	}
	names := p.taskNames(m)
	switch {
	case len(names) == 1:
		tasks = views.Text(theme.Accent, names[0])
	case p.choice.AllTasks:
		tasks = f.InlineSelector(append(slices.Clip(names), "all"), len(names), f.Width/2)
	case p.choice.Task != "":
		tasks = f.InlineSelector(append(slices.Clip(names), "all"), slices.Index(names, p.choice.Task), f.Width/2)
	case len(names) > 1:
		tasks = views.Text(theme.Accent, "main or failing task")
	}
	return views.Join(views.Spaces(1), f.JoinWithDots(whose, views.StreamLegend(p.choice.Streams), tasks))
}

// countedAs is the noun for the follower's tasks: with one task each, they are allocations.
func (p *logPane) countedAs() string {
	if p.choice.AllTasks {
		return "task"
	}
	return "allocation"
}

func (p *logPane) warnings(m *model) (warnings []string) {
	if _, single := p.choice.SingleAlloc(); single && p.alloc(m) == nil {
		return []string{"Nomad has garbage-collected this allocation, so its logs are gone."}
	}
	if n := p.latest.TasksLeftOut; n > 0 {
		how := "Mark allocations to pick others."
		if len(p.choice.Streams) > 1 {
			how = "Press e to follow twice as many, or mark allocations."
		}
		warnings = append(warnings, fmt.Sprintf("Left out: %d of %d %ss, since drover reads at most %d logs at once. %s",
			n, p.latest.Tasks, p.countedAs(), logs.MaxStreams, how))
	}
	return append(warnings, p.latest.Warnings...)
}

func (p *logPane) whyEmpty(f views.Frame, explained bool) string {
	_, single := p.choice.SingleAlloc()
	switch {
	case explained:
		return ""
	case p.latest.PendingStreams > 0:
		return "Reading the logs" + f.Theme.Ellipsis
	case single && p.latest.Tasks == 0:
		return "Its node has started no task."
	case p.latest.Tasks == 0:
		return "There is no allocation to read logs from. New ones join as they start."
	case p.latest.OpenStreams > 0:
		return "Nothing has been written yet."
	}
	return "Nothing was written."
}
