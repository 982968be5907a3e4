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

// Story is what a timeline is told from. It is about the first that is set of
// Alloc, Node and Job. With an allocation, Node is the one it is on.
type Story struct {
	Alloc *cluster.Alloc
	Node  *cluster.Node
	Job   cluster.JobKey
	// Versions are those of the job, if they have been read.
	Versions []cluster.JobVersion
	Deeds    []actions.Deed
}

// A happening is one sentence of a timeline.
type happening struct {
	at   time.Time
	who  string
	what Line
}

// How many of a job's or a node's allocations and evaluations a timeline tells of.
const (
	timelineAllocs = 100
	timelineEvals  = 100
)

// Timeline tells a story in sentences, oldest first.
func (f Frame) Timeline(s Story) []Passage {
	var all []happening
	var remarks []string
	switch {
	case s.Alloc != nil:
		all, remarks = f.allocStory(s.Alloc, s.Node)
	case s.Node != nil:
		all, remarks = f.nodeStory(s.Node)
	default:
		all, remarks = f.jobStory(s.Job)
	}
	for _, v := range s.Versions {
		if s.Alloc == nil || v.Version == s.Alloc.JobVersion {
			// First, since its evaluation has the very same time.
			all = slices.Insert(all, 0, happening{v.Submitted, "job", f.versionWords(v)})
		}
	}
	all = append(all, f.deeds(s)...)
	all = slices.DeleteFunc(all, func(h happening) bool { return h.at.IsZero() })
	slices.SortStableFunc(all, func(a, b happening) int { return a.at.Compare(b.at) })

	var passages []Passage
	for _, remark := range remarks {
		passages = append(passages, Passage{Body: Text(theme.Dim, remark)})
	}
	whoWidth := 0
	for _, h := range all {
		whoWidth = min(max(whoWidth, Width(cluster.Clean(h.who))), f.Width*3/10)
	}
	const dayFormat = "Monday 2 January"
	day := f.Now.Format(dayFormat)
	for _, h := range all {
		at := h.at.In(f.Now.Location())
		if at.Format(dayFormat) != day {
			day = at.Format(dayFormat)
			passages = append(passages, Passage{Body: Text(theme.Bold, day)})
		}
		lead := Text(theme.Dim, fmt.Sprintf("%s %5s  ", at.Format(time.TimeOnly), f.Age(at)))
		passages = append(passages, Passage{Join(lead, Pad(f.CutMiddle(Text(theme.Accent, h.who), whoWidth), whoWidth+2)), h.what})
	}
	return passages
}

func (f Frame) allocStory(a *cluster.Alloc, node *cluster.Node) (all []happening, remarks []string) {
	for _, e := range f.Snap.JobEvals(a.Job()) {
		stopped := a.MeantToStop() && e.CreateIndex <= a.AllocModifyIndex && a.AllocModifyIndex <= e.ModifyIndex
		if e.ID == a.EvalID || e.ID == a.FollowupEval || stopped {
			all = append(all, f.evalHappenings(e)...)
		}
	}
	all = append(all, f.allocHappenings(a, "alloc")...)
	for _, name := range f.Snap.TaskNames(a) {
		t, _ := a.Task(name)
		for i, e := range t.Events {
			all = append(all, happening{e.Time, name, taskWords(t, i)})
		}
		if len(t.Events) > 0 && t.Events[0].Type != cluster.TaskReceived {
			remarks = []string{"Nomad keeps only the last 10 events of a task, so earlier ones are missing."}
		}
	}
	for _, d := range f.Snap.JobDeployments(a.Job()) {
		if d.JobVersion == a.JobVersion {
			all = append(all, f.deploymentHappenings(d)...)
		}
	}
	if node != nil {
		all = append(all, slices.DeleteFunc(nodeHappenings(node, node.Name), func(h happening) bool {
			return h.at.Before(a.Created) || a.Terminal() && h.at.After(a.Modified)
		})...)
	}
	return all, remarks
}

