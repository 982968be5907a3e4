package tui

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/rules"
	"drover/views"
)

// The words for the rows that a list leaves out until a is pressed.
const (
	hiddenAsFinished = "finished"
	hiddenAsMuted    = "muted or ignored"
)

// An allocation is in a restart loop if it has restarted this often, and recently.
const (
	restartLoopCount  = 3
	restartLoopWindow = 2 * time.Minute
)

// rowsInNamespace yields the rows in the operator's namespace.
func rowsInNamespace[T any](snap *cluster.Snapshot, rows iter.Seq[T], namespace func(T) string) iter.Seq[T] {
	return func(yield func(T) bool) {
		for row := range rows {
			if snap.InScope(namespace(row)) && !yield(row) {
				return
			}
		}
	}
}

// emptyBecause explains an empty list: by what could not be read, or else as given.
func emptyBecause(reason string) func(*model, views.Frame) []views.Line {
	return func(m *model, f views.Frame) []views.Line {
		if gaps := m.snap.Incomplete(); len(gaps) > 0 {
			return f.EmptyListMessage("Nothing to show, but drover has not seen " + strings.Join(gaps, "; ") + ".")
		}
		if m.snap.Scope != "" {
			return f.EmptyListMessage(reason + " Only namespace " + m.snap.Scope + " is shown: press n to change that.")
		}
		return f.EmptyListMessage(reason)
	}
}

func findingList(name string, findings func(rules.Result) []*rules.Finding) *list[*rules.Finding] {
	return &list[*rules.Finding]{listSpec: listSpec[*rules.Finding]{
		name:          name,
		listing:       views.ProblemListing(),
		detailPercent: 58,
		allRows:       func(in listInput) iter.Seq[*rules.Finding] { return slices.Values(findings(in.result)) },
		inputVersion:  func(m *model) uint64 { return m.diagnosis.reportCount },
	}}
}

func shownAndHidden(result rules.Result) []*rules.Finding {
	return slices.Concat(result.Findings, result.Hidden)
}

func problemList() *list[*rules.Finding] {
	l := findingList(problemsTab, shownAndHidden)
	l.hiddenAs = hiddenAsMuted
	l.whyEmpty = whyNoProblems
	l.linesBelow = func(m *model, f views.Frame) []views.Line {
		var lines []views.Line
		for _, change := range m.diagnosis.recentlyCleared {
			if m.snap.InScope(change.Finding.Subject.Namespace) {
				lines = append(lines, f.ClearedFinding(change))
			}
		}
		return lines
	}
	return l
}

func whyNoProblems(m *model, f views.Frame) []views.Line {
	d := &m.diagnosis
	if gaps := m.snap.Incomplete(); len(gaps) > 0 {
		return f.NoProblemsMessage(d.counts, 0, gaps)
	}
	if f.IsPast && m.snap.HasPendingReads() {
		return f.NoProblemsMessage(d.counts, 0, pendingReads(m.snap))
	}
	// The rows may lag behind the result, and the result behind the snapshot.
	rowsLag := len(d.result.Findings) > 0
	resultLags := d.reportCount == 0 || len(d.result.Incomplete) > 0 || d.namespace != m.snap.Scope
	if rowsLag || resultLags || m.snap.HasPendingReads() || d.hasPendingReads {
		return f.EmptyListMessage("Checking" + f.Theme.Ellipsis)
	}
	return f.NoProblemsMessage(d.counts, len(d.result.Hidden), nil)
}

func pendingReads(snap *cluster.Snapshot) []string {
	var pending []string
	for _, unchecked := range snap.Unchecked {
		if unchecked.IsPending {
			pending = append(pending, unchecked.What+" (still loading)")
		}
	}
	return pending
}

// relatedList lists the findings that are folded under root.
func relatedList(root *rules.Finding) *list[*rules.Finding] {
	l := findingList("Related to "+root.Title()+" "+root.Name(), func(result rules.Result) []*rules.Finding {
		for _, f := range shownAndHidden(result) {
			if f.RowKey() == root.RowKey() {
				return f.Related
			}
		}
		return nil
	})
	l.showHidden = true
	l.whyEmpty = emptyBecause("They have cleared, or have another cause now. Press esc to go back.")
	return l
}

// An allocSelector picks allocations from a snapshot, in the operator's namespace.
type allocSelector func(*cluster.Snapshot) iter.Seq[*cluster.Alloc]

func allAllocs(snap *cluster.Snapshot) iter.Seq[*cluster.Alloc] { return snap.ScopedAllocs() }

func nodeAllocs(nodeID string) allocSelector {
	return func(snap *cluster.Snapshot) iter.Seq[*cluster.Alloc] {
		return allocsInScope(snap, snap.NodeAllocs(nodeID))
	}
}

func allocsInScope(snap *cluster.Snapshot, allocs []*cluster.Alloc) iter.Seq[*cluster.Alloc] {
	return rowsInNamespace(snap, slices.Values(allocs), func(a *cluster.Alloc) string { return a.Namespace })
}

