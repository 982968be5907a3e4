package views

import (
	"strconv"

	"drover/cluster"
	"drover/rules"
	"drover/theme"
)

// Counts are the figures beside the names of the views. They leave out what is
// finished or out of scope.
type Counts struct{ Allocs, Nodes, Jobs, BlockedEvals int }

// Count works out the figures.
func Count(snap *cluster.Snapshot) Counts {
	c := Counts{Nodes: len(snap.Nodes())}
	for a := range snap.ScopedAllocs() {
		if !IsFinishedAlloc(a) {
			c.Allocs++
		}
	}
	for _, j := range snap.Jobs() {
		if snap.InScope(j.Namespace) && !IsFinishedChildJob(snap, j) {
			c.Jobs++
		}
	}
	for e := range snap.Evals() {
		if e.Status == cluster.EvalBlocked && snap.InScope(e.Namespace) {
			c.BlockedEvals++
		}
	}
	return c
}

// Tab is one view's entry in the header.
type Tab struct {
	Name   string
	Figure TabFigure // may be nil
}

// A TabFigure draws what stands beside a tab's name, or nothing.
type TabFigure func(Frame, Header) Line

// ProblemsFigure counts the findings, in the colour of the worst. It is never a
// plain zero while something could not be read.
func ProblemsFigure(f Frame, h Header) Line {
	findings := h.Result.Findings
	incomplete := len(h.Result.Incomplete) > 0 || len(f.Snap.Incomplete()) > 0 || f.Snap.HasPendingReads()
	if len(findings) == 0 && incomplete {
		return Text(theme.Warning, "?")
	}
	worst := rules.Info
	for _, finding := range findings {
		worst = max(worst, finding.Severity)
	}
	if worst == rules.Info {
		return dimNumber(len(findings))
	}
	_, style := f.severityGlyphAndTone(worst)
	return Text(style|theme.Bold, strconv.Itoa(len(findings)))
}

// AllocsFigure counts the allocations that have not finished.
func AllocsFigure(_ Frame, h Header) Line { return dimNumber(h.Counts.Allocs) }

// NodesFigure counts the nodes, if the token may see them.
func NodesFigure(f Frame, h Header) Line {
	if !f.Snap.Access.CanReadNodes {
		return Text(theme.Dim, "?")
	}
	return dimNumber(h.Counts.Nodes)
}

// JobsFigure counts the jobs that have not finished.
func JobsFigure(_ Frame, h Header) Line { return dimNumber(h.Counts.Jobs) }

// BlockedEvalsFigure counts the blocked evaluations, if there are any.
func BlockedEvalsFigure(f Frame, h Header) Line {
	if h.Counts.BlockedEvals == 0 {
		return nil
	}
	return Text(theme.Warning, f.Theme.Warning+strconv.Itoa(h.Counts.BlockedEvals))
}

func dimNumber(n int) Line { return Text(theme.Dim, strconv.Itoa(n)) }

// tabBar draws the tabs. On a narrow screen they move closer together, and then
// all but the first lose their figures.
func (f Frame) tabBar(h Header) Line {
	evaluated := f.Snap.Connection.State != cluster.Connecting && !h.Result.At.IsZero()
	names := make([]Line, len(h.Tabs))
	withFigures := make([]Line, len(h.Tabs))
	for i, tab := range h.Tabs {
		names[i] = Text(theme.Dim, strconv.Itoa(i+1)+" ").Add(theme.Plain, tab.Name)
		if i == h.CurrentTab {
			names[i] = Text(theme.Accent|theme.Bold|theme.Match, names[i].String())
		}
		withFigures[i] = names[i]
		if evaluated && tab.Figure != nil {
			withFigures[i] = JoinNonEmpty(Spaces(1), names[i], tab.Figure(f, h))
		}
	}
	for _, gap := range []int{3, 2} {
		line := Join(Spaces(1), JoinNonEmpty(Spaces(gap), withFigures...))
		if line.Width() <= f.Width {
			return line
		}
	}
	names[0] = withFigures[0]
	return Join(Spaces(1), JoinNonEmpty(Spaces(1), names...))
}
