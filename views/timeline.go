package views

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"drover/actions"
	"drover/cluster"
	"drover/theme"
)

// TimelineSource is what a timeline is made from, besides the snapshot. The timeline is of
// Alloc if that is set, or else of Node, or else of Job.
type TimelineSource struct {
	Alloc *cluster.Alloc
	Node  *cluster.Node // with Alloc, the node that it is on
	Job   cluster.JobKey
	// Versions are those of the job, if they have been read.
	Versions     []cluster.JobVersion
	AuditRecords []actions.AuditRecord
}

// timelineEntry is one sentence of a timeline: who, and then what.
type timelineEntry struct {
	at   time.Time
	who  string
	what Line
}

// timeline collects entries in any order.
type timeline struct {
	frame   Frame
	entries []timelineEntry
	notes   []string // say what the timeline leaves out
}

// How many allocations and evaluations the timeline of a job or a node covers.
const (
	maxTimelineAllocs = 100
	maxTimelineEvals  = 100
)

// Timeline draws what happened to an allocation, a node or a job, oldest first.
func (f Frame) Timeline(source TimelineSource) []PagerLine {
	t := timeline{frame: f}
	// Versions are added first, so that each comes before its evaluation, which has
	// the very same time.
	for _, v := range slices.Backward(source.Versions) {
		if source.Alloc == nil || v.Version == source.Alloc.JobVersion {
			t.add(v.Submitted, "job", f.jobVersionText(v))
		}
	}
	switch {
	case source.Alloc != nil:
		t.collectForAlloc(source.Alloc, source.Node)
	case source.Node != nil:
		t.collectForNode(source.Node)
	default:
		t.collectForJob(source.Job)
	}
	t.addAuditRecords(source)
	if source.Alloc == nil {
		t.addForgotten(source)
	}
	slices.SortStableFunc(t.entries, func(a, b timelineEntry) int { return a.at.Compare(b.at) })
	return t.draw()
}

// add adds an entry, unless its time is unknown.
func (t *timeline) add(at time.Time, who string, what Line) {
	if !at.IsZero() {
		t.entries = append(t.entries, timelineEntry{at: at, who: who, what: what})
	}
}

func (t *timeline) draw() []PagerLine {
	const dayFormat = "Monday 2 January"
	f := t.frame
	var lines []PagerLine
	for _, note := range t.notes {
		lines = append(lines, PagerLine{Body: dimmed(note)})
	}
	whoWidth := 0
	for _, entry := range t.entries {
		whoWidth = max(whoWidth, Width(cluster.Clean(entry.who)))
	}
	whoWidth = min(whoWidth, f.Width*3/10)
	// Entries of today need no heading, unless an earlier day came before them.
	previousDay := f.Now.Format(dayFormat)
	for _, entry := range t.entries {
		if day := f.formatTime(entry.at, dayFormat); day != previousDay {
			lines = append(lines, PagerLine{Body: Text(theme.Bold, day)})
			previousDay = day
		}
		when := dimmed(fmt.Sprintf("%s %5s  ", f.formatTime(entry.at, time.TimeOnly), f.Age(entry.at)))
		who := PadRight(f.TruncateMiddle(Text(theme.Accent, entry.who), whoWidth), whoWidth+columnGap)
		lines = append(lines, PagerLine{Prefix: Join(when, who), Body: entry.what})
	}
	return lines
}

// collectForAlloc collects an allocation's timeline. Its node may be nil.
func (t *timeline) collectForAlloc(a *cluster.Alloc, node *cluster.Node) {
	snap := t.frame.Snap
	for _, e := range snap.JobEvals(a.JobKey()) {
		// Nomad does not record which evaluation stopped an allocation.
		mayHaveStoppedIt := a.IsMeantToStop() && e.CreateIndex <= a.AllocModifyIndex && a.AllocModifyIndex <= e.ModifyIndex
		if e.ID == a.EvalID || e.ID == a.FollowupEvalID || mayHaveStoppedIt {
			t.addEval(e)
		}
	}
	t.addAlloc(a, "alloc", snap.Successor(a))
	t.addAllTaskEvents(a)
	for _, d := range snap.JobDeployments(a.JobKey()) {
		if d.JobVersion == a.JobVersion {
			t.addDeployment(d)
		}
	}
	if node == nil {
		return
	}
	for _, event := range snap.AllNodeEvents(node) {
		isAfterEnd := a.IsTerminal() && event.Time.After(a.Modified)
		if !event.Time.Before(a.Created) && !isAfterEnd {
			t.add(event.Time, node.Name, nodeEventText(event))
		}
	}
}

func (t *timeline) collectForJob(job cluster.JobKey) {
	snap := t.frame.Snap
	evals := snap.JobEvals(job)
	if len(evals) > maxTimelineEvals {
		t.notes = append(t.notes, fmt.Sprintf("This covers the newest %d of %d evaluations.", maxTimelineEvals, len(evals)))
	}
	for _, e := range slices.Backward(firstN(evals, maxTimelineEvals)) {
		// The deployment watcher makes one for every allocation that turns healthy.
		if e.TriggeredBy != triggerDeploymentWatcher || len(e.Failures) > 0 {
			t.addEval(e)
		}
	}
	for _, d := range snap.JobDeployments(job) {
		t.addDeployment(d)
	}
	for _, a := range t.limitAllocs(snap.JobAllocs(job)) {
		who := strings.TrimPrefix(a.Name, job.ID+".") + " " + cluster.ShortID(a.ID)
		// Its replacement has entries of its own here.
		t.addAlloc(a, who, nil)
		t.addNotableTaskEvents(a, who)
	}
}

func (t *timeline) collectForNode(node *cluster.Node) {
	snap := t.frame.Snap
	for _, event := range snap.AllNodeEvents(node) {
		t.add(event.Time, "node", nodeEventText(event))
	}
	for _, a := range t.limitAllocs(snap.NodeAllocs(node.ID)) {
		who := a.ShownName() + " " + cluster.ShortID(a.ID)
		replacement := snap.Successor(a)
		if replacement != nil && replacement.NodeID == node.ID {
			replacement = nil // it has entries of its own here
		}
		t.addAlloc(a, who, replacement)
		t.addNotableTaskEvents(a, who)
	}
	if !node.HasDetails {
		t.notes = append(t.notes, "The node's own events have not been read.")
	}
}

// limitAllocs keeps the allocations that changed last, and adds a note if it
// leaves any out.
func (t *timeline) limitAllocs(allocs []*cluster.Alloc) []*cluster.Alloc {
	if len(allocs) <= maxTimelineAllocs {
		return allocs
	}
	note := fmt.Sprintf("This covers the %d of %d allocations that changed last.", maxTimelineAllocs, len(allocs))
	t.notes = append(t.notes, note)
	allocs = slices.Clone(allocs)
	slices.SortStableFunc(allocs, func(a, b *cluster.Alloc) int { return cmp.Compare(b.ModifyIndex, a.ModifyIndex) })
	return allocs[:maxTimelineAllocs]
}
