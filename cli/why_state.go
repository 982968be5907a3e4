package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"drover/cluster"
	"drover/human"
)

// whyCopy is an allocation, and whether it serves.
type whyCopy struct {
	ID      string         `json:"id"`
	Name    string         `json:"name"`
	Node    string         `json:"node"`
	Serving cluster.Answer `json:"serving"`
	Reason  string         `json:"reason"`

	shownName string
}

// describeState fills in the copies, and the few words that follow the subject's name.
func (r *whyReport) describeState() {
	switch r.Subject.Kind {
	case cluster.KindJob:
		key := r.Subject.JobKey()
		r.addCopies(r.snap.JobAllocs(key))
		r.State = r.jobState(r.snap.Job(key))
	case cluster.KindNode:
		r.addCopies(r.snap.NodeAllocs(r.Subject.ID))
		r.State = r.nodeState(r.snap.Node(r.Subject.ID))
		r.describeDrain("")
	default:
		a := r.snap.Alloc(r.Subject.ID)
		r.Copies = []whyCopy{r.copyOf(a)}
		r.State = r.allocState(a)
	}
	r.State = cluster.Clean(r.State)
}

// addCopies takes those that are meant to run and have not ended.
func (r *whyReport) addCopies(allocs []*cluster.Alloc) {
	for _, a := range allocs {
		if !a.IsMeantToStop() && !a.IsTerminal() {
			r.Copies = append(r.Copies, r.copyOf(a))
		}
	}
}

func (r *whyReport) copyOf(a *cluster.Alloc) whyCopy {
	serving := r.snap.Serving(a)
	reason := serving.Reason
	failure, hasFailed := a.LastFailure()
	if a.HasPausedTask() && serving.Answer == cluster.No {
		reason = "paused"
	} else if hasFailed && serving.Answer == cluster.No && (failure.Task.Failed || failure.Task.State == cluster.TaskPending) {
		reason += " after " + failure.Summary()
	}
	return whyCopy{
		ID:      a.ID,
		Name:    cluster.Clean(cluster.Qualify(a.Name, a.Namespace)),
		Node:    cluster.Clean(a.NodeLabel()),
		Serving: serving.Answer,
		Reason:  cluster.Clean(reason),

		shownName: cluster.Clean(a.QualifiedName()),
	}
}

func (r *whyReport) countCopies(answer cluster.Answer) int {
	n := 0
	for _, c := range r.Copies {
		if c.Serving == answer {
			n++
		}
	}
	return n
}

// servingShare writes "2 of 3 serving".
func (r *whyReport) servingShare(wanted int) string {
	total := max(wanted, len(r.Copies))
	serving := r.countCopies(cluster.Yes)
	unknown := r.countCopies(cluster.CannotTell)
	if serving == 0 && unknown > 0 {
		return fmt.Sprintf("cannot tell whether %d of %d serve", unknown, total)
	}
	text := fmt.Sprintf("%d of %d serving", serving, total)
	if unknown > 0 {
		text += fmt.Sprintf(", cannot tell for %d", unknown)
	}
	return text
}

func (r *whyReport) jobState(job *cluster.Job) string {
	switch {
	case job.Stop:
		return "stopped"
	case job.IsParent():
		return r.parentState(job)
	case job.Type.IsBatch():
		return batchState(r.snap.JobAllocs(job.Key()))
	case job.Type != cluster.ServiceJob || job.Spec == nil:
		return r.servingShare(0)
	}
	wanted := 0
	for _, group := range job.Spec.Groups {
		wanted += group.Count
	}
	if wanted == 0 && len(r.Copies) == 0 {
		return "scaled to 0"
	}
	return r.servingShare(wanted)
}

// batchState counts allocations by status, without the tries that were replaced.
func batchState(allocs []*cluster.Alloc) string {
	counts := map[string]int{}
	for _, a := range allocs {
		switch {
		case a.NextID != "":
		case a.IsMeantToStop():
			counts["stopped"]++
		default:
			counts[string(a.ClientStatus)]++
		}
	}
	var parts []string
	for _, status := range []string{"failed", "lost", "unknown", "pending", "running", "complete", "stopped"} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no allocations")
}

func (r *whyReport) parentState(parent *cluster.Job) string {
	var latest *cluster.Job
	runs := 0
	for _, job := range r.snap.Jobs() {
		if job.ParentID != parent.ID || job.Namespace != parent.Namespace {
			continue
		}
		runs++
		if latest == nil || job.CreateIndex > latest.CreateIndex {
			latest = job
		}
	}
	if latest == nil {
		return "Nomad holds no run of it"
	}
	return human.Count(runs, "run") + "; in the latest, " + batchState(r.snap.JobAllocs(latest.Key()))
}

func (r *whyReport) nodeState(node *cluster.Node) string {
	state := string(node.Status)
	if node.Draining {
		state += ", draining"
	} else if !node.Eligible {
		state += ", ineligible"
	}
	if len(r.Copies) == 0 {
		return state + ", nothing is meant to run on it"
	}
	return state + ", " + r.servingShare(0)
}

func (r *whyReport) allocState(a *cluster.Alloc) string {
	own := r.Copies[0]
	var state string
	switch {
	case a.IsTerminal():
		state = string(a.ClientStatus)
		if failure, ok := a.LastFailure(); ok && failure.Task.Failed {
			state += " with " + failure.Summary()
		}
	case own.Serving == cluster.Yes:
		state = "serving"
	case own.Serving == cluster.No:
		state = "not serving: " + own.Reason
	default:
		state = "may be serving: " + own.Reason
	}
	if next := r.snap.Successor(a); next != nil {
		state += "; replaced by " + cluster.ShortID(next.ID)
	}
	return state
}

// copiesInTrouble lists those that do not serve, and then those that may not.
func (r *whyReport) copiesInTrouble() []whyCopy {
	copies := slices.DeleteFunc(slices.Clone(r.Copies), func(c whyCopy) bool { return c.Serving == cluster.Yes })
	slices.SortStableFunc(copies, func(a, b whyCopy) int { return cmp.Compare(a.Serving, b.Serving) })
	return copies
}
