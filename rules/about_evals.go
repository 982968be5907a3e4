package rules

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
)

// failedFollowUpDelay is the longest that Nomad holds back the retry of an
// evaluation that failed.
const failedFollowUpDelay = 6 * time.Minute

// evalDueAt is when an evaluation could first have run. A delayed reschedule is
// pending by design, and so is the retry of an evaluation that failed.
func evalDueAt(e *cluster.Eval) time.Time {
	if e.TriggeredBy == "failed-follow-up" {
		return e.Created.Add(failedFollowUpDelay)
	}
	return later(e.Created, e.WaitUntil)
}

// isQueued reports whether an evaluation is pending though a scheduler should
// have taken it.
func (d *diagnosis) isQueued(e *cluster.Eval) bool {
	if e.Status != cluster.EvalPending {
		return false
	}
	due := evalDueAt(e)
	if d.snap.Settings.BrokerPaused && !due.After(d.now) {
		return true
	}
	return d.age(due) >= time.Second && !d.isTooRecent(SchedulerBacklog, due)
}

// foldUnderSchedulerBacklog is for a finding that waits for a scheduler.
func (f *Finding) foldUnderSchedulerBacklog() { f.foldUnder(findingID(SchedulerBacklog, clusterKey)) }

// lastFailedPlacement finds the evaluation in which the scheduler last said what
// it could not place, or else returns blockedEval, which must not be nil.
func (j *jobState) lastFailedPlacement() *cluster.Eval {
	last := j.blockedEval
	for _, e := range j.evals {
		if len(e.Failures) == 0 || e.Status == cluster.EvalCanceled {
			continue
		}
		if len(last.Failures) == 0 || e.ModifyIndex > last.ModifyIndex {
			last = e
		}
	}
	return last
}

// placementFailureText puts Nomad's own reason for not placing a group into words.
func placementFailureText(eval *cluster.Eval, failure cluster.PlacementFailure) string {
	var reasons []string
	for _, quota := range failure.Quotas {
		reasons = append(reasons, "quota exhausted: "+quota)
	}
	for _, exhausted := range failure.Exhausted {
		reasons = append(reasons, exhausted.Name+" exhausted on "+human.Count(exhausted.Nodes, "node"))
	}
	for _, filtered := range failure.Filtered {
		reason := human.Truncate(filtered.Name, 200)
		nodes := human.Count(filtered.Nodes, "node")
		if strings.HasPrefix(reason, "${") {
			reasons = append(reasons, fmt.Sprintf("the constraint %s excludes %s", reason, nodes))
		} else {
			reasons = append(reasons, fmt.Sprintf("%s (%s)", reason, nodes))
		}
	}
	switch {
	case len(reasons) > 0:
		const maxReasons = 6
		return human.List(reasons[:min(len(reasons), maxReasons)], len(reasons))
	case failure.Group != "":
		return "no eligible node in its datacenters and node pool"
	}
	return cmp.Or(eval.StatusDescription, "none recorded")
}

// describeRecordedFailure is placementFailureText with its age, since it may be out of date.
func (d *diagnosis) describeRecordedFailure(eval *cluster.Eval, failure cluster.PlacementFailure) string {
	return "Nomad's last word, " + d.agoText(eval.Modified) + ": " + placementFailureText(eval, failure)
}