func (f Frame) jobStory(key cluster.JobKey) (all []happening, remarks []string) {
	evals := f.Snap.JobEvals(key)
	if len(evals) > timelineEvals {
		remarks = append(remarks, fmt.Sprintf("This covers the newest %d of %d evaluations.", timelineEvals, len(evals)))
	}
	for _, e := range slices.Backward(evals[:min(len(evals), timelineEvals)]) {
		// The deployment watcher makes one for every allocation that turns healthy.
		if e.TriggeredBy != "deployment-watcher" || len(e.Failures) > 0 {
			all = append(all, f.evalHappenings(e)...)
		}
	}
	for _, d := range f.Snap.JobDeployments(key) {
		all = append(all, f.deploymentHappenings(d)...)
	}
	more, remark := f.allocsInBrief(f.Snap.JobAllocs(key), key.ID+".")
	return append(all, more...), append(remarks, remark...)
}

func (f Frame) nodeStory(node *cluster.Node) (all []happening, remarks []string) {
	all, remarks = f.allocsInBrief(f.Snap.NodeAllocs(node.ID), "")
	if !node.Detailed {
		remarks = append(remarks, "The node's own events have not been read.")
	}
	return append(nodeHappenings(node, "node"), all...), remarks
}

// allocsInBrief tells of several allocations, and of their tasks only what went wrong.
func (f Frame) allocsInBrief(allocs []*cluster.Alloc, commonPrefix string) (all []happening, remarks []string) {
	if len(allocs) > timelineAllocs {
		remarks = []string{fmt.Sprintf("This covers the %d of %d allocations that changed last.", timelineAllocs, len(allocs))}
		allocs = slices.SortedStableFunc(slices.Values(allocs), func(a, b *cluster.Alloc) int { return cmp.Compare(b.ModifyIndex, a.ModifyIndex) })
		allocs = allocs[:timelineAllocs]
	}
	for _, a := range allocs {
		who := strings.TrimPrefix(a.Name, commonPrefix) + " " + cluster.ShortID(a.ID)
		all = append(all, f.allocHappenings(a, who)...)
		for _, t := range a.Tasks {
			for i, e := range t.Events {
				_, failed := t.FailureAt(i)
				if failed || e.Type == cluster.TaskNotRestarting || e.Type == cluster.TaskRestartSignaled || e.Type == cluster.TaskTemplate {
					all = append(all, happening{e.Time, who, Join(Plain("task "+t.Name+" "), taskWords(t, i))})
				}
			}
		}
	}
	return all, remarks
}

// deeds tells what drover itself did to the subject of a story.
func (f Frame) deeds(s Story) (all []happening) {
	for _, d := range s.Deeds {
		if !slices.ContainsFunc(d.Subjects, func(target cluster.Subject) bool { return f.concerns(s, d, target) }) {
			continue
		}
		asked := Plain(d.User+": ").Add(theme.Bold, d.Title)
		if d.Message != "" {
			asked = asked.Add(theme.Plain, ` ("`+d.Message+`")`)
		}
		all = append(all, happening{f.Snap.Now(d.Started), "drover", asked})
		if !d.Ended.IsZero() {
			tone := theme.Warning
			if d.Outcome == actions.Verified {
				tone = theme.Good
			}
			result := Text(tone, d.Summary)
			for _, v := range d.Verdicts {
				if f.concerns(s, d, cluster.Subject(v.Target)) {
					result = result.Add(theme.Plain, " "+v.String()+".")
				}
			}
			all = append(all, happening{f.Snap.Now(d.Ended), "drover", result})
		}
	}
	return all
}

func (f Frame) concerns(s Story, d actions.Deed, target cluster.Subject) bool {
	a := f.Snap.Alloc(target.ID)
	switch {
	case s.Alloc != nil:
		during := d.Started.After(s.Alloc.Created) && (!s.Alloc.Terminal() || d.Started.Before(s.Alloc.Modified))
		return target.ID == s.Alloc.ID || target.ID == s.Alloc.NodeID && during
	case s.Node != nil:
		return target.ID == s.Node.ID || a != nil && a.NodeID == s.Node.ID
	}
	// Unlike an ID, a job's name may also exist in another cluster.
	return target == s.Job.Subject() && d.Cluster == f.Snap.Link.Address || a != nil && a.Job() == s.Job ||
		slices.ContainsFunc(f.Snap.JobDeployments(s.Job), func(own *cluster.Deployment) bool { return own.ID == target.ID })
}
