package views

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/theme"
)

// plainTaskWords are the task events that say the same every time.
var plainTaskWords = map[cluster.TaskEventType]Line{
	cluster.TaskReceived:      Text(theme.Dim, "reached the node"),
	cluster.TaskDownloading:   Plain("began to download its artifacts"),
	cluster.TaskStarted:       Plain("started"),
	cluster.TaskShutdownDelay: Plain("began to wait out its shutdown_delay"),
	"Leader Task Dead":        Plain("must stop, since the leader has ended"),
	"Main Tasks Dead":         Plain("must stop, since the main tasks have ended"),
}

// taskWords completes a sentence that starts with a task's name.
func taskWords(t cluster.Task, i int) Line {
	e := t.Events[i]
	if words, ok := plainTaskWords[e.Type]; ok {
		return words
	}
	if failure, ok := t.FailureAt(i); ok {
		return failureWords(failure)
	}
	switch {
	case e.Type == cluster.TaskSetup && e.Message == "Building Task Directory":
		return Text(theme.Dim, "had its folder built")
	case e.Type == cluster.TaskTerminated:
		return Plain(exitWords(e))
	case e.Type == cluster.TaskRestarting:
		return Plain("was to restart in " + human.Duration(e.Delay.Round(time.Second)))
	case e.Type == cluster.TaskKilling && e.Delay > 0:
		return Plain("was told to stop, with " + human.Duration(e.Delay) + " to exit")
	case e.Type == cluster.TaskKilled && strings.Contains(e.Message, "successfully"):
		return Text(theme.Dim, "has stopped")
	}
	words, tone := string(e.Type), theme.Plain
	switch e.Type {
	case cluster.TaskNotRestarting:
		words, tone = "will not be restarted", theme.Critical
	case cluster.TaskUnhealthy:
		words, tone = "made the allocation unhealthy", theme.Warning
	case cluster.TaskSiblingFailed:
		words, tone = "must stop", theme.Warning
	case cluster.TaskTemplate:
		words, tone = "waited for a template", theme.Warning
	case cluster.TaskRestartSignaled:
		words = "was told to restart"
	case cluster.TaskKilling:
		words = "was told to stop"
	case cluster.TaskSignaling:
		words = "was sent a signal"
	default:
	}
	return because(Text(tone, words), e.Message)
}

func because(what Line, reason string) Line {
	if reason == "" {
		return what
	}
	return what.Add(theme.Plain, ": "+reason)
}

// stopWords reword Nomad's reasons. It blames a job update for a plain stop and
// for scaling down too.
var stopWords = map[string]string{
	"alloc not needed due to job update":       "its job no longer needed it",
	"alloc is being updated due to job update": "its job was updated",
	"alloc is being migrated":                  "a drain or an operator moved it",
}

func (f Frame) allocHappenings(a *cluster.Alloc, who string) []happening {
	placed := Plain("was placed on " + a.NodeName)
	if a.Canary {
		placed = placed.Add(theme.Plain, " as a canary")
	}
	if before := f.Snap.Predecessor(a); before != nil {
		placed = placed.Add(theme.Plain, " to replace "+cluster.ShortID(before.ID))
	}
	all := []happening{{a.Created, who, placed}}
	switch a.Health {
	case cluster.Healthy:
		all = append(all, happening{a.HealthAt, who, Text(theme.Good, "became healthy")})
	case cluster.Unhealthy:
		all = append(all, happening{a.HealthAt, who, Text(theme.Warning, "was marked unhealthy")})
	case cluster.HealthUnset:
	}
	// Nomad also tells one to stop that has failed already.
	if a.MeantToStop() && (a.Client != cluster.ClientFailed || a.StoppedAt.Before(endOf(a))) {
		told := Plain("was told to stop")
		if !a.StopExact {
			told = Plain("had been told to stop by now")
		}
		all = append(all, happening{a.StoppedAt, who, because(told, cmp.Or(stopWords[a.DesiredDescription], a.DesiredDescription))})
	}
	if next := f.Snap.Successor(a); next != nil && (who == "alloc" || next.NodeID != a.NodeID && strings.HasPrefix(who, a.Name)) {
		all = append(all, happening{next.Created, who, Plain("got a replacement, " + cluster.ShortID(next.ID) + " on " + next.NodeName)})
	}
	switch a.Client {
	case cluster.ClientComplete:
		all = append(all, happening{endOf(a), who, Plain("ended")})
	case cluster.ClientFailed:
		all = append(all, happening{endOf(a), who, Text(theme.Critical, "failed")})
	case cluster.ClientLost, cluster.ClientUnknown:
		all = append(all, happening{a.Modified, who, Text(theme.Critical, "was marked "+string(a.Client)+", as its node fell silent")})
	default:
	}
	return all
}

// endOf is when an allocation's last task ended, and just after its exit.
func endOf(a *cluster.Alloc) time.Time {
	var ends []time.Time
	for _, t := range a.Tasks {
		if exit, ok := t.Last(cluster.TaskTerminated); ok {
			ends = append(ends, exit.Time)
		}
		if !t.FinishedAt.IsZero() {
			ends = append(ends, t.FinishedAt)
		}
	}
	if len(ends) == 0 {
		return a.Modified
	}
	return slices.MaxFunc(ends, time.Time.Compare).Add(1)
}

func (f Frame) versionWords(v cluster.JobVersion) Line {
	const most = 6
	if v.Stop {
		return Text(theme.Bold, "was stopped")
	}
	var changes []string
	for _, c := range v.Changes[:min(len(v.Changes), most)] {
		if c.Old != "" && c.New != "" {
			changes = append(changes, c.Field+" "+c.Old+" "+f.Theme.Arrow+" "+c.New)
		} else {
			changes = append(changes, c.Field+" "+c.How)
		}
	}
	if more := len(v.Changes) - most; more > 0 {
		changes = append(changes, fmt.Sprintf("and %d more", more))
	}
	return because(Text(theme.Bold, fmt.Sprintf("version %d was submitted", v.Version)), strings.Join(changes, ", "))
}

