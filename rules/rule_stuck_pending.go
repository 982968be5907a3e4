package rules

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
)

// StuckPending reports an allocation that is placed and whose main task has never started.
const StuckPending Rule = "stuck-pending"

var stuckPendingRule = Definition{
	Rule:      StuckPending,
	Title:     "stuck pending",
	Wait:      2 * time.Minute,
	infoTitle: "pending",
	newChecks: func(d *diagnosis) checks { return checks{group: d.checkStuckPending} },
}

func (d *diagnosis) checkStuckPending(g *groupState) {
	var oldest *Finding
	for _, a := range g.unstarted {
		f := d.checkPendingAlloc(g, a)
		if f != nil && (oldest == nil || f.Since.Before(oldest.Since)) {
			oldest = f
		}
	}
	if oldest != nil {
		g.found.oldestPending = oldest
		g.offerCause(oldest)
	}
}

// checkPendingAlloc returns the finding that it reports, or nil.
func (d *diagnosis) checkPendingAlloc(g *groupState, a *cluster.Alloc) *Finding {
	if _, isLooping := d.restartLoopOf(a); isLooping {
		return nil
	}
	predecessor := d.blockingPredecessor(g, a)
	task, event := d.blockingTask(a)
	hasKnownCause := predecessor != nil || event.Type == cluster.TaskTemplate
	if !hasKnownCause && d.age(a.Created) < min(normalStartTime, d.waitOf(StuckPending)) {
		return nil
	}
	f := d.reportAlloc(StuckPending, a, a.Created)
	d.setSeverityAfterWait(f, Warning)
	f.addCause(0, "%s was placed on %s %s and has not started", a.QualifiedName(), a.NodeLabel(), d.agoText(a.Created))
	d.foldUnderNodeFault(f, a)
	switch {
	case predecessor != nil:
		d.explainBlockingPredecessor(f, predecessor)
	case task.Name == "":
		f.Summary = "the client has not picked it up"
		f.addCause(1, "the client on %s has reported nothing about it", a.NodeLabel())
		f.Fix = nodeStatusFix(a.NodeID, "read the Nomad client's log on "+a.NodeLabel())
		d.foldByUnresponsiveClient(f)
	default:
		d.explainBlockingTask(f, a, task, event)
	}
	if loop := g.found.restartLoop; loop != nil && len(a.Reschedules) > 0 {
		f.foldUnder(loop.ID)
	}
	d.foldWithSameKey(f, g.id())
	return f
}

// blockingPredecessor finds the stopping allocation that keeps a from starting, or
// returns nil. After two quick updates it is at the far end of a chain of copies
// that never ran.
func (d *diagnosis) blockingPredecessor(g *groupState, a *cluster.Alloc) *cluster.Alloc {
	const maxChainLength = 100 // in case the links form a cycle
	if a.IsLive() {
		return nil
	}
	blocking := g.stoppingPredecessor(a)
	if blocking == nil {
		blocking = d.snap.Alloc(a.PreviousID)
	}
	if blocking == nil || !blocking.IsStopping() {
		return nil
	}
	for range maxChainLength {
		older := g.stoppingPredecessor(blocking)
		if older == nil {
			break
		}
		blocking = older
	}
	return blocking
}

func (d *diagnosis) explainBlockingPredecessor(f *Finding, old *cluster.Alloc) {
	stop := StopOf(d.snap, old, d.now)
	switch {
	case stop.IsOverdue:
		f.Summary = "waits for an old copy that won't stop"
	case stop.EndsBy.After(d.now):
		f.Summary = "waits up to " + d.untilText(stop.EndsBy) + " for the old copy"
	default:
		f.Summary = "waits for the old copy to end"
	}
	f.addCause(1, "it waits for the copy that it replaces (%s) to end", cluster.ShortID(old.ID))
	d.explainByStop(f, old, 2)
	f.Fix = killAllocFix(old, stop, "wait, or kill the old copy on "+old.NodeLabel())
}

// startProgress is how far a task's start has come.
type startProgress uint8

const (
	startReceived  startProgress = iota + 1 // a task that waits for its turn stays here
	startSettingUp                          // its directory is being built
	startUnderWay                           // it runs, or an event says what it does or lacks
)

// blockingTask finds the task that an allocation is held up by, which is the one
// whose start has come furthest, and its newest event. Both are zero if there is none.
func (d *diagnosis) blockingTask(a *cluster.Alloc) (task cluster.Task, event cluster.TaskEvent) {
	spec, _ := d.snap.SpecOf(a)
	var furthest startProgress
	for _, t := range a.Tasks {
		taskSpec, _ := spec.Task(t.Name)
		startsAfterMain := taskSpec.Role > cluster.RoleMain
		// A prestart task holds the others up until it ends, any other until it starts.
		isOutOfTheWay := t.State == cluster.TaskDead || (t.HasStarted() && taskSpec.Role != cluster.RolePrestart)
		if startsAfterMain || isOutOfTheWay {
			continue
		}
		newest, progress := startProgressOf(t)
		if t.HasStarted() {
			progress = startUnderWay
		}
		if progress > furthest {
			task = t
			event = newest
			furthest = progress
		}
	}
	return task, event
}

