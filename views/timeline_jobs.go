package views

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"drover/cluster"
	"drover/theme"
)

func (f Frame) jobVersionText(v cluster.JobVersion) Line {
	const maxChanges = 6
	if v.Stop {
		return Text(theme.Bold, "was stopped")
	}
	var changes []string
	for _, c := range firstN(v.Changes, maxChanges) {
		if c.Old != "" && c.New != "" {
			changes = append(changes, c.Field+" "+c.Old+" "+f.Theme.Arrow+" "+c.New)
		} else {
			changes = append(changes, c.Field+" "+c.Type)
		}
	}
	if rest := len(v.Changes) - maxChanges; rest > 0 {
		changes = append(changes, fmt.Sprintf("and %d more", rest))
	}
	submitted := Text(theme.Bold, fmt.Sprintf("version %d was submitted", v.Version))
	return withReason(submitted, strings.Join(changes, ", "))
}

// Values of an evaluation's TriggeredBy.
const (
	triggerQueuedAllocs      = "queued-allocs"
	triggerDeploymentWatcher = "deployment-watcher"
)

// evalTriggerTexts complete "ran because".
var evalTriggerTexts = map[string]string{
	"job-register":           "the job was submitted",
	"job-deregister":         "the job was stopped",
	"job-scaling":            "the job was scaled",
	"periodic-job":           "the job was due",
	"node-drain":             "a node was draining",
	"node-update":            "a node changed",
	"alloc-stop":             "an allocation was stopped",
	"alloc-failure":          "an allocation failed",
	"alloc-reschedule":       "an allocation was due to be replaced",
	"preemption":             "an allocation was preempted",
	triggerQueuedAllocs:      "work was waiting for room",
	triggerDeploymentWatcher: "the deployment moved on",
}

func (t *timeline) addEval(e *cluster.Eval) {
	if e.Status == cluster.EvalCanceled {
		return
	}
	text := t.frame.evalText(e)
	for _, failure := range e.Failures {
		text = text.Add(theme.Warning, "; could not place "+failure.Group)
		text = withReason(text, placementReasons(failure))
	}
	t.add(evalTime(e), "eval "+cluster.ShortID(e.ID), text)
}

func (f Frame) evalText(e *cluster.Eval) Line {
	trigger := cmp.Or(evalTriggerTexts[e.TriggeredBy], "of "+e.TriggeredBy)
	switch {
	case e.Status == cluster.EvalBlocked:
		return Text(theme.Warning, "is blocked until there is room")
	case e.Status == cluster.EvalPending && e.WaitUntil.After(f.Now):
		return Plain("will run in " + f.timeUntil(e.WaitUntil) + " because " + trigger)
	case e.Status == cluster.EvalPending:
		return Plain("waits to run because " + trigger)
	case e.Status == cluster.EvalFailed:
		return withReason(Text(theme.Critical, "failed"), e.StatusDescription)
	}
	return Plain("ran because " + trigger)
}

// evalTime returns when a complete evaluation ran, and when any other was created.
func evalTime(e *cluster.Eval) time.Time {
	switch {
	case e.Status != cluster.EvalComplete:
		return e.Created
	case e.TriggeredBy == triggerQueuedAllocs:
		return e.Modified // it was blocked until then
	case e.WaitUntil.After(e.Created):
		return e.WaitUntil
	}
	return e.Created
}

func (t *timeline) addDeployment(d *cluster.Deployment) {
	const who = "deployment"
	began, changed := deploymentTimes(t.frame.Snap, d)
	ofVersion := fmt.Sprintf("of version %d ", d.JobVersion)
	t.add(began, who, Plain(ofVersion+"began"))
	switch d.Status {
	case cluster.DeploymentRunning:
		// Nothing has happened to it since.
	case cluster.DeploymentSuccessful:
		t.add(changed, who, Text(theme.Good, ofVersion+"succeeded"))
	case cluster.DeploymentFailed:
		t.add(changed, who, withReason(Text(theme.Critical, ofVersion+"failed"), d.StatusDescription))
	default:
		t.add(changed, who, withReason(Plain(ofVersion+"was "+string(d.Status)), d.StatusDescription))
	}
}

// deploymentTimes returns when a deployment began and last changed. Where Nomad has
// no time, it estimates one from the deployment's allocations and evaluations:
// 1.6 keeps neither, and 1.11 none for the end.
func deploymentTimes(snap *cluster.Snapshot, d *cluster.Deployment) (began, changed time.Time) {
	began = d.Created
	activity := []time.Time{began}
	for _, a := range snap.JobAllocs(d.JobKey()) {
		if began.IsZero() && a.CreateIndex == d.CreateIndex {
			began = a.Created.Add(-time.Nanosecond)
		}
		if a.JobVersion == d.JobVersion && a.CreateIndex <= d.ModifyIndex {
			activity = append(activity, a.Created, a.HealthAt)
		}
	}
	for _, e := range snap.JobEvals(d.JobKey()) {
		if e.DeploymentID == d.ID && e.CreateIndex <= d.ModifyIndex {
			activity = append(activity, e.Created)
		}
	}
	if d.Modified.IsZero() && !began.IsZero() {
		return began, justAfterLatest(activity)
	}
	return began, d.Modified
}
