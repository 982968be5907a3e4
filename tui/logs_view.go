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
	switch _, end := p.shown.bounds(); {
	case p.latest == nil:
		return nil
	case !p.following:
		words := "paused"
		if n := p.latest.Dropped + len(p.latest.Lines) - end; n > 0 {
			words += ", " + human.Count(n, "new line")
		}
		return views.Text(theme.Warning, words).Add(theme.Dim, " (G follows)")
	case p.latest.Open > 0 && p.latest.Open > p.latest.Broken:
		return views.Text(theme.Good, "following")
	case p.latest.Open > 0:
		return views.Text(theme.Warning, "retrying")
	}
	return nil
}

func (p *logPane) view(m *model, f views.Frame) []views.Line {
	head := []views.Line{f.Spread(p.selection(m, f), views.Join(p.state(f), views.Spaces(1)))}
	if a := p.alloc(m); a != nil && (a.Terminal() || m.snap.Successor(a) != nil || m.snap.Predecessor(a) != nil) {
		head = append(head, views.Join(views.Text(theme.Dim, " This one is "+string(a.Client)+".  "), f.Chain(a)))
	}
	if p.latest == nil {
		return p.draw(f, head, "Reading the logs"+f.Theme.Ellipsis)
	}
	const mostRemarks = 3
	remarks := p.remarks(m)
	for _, remark := range remarks[:min(len(remarks), mostRemarks)] {
		lines := f.Notice(theme.Warning, remark)
		head = append(head, lines[:min(len(lines), mostRemarks)]...)
	}
	return p.draw(f, head, p.whyEmpty(f, len(remarks) > 0))
}

// selection says whose logs these are.
func (p *logPane) selection(m *model, f views.Frame) views.Line {
	var whose, tasks views.Line
	if a := p.alloc(m); a != nil {
		whose = views.Plain(cluster.ShortID(a.ID) + " on " + a.NodeName)
	} else if _, alone := p.choice.Alone(); !alone && p.latest != nil {
		whose = views.Plain(human.Count(p.latest.Tasks, p.unit()))
	}
	switch names := p.tasks(m); {
	case len(names) == 1:
		tasks = views.Text(theme.Accent, names[0])
	case p.choice.AllTasks:
		tasks = f.Choices(append(slices.Clip(names), "all"), len(names), f.Width/2)
	case p.choice.Task != "":
		tasks = f.Choices(append(slices.Clip(names), "all"), slices.Index(names, p.choice.Task), f.Width/2)
	case len(names) > 1:
		tasks = views.Text(theme.Accent, "main or failing task")
	}
	return views.Join(views.Spaces(1), f.Dotted(whose, views.Streams(p.choice.Streams), tasks))
}

// unit is what the follower's tasks amount to.
func (p *logPane) unit() string {
	if p.choice.AllTasks {
		return "task"
	}
	return "allocation"
}

func (p *logPane) remarks(m *model) (remarks []string) {
	if _, alone := p.choice.Alone(); alone && p.alloc(m) == nil {
		return []string{"Nomad has garbage-collected this allocation, so its logs are gone."}
	}
	if n := p.latest.LeftOut; n > 0 {
		how := "Mark allocations to pick others."
		if len(p.choice.Streams) > 1 {
			how = "Press e to follow twice as many, or mark allocations."
		}
		remarks = append(remarks, fmt.Sprintf("Left out: %d of %d %ss, since drover reads at most %d logs at once. %s", n, p.latest.Tasks, p.unit(), logs.MaxStreams, how))
	}
	return append(remarks, p.latest.Trouble...)
}

func (p *logPane) whyEmpty(f views.Frame, explained bool) string {
	_, alone := p.choice.Alone()
	switch logs := p.latest; {
	case explained:
		return ""
	case logs.Pending > 0:
		return "Reading the logs" + f.Theme.Ellipsis
	case alone && logs.Tasks == 0:
		return "Its node has started no task."
	case logs.Tasks == 0:
		return "There is no allocation to read logs from. New ones join as they start."
	case logs.Open > 0:
		return "Nothing has been written yet."
	}
	return "Nothing was written."
}