// startProgressOf goes by a task's newest event, but for Restarting and Unhealthy,
// which only follow from an earlier one.
func startProgressOf(t cluster.Task) (cluster.TaskEvent, startProgress) {
	for _, e := range slices.Backward(t.Events) {
		switch e.Type {
		case cluster.TaskRestarting, cluster.TaskUnhealthy:
			continue
		case cluster.TaskReceived:
			return e, startReceived
		case cluster.TaskSetup:
			return e, startSettingUp
		default:
			return e, startUnderWay
		}
	}
	return cluster.TaskEvent{}, startReceived
}

func (d *diagnosis) explainBlockingTask(f *Finding, a *cluster.Alloc, t cluster.Task, event cluster.TaskEvent) {
	message := cluster.ShortenError(event.Message, cluster.MaxErrorLength)
	failure, hasFailed := t.LastFailure()
	spec, _ := d.snap.SpecOf(a)
	taskSpec, _ := spec.Task(t.Name)
	f.mayComeFromSpec = true
	f.Fix = allocStatusFix(a, "read its events, and the Nomad client's log on "+a.NodeLabel())
	switch {
	case event.Type == cluster.TaskTemplate:
		f.addCause(1, "a template of task %s cannot render: %s", t.Name, message)
		f.Summary, f.Fix = adviseOnTemplate(a, event.Message)
		d.explainTemplateSource(f, event.Message)
	case t.HasStarted() && t.Restarts > 0:
		f.Summary = "prestart task " + t.Name + " keeps failing"
		f.addCause(1, "its prestart task %s has been restarted %s", t.Name, human.Count(t.Restarts, "time"))
		if hasFailed {
			f.Summary = "prestart task " + t.Name + ": " + failure.Summary()
			f.addCause(2, "it last failed %s with %s", d.agoText(failure.Event.Time), failure.Detail())
		}
		f.Fix = readLogsFix(a, t.Name, "read the log of task "+t.Name)
	case t.HasStarted():
		f.Summary = "prestart task " + t.Name + " has not ended"
		f.addCause(1, "its prestart task %s started %s and has not finished", t.Name, d.agoText(t.StartedAt))
		f.Fix = readLogsFix(a, t.Name, "read the log of task "+t.Name)
	case event.Type == cluster.TaskDownloading:
		f.Summary = "still downloading an artifact"
		f.addCause(1, "task %s began to download an artifact %s", t.Name, d.agoText(event.Time))
		f.Fix.Summary = "check that " + a.NodeLabel() + " can reach the artifact's source"
	case event.Type == cluster.TaskDriver && taskSpec.Image != "" && isPullMessage(event.Message):
		f.Summary = "still pulling " + cluster.ShortenError(taskSpec.Image, 44)
		f.addCause(1, "task %s is pulling the image %s; its last word, %s: %s", t.Name, taskSpec.Image, d.agoText(event.Time), message)
		f.Fix.Summary = "check that " + a.NodeLabel() + " can reach the registry of " + taskSpec.Image
	case hasFailed && failure.Event == event:
		f.Summary = failure.Summary()
		f.addCause(1, "task %s cannot start: %s", t.Name, failure.Detail())
	case event.Type == cluster.TaskReceived || event.Type == cluster.TaskSetup || event.Type == "":
		f.Summary = "still being set up on " + a.NodeLabel()
		f.addCause(1, "task %s is still being set up; a volume, the network, Vault or moving its disk can hold it there", t.Name)
	default:
		f.Summary = cmp.Or(human.Truncate(event.Message, 38), "its last event is "+string(event.Type))
		f.addCause(1, "the last event of task %s, %s, is of type %s: %s", t.Name, d.agoText(event.Time), event.Type, message)
	}
}

// isPullMessage recognizes what the Docker and Podman drivers say while they pull an image.
func isPullMessage(message string) bool {
	return strings.HasPrefix(message, "Downloading image") || strings.Contains(strings.ToLower(message), "pull")
}

// adviseOnTemplate reads the message of a Template event, such as
// "Missing: nomad.var.block(nomad/jobs/web@default.global)".
func adviseOnTemplate(a *cluster.Alloc, message string) (summary string, fix Fix) {
	_, missing, _ := strings.Cut(message, "Missing: ")
	source, rest, _ := strings.Cut(missing, "(")
	path, _, _ := strings.Cut(rest, ")")
	if path == "" {
		return "a template cannot render", allocStatusFix(a, "read the template's error in its events")
	}
	if !strings.HasPrefix(source, "nomad.var") {
		return "template lacks " + path, allocStatusFix(a, "provide "+path+", which the template reads with "+source)
	}
	namespace := a.Namespace
	if at := strings.LastIndexByte(path, '@'); at >= 0 {
		namespace, _, _ = strings.Cut(path[at+1:], ".")
		path = path[:at]
	}
	item := cluster.Placeholder("VAR_ITEM", "set it to KEY=VALUE")
	fix = Fix{Summary: "write the variable " + path, Command: NomadCommand("var put", namespace, path) + " " + item}
	return "template lacks " + path, fix
}
