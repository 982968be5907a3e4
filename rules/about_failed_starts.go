package rules

import (
	"slices"
	"strings"
	"time"

	"drover/cluster"
)

// failedStart is an allocation that something keeps from running, other than its own process.
type failedStart struct {
	alloc *cluster.Alloc
	task  string
	event cluster.TaskEvent // says what failed, or what the task waits for
}

// troubledAllocs yields a group's allocations that have failed or have a task that waits
// to start. It costs a healthy group one test.
func (g *groupState) troubledAllocs(yield func(*cluster.Alloc) bool) {
	if g.runningCount == len(g.allocs) && len(g.restarted) == 0 {
		return
	}
	for _, a := range g.allocs {
		isTroubled := a.ClientStatus == cluster.ClientFailed ||
			isActive(a) && !a.IsMeantToStop() && slices.ContainsFunc(a.Tasks, isPendingTask)
		if isTroubled && !yield(a) {
			return
		}
	}
}

func isPendingTask(t cluster.Task) bool { return t.State == cluster.TaskPending }

// currentFailure is an allocation's last failure, unless its task has started since.
func currentFailure(a *cluster.Alloc) (cluster.Failure, bool) {
	failure, ok := a.LastFailure()
	return failure, ok && !failure.Task.StartedAt.After(failure.Event.Time)
}

// isStillTried reports whether Nomad is retrying an allocation, or is about to replace it.
func isStillTried(a *cluster.Alloc) bool {
	return !a.IsMeantToStop() && (isActive(a) || a.NextID == "" && a.FollowupEvalID != "")
}

// provenStart is the latest moment at which an allocation is known to have come through
// every step of a start. It is zero if it never has.
func provenStart(a *cluster.Alloc) time.Time {
	var at time.Time
	for i := range a.Tasks {
		t := &a.Tasks[i]
		failure, hasFailed := t.LastFailure()
		switch {
		case hasFailed && !failure.ProcessRan() && !t.StartedAt.After(failure.Event.Time):
			return time.Time{}
		case hasFailed && !failure.ProcessRan():
			at = later(at, t.StartedAt)
		case t.HasStarted():
			// A later restart skips most of the steps, so it proves little.
			at = later(at, a.Created)
		}
	}
	return at
}

// sameVersionAllocs lists the other allocations of a's group and job version.
func (d *diagnosis) sameVersionAllocs(a *cluster.Alloc) []*cluster.Alloc {
	var same []*cluster.Alloc
	for _, other := range d.snap.JobAllocs(a.JobKey()) {
		if other != a && other.Group == a.Group && other.JobVersion == a.JobVersion {
			same = append(same, other)
		}
	}
	return same
}

// jobNameOf counts the children of a periodic or parameterized job as their parent.
func (d *diagnosis) jobNameOf(a *cluster.Alloc) string {
	if job := d.snap.Job(a.JobKey()); job != nil && job.ParentID != "" {
		return cluster.Qualify(job.ParentID, a.Namespace)
	}
	return a.JobKey().String()
}

func (d *diagnosis) jobNamesOf(starts []failedStart) []string {
	return distinctOf(starts, func(s failedStart) string { return d.jobNameOf(s.alloc) })
}

func (d *diagnosis) jobNamesOfAllocs(allocs []*cluster.Alloc) []string {
	return distinctOf(allocs, d.jobNameOf)
}

// distinctOf lists, sorted and once each, what a function gives for the items.
func distinctOf[T any](items []T, value func(T) string) []string {
	values := make([]string, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func compareStartTimes(a, b failedStart) int { return a.event.Time.Compare(b.event.Time) }

// firstFailureTime is when the first of the starts failed. A task that is retried has
// older failures than the one that stands for it.
func firstFailureTime(starts []failedStart) time.Time {
	var first time.Time
	for _, s := range starts {
		task, _ := s.alloc.Task(s.task)
		for _, e := range task.Events {
			if e.Type == s.event.Type && e.Time.After(task.StartedAt) {
				first = earlier(first, e.Time)
			}
		}
	}
	return first
}

// foldSymptomsOf folds under a cause the findings about some allocations, and about the
// deployments and launches that they fail. Call it in the link stage.
func (d *diagnosis) foldSymptomsOf(cause *Finding, allocs []*cluster.Alloc) {
	allocIDs := map[string]bool{}
	nextIDs := map[string]bool{}
	currentJobs := map[cluster.JobKey]bool{}
	for _, a := range allocs {
		cause.addAlloc(a)
		allocIDs[a.ID] = true
		nextIDs[a.NextID] = true
		if _, isCurrent := d.snap.SpecOf(a); isCurrent && a.NextID == "" {
			currentJobs[a.JobKey()] = true
		}
	}
	for _, f := range d.findings {
		namesAny := func(ids map[string]bool) bool {
			return slices.ContainsFunc(f.AllocIDs, func(id string) bool { return ids[id] })
		}
		switch f.Rule {
		case BelowCount, StuckPending, SystemJobMissing, BatchFailed, PeriodicFailing, CheckFailing:
			if namesAny(allocIDs) {
				f.becomeSymptomOf(cause)
			}
		case RestartLoop: // it names the newest of a chain of replacements
			if namesAny(allocIDs) || namesAny(nextIDs) {
				f.becomeSymptomOf(cause)
			}
		case DeploymentStuck:
			if namesAny(allocIDs) || currentJobs[f.Job] {
				f.becomeSymptomOf(cause)
			}
		default:
		}
	}
}

// becomeSymptomOf folds a finding under a cause outside its job, whatever else would
// explain it, and replaces advice about the job. Work that Nomad has given up on still
// needs its own fix afterwards.
func (f *Finding) becomeSymptomOf(cause *Finding) {
	f.causeIDs = slices.Insert(f.causeIDs, 0, cause.ID)
	if f.Fix.Remedy.Kind == ForceReschedule {
		f.Fix.Summary = "once " + cause.Subject.ShownName() + " is seen to, force a reschedule"
		return
	}
	f.Fix = cause.Fix
}

func containsAnyOf(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// closeNodeFix keeps new work off a node. What runs there stays.
func closeNodeFix(node *cluster.Node, then string) Fix {
	return Fix{
		Summary: "make " + node.Name + " ineligible, then " + then,
		Command: NomadCommand("node eligibility -disable", "", node.ID),
		Remedy:  Remedy{Kind: MakeIneligible, NodeID: node.ID},
	}
}

// canCloseNode reports whether a node is open, and another is left to take its work.
func (d *diagnosis) canCloseNode(node *cluster.Node) bool {
	return node.IsSchedulable() && slices.ContainsFunc(d.snap.Nodes(), func(other *cluster.Node) bool {
		return other != node && other.IsSchedulable() && other.Pool == node.Pool
	})
}

// foldIneligibleUnder keeps node-ineligible from advising to open a node that is still faulty.
func (d *diagnosis) foldIneligibleUnder(cause *Finding) {
	if f := d.find(NodeIneligible, cause.NodeID); f != nil {
		f.foldUnder(cause.ID)
	}
}