var triggerWords = map[string]string{
	"job-register":       "the job was submitted",
	"job-deregister":     "the job was stopped",
	"job-scaling":        "the job was scaled",
	"periodic-job":       "the job was due",
	"node-drain":         "a node was draining",
	"node-update":        "a node changed",
	"alloc-stop":         "an allocation was stopped",
	"alloc-failure":      "an allocation failed",
	"alloc-reschedule":   "an allocation was due to be replaced",
	"queued-allocs":      "work was waiting for room",
	"deployment-watcher": "the deployment moved on",
	"preemption":         "an allocation was preempted",
}

func (f Frame) evalHappenings(e *cluster.Eval) []happening {
	who, why := "eval "+cluster.ShortID(e.ID), cmp.Or(triggerWords[e.TriggeredBy], "of "+e.TriggeredBy)
	var what Line
	switch {
	case e.Status == cluster.EvalBlocked:
		what = Text(theme.Warning, "is blocked until there is room")
	case e.Status == cluster.EvalPending && e.WaitUntil.After(f.Now):
		what = Plain("will run in " + human.Duration(e.WaitUntil.Sub(f.Now)) + " because " + why)
	case e.Status == cluster.EvalPending:
		what = Plain("waits to run because " + why)
	case e.Status == cluster.EvalFailed:
		what = because(Text(theme.Critical, "failed"), e.StatusDescription)
	case e.Status == cluster.EvalCanceled:
		return nil
	default:
		what = Plain("ran because " + why)
	}
	for _, failure := range e.Failures {
		what = because(what.Add(theme.Warning, "; could not place "+failure.Group), obstacles(failure))
	}
	at := e.Created
	if e.Status == cluster.EvalComplete && e.TriggeredBy == "queued-allocs" {
		at = e.Modified
	} else if e.Status == cluster.EvalComplete && e.WaitUntil.After(at) {
		at = e.WaitUntil
	}
	return []happening{{at, who, what}}
}

func obstacles(failure cluster.PlacementFailure) string {
	var parts []string
	for _, t := range failure.Exhausted {
		parts = append(parts, t.Name+" ran out on "+human.Count(t.Nodes, "node"))
	}
	for _, t := range failure.Filtered {
		parts = append(parts, t.Name+" ruled out "+human.Count(t.Nodes, "node"))
	}
	return cmp.Or(strings.Join(append(parts, failure.Quotas...), ", "), "no node was available")
}

func (f Frame) deploymentHappenings(d *cluster.Deployment) []happening {
	const who = "deployment"
	began, changed := f.deploymentTimes(d)
	version := fmt.Sprintf("of version %d ", d.JobVersion)
	all := []happening{{began, who, Plain(version + "began")}}
	switch d.Status {
	case cluster.DeploymentRunning:
		return all
	case cluster.DeploymentSuccessful:
		return append(all, happening{changed, who, Text(theme.Good, version+"succeeded")})
	case cluster.DeploymentFailed:
		return append(all, happening{changed, who, because(Text(theme.Critical, version+"failed"), d.StatusDescription)})
	default:
		return append(all, happening{changed, who, because(Plain(version+"was "+string(d.Status)), d.StatusDescription)})
	}
}

// deploymentTimes goes by a deployment's allocations and evaluations where Nomad
// has no time: 1.6 keeps none, and 1.11 none for the end.
func (f Frame) deploymentTimes(d *cluster.Deployment) (began, changed time.Time) {
	began = d.Created
	signs := []time.Time{began}
	for _, a := range f.Snap.JobAllocs(d.Job()) {
		if began.IsZero() && a.CreateIndex == d.CreateIndex {
			began = a.Created.Add(-1)
		}
		if a.JobVersion == d.JobVersion && a.CreateIndex <= d.ModifyIndex {
			signs = append(signs, a.Created, a.HealthAt)
		}
	}
	for _, e := range f.Snap.JobEvals(d.Job()) {
		if e.DeploymentID == d.ID && e.CreateIndex <= d.ModifyIndex {
			signs = append(signs, e.Created)
		}
	}
	if changed = d.Modified; changed.IsZero() && !began.IsZero() {
		changed = slices.MaxFunc(signs, time.Time.Compare).Add(1)
	}
	return began, changed
}

var nodeWords = map[string]Line{
	"Node registered":                          Plain("joined the cluster"),
	"Node re-registered":                       Plain("joined the cluster again"),
	"Node reregistered by heartbeat":           Text(theme.Good, "was heard from again"),
	"Node heartbeat missed":                    Text(theme.Critical, "missed its heartbeat"),
	"Node drain strategy set":                  Text(theme.Bold, "began to drain"),
	"Node drain strategy updated":              Plain("had its drain changed"),
	"Node drain disabled":                      Text(theme.Bold, "had its drain cancelled"),
	"Node drain complete":                      Text(theme.Bold, "had its drain called complete by Nomad"),
	"Node marked as eligible for scheduling":   Plain("became eligible for work"),
	"Node marked as ineligible for scheduling": Plain("became ineligible for work"),
}

func nodeHappenings(node *cluster.Node, who string) (all []happening) {
	for _, e := range node.Events {
		what, known := nodeWords[e.Message]
		switch {
		case e.DeadlineReached:
			what = Text(theme.Warning, "reached its drain's deadline, which stopped what was left")
		case !known:
			what = because(Plain(strings.ToLower(e.Subsystem)), e.Message)
		}
		all = append(all, happening{e.Time, who, what})
	}
	return all
}