func allocList(name string, allocs allocSelector) *list[*cluster.Alloc] {
	return &list[*cluster.Alloc]{listSpec: listSpec[*cluster.Alloc]{
		name:          name,
		listing:       views.AllocListing(),
		hiddenAs:      hiddenAsFinished,
		detailPercent: 43,
		isMarkable:    true,
		whyEmpty:      emptyBecause("Nomad has no allocation here."),
		allRows:       func(in listInput) iter.Seq[*cluster.Alloc] { return allocs(in.snap) },
		sortsFirst: func(in listInput, a *cluster.Alloc) bool {
			return a.HasStatusMismatch() || inRestartLoop(a, in.now) || views.FailsCheck(in.snap, a)
		},
		warnWhenRowLeaves: true,
		replacementID: func(snap *cluster.Snapshot, a *cluster.Alloc) string {
			if next := snap.Successor(cmp.Or(snap.Alloc(a.ID), a)); next != nil {
				return next.ID
			}
			return ""
		},
	}}
}

// inRestartLoop keeps an allocation that restarts again and again from jumping
// about the list, as its status flips between pending and running.
func inRestartLoop(a *cluster.Alloc, now time.Time) bool {
	since := now.Add(-restartLoopWindow)
	if !a.Modified.After(since) || a.IsTerminal() {
		return false
	}
	return slices.ContainsFunc(a.Tasks, func(t cluster.Task) bool {
		return t.Restarts >= restartLoopCount && t.LastRestart.After(since)
	})
}

func nodeList() *list[*cluster.Node] {
	return &list[*cluster.Node]{listSpec: listSpec[*cluster.Node]{
		name:              nodesTab,
		listing:           views.NodeListing(),
		detailPercent:     45,
		isMarkable:        true,
		warnWhenRowLeaves: true,
		whyEmpty:          emptyBecause("No client has joined this cluster."),
		allRows:           func(in listInput) iter.Seq[*cluster.Node] { return slices.Values(in.snap.Nodes()) },
		sortsFirst:        func(_ listInput, n *cluster.Node) bool { return !n.IsSchedulable() },
	}}
}

func jobList() *list[*cluster.Job] {
	return &list[*cluster.Job]{listSpec: listSpec[*cluster.Job]{
		name:              jobsTab,
		listing:           views.JobListing(),
		hiddenAs:          hiddenAsFinished,
		detailPercent:     40,
		isMarkable:        true,
		warnWhenRowLeaves: true,
		whyEmpty:          emptyBecause("No job is registered."),
		allRows: func(in listInput) iter.Seq[*cluster.Job] {
			return rowsInNamespace(in.snap, slices.Values(in.snap.Jobs()), func(j *cluster.Job) string { return j.Namespace })
		},
		sortsFirst: func(in listInput, j *cluster.Job) bool { return views.IsBelowDesiredServing(in.snap, j) },
	}}
}

func evalList() *list[*cluster.Eval] {
	newestFirst := func(a, b *cluster.Eval) int {
		if a.CreateIndex != b.CreateIndex {
			return cmp.Compare(b.CreateIndex, a.CreateIndex)
		}
		return cmp.Compare(a.ID, b.ID)
	}
	return &list[*cluster.Eval]{listSpec: listSpec[*cluster.Eval]{
		name:          evalsTab,
		listing:       views.EvalListing(),
		detailPercent: 40,
		whyEmpty:      emptyBecause("Nomad has no evaluation on record. It forgets finished ones after a while."),
		allRows: func(in listInput) iter.Seq[*cluster.Eval] {
			rows := rowsInNamespace(in.snap, in.snap.Evals(), func(e *cluster.Eval) string { return e.Namespace })
			return slices.Values(slices.SortedFunc(rows, newestFirst))
		},
		sortsFirst: func(_ listInput, e *cluster.Eval) bool { return e.IsOpen() },
	}}
}

func whyNoEvents(m *model, f views.Frame) []views.Line {
	if f.IsPast {
		return emptyBecause("Nothing had changed since this recording began.")(m, f)
	}
	return emptyBecause("Nothing has changed since drover started.")(m, f)
}

func eventList() *list[*cluster.Event] {
	newestFirst := func(a, b *cluster.Event) int {
		return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.Seq, a.Seq))
	}
	return &list[*cluster.Event]{listSpec: listSpec[*cluster.Event]{
		name:          eventsTab,
		listing:       views.EventListing(),
		detailPercent: 25,
		followsTop:    true,
		hasTimes:      true,
		whyEmpty:      whyNoEvents,
		inputVersion: func(m *model) uint64 {
			if events := m.snap.Events(); len(events) > 0 {
				return m.ownEvents.added + events[len(events)-1].Seq
			}
			return m.ownEvents.added
		},
		allRows: func(in listInput) iter.Seq[*cluster.Event] {
			all := slices.Concat(in.snap.Events(), in.ownEvents)
			rows := rowsInNamespace(in.snap, slices.Values(all), func(e *cluster.Event) string { return e.Subject.Namespace })
			return slices.Values(slices.SortedFunc(rows, newestFirst))
		},
	}}
}
