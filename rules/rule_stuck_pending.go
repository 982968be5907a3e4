package rules

import (
	"cmp"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
)

// ordinaryStart is how long an allocation may be pending for no known reason
// before that is worth a line, even as info.
const ordinaryStart = 15 * time.Second

// stuckPending reports allocations that are placed and whose main task has never
// started.
func (d *diagnosis) stuckPending(g *groupState) {
	if len(g.unstarted) == 0 {
		return
	}
	var before map[string]*cluster.Alloc
	for _, a := range g.stopping {
		put(&before, a.Next, a)
	}
	for _, a := range g.unstarted {
		old := predecessorOf(d.snap, a, before)
		task, event := d.lastWord(a)
		_, looping := d.loopOf(a)
		known := old != nil || event.Type == cluster.TaskTemplate
		if looping || !known && d.age(a.Created) < min(ordinaryStart, d.wait(StuckPending)) {
			continue
		}
		f := d.reportAlloc(StuckPending, a, a.Created)
		d.rank(f, Warning)
		f.say(0, "%s was placed on %s %s and has not started", a.QualifiedName(), a.NodeLabel(), d.ago(a.Created))
		d.blameNode(f, a)
		switch {
		case old != nil:
			d.pendingOnPredecessor(f, old)
		case task.Name == "":
			f.Summary = "the client has not picked it up"
			f.say(1, "the client on %s has reported nothing about it", a.NodeLabel())
			f.Fix = lookAtNode(a.NodeID, "read the Nomad client's log on "+a.NodeLabel())
			d.silentClient(f)
		default:
			d.pendingOnTask(f, a, task, event)
		}
		d.groupWith(f, g.id())
		if g.pending == nil || f.Since.Before(g.pending.Since) {
			g.pending = f
		}
	}
}

// predecessorOf finds the stopping allocation that keeps a from starting. After
// two quick updates it is at the far end of a chain of copies that never ran.
func predecessorOf(snap *cluster.Snapshot, a *cluster.Alloc, before map[string]*cluster.Alloc) *cluster.Alloc {
	if a.Live() {
		return nil
	}
	old := before[a.ID]
	if previous := snap.Alloc(a.Previous); old == nil && previous != nil && previous.Stopping() {
		old = previous
	}
	for range 100 {
		if old == nil || old.Live() || before[old.ID] == nil {
			break
		}
		old = before[old.ID]
	}
	return old
}

func (d *diagnosis) pendingOnPredecessor(f *Finding, old *cluster.Alloc) {
	stop := StopOf(d.snap, old, d.now)
	switch {
	case stop.Overdue:
		f.Summary = "waits for an old copy that won't stop"
	case stop.EndsBy.After(d.now):
		f.Summary = "waits up to " + human.Duration(stop.EndsBy.Sub(d.now)) + " for the old copy"
	default:
		f.Summary = "waits for the old copy to end"
	}
	f.say(1, "it waits for the copy that it replaces (%s) to end", cluster.ShortID(old.ID))
	d.holdsUp(old, f, 2)
	f.Fix = endNow(old, stop, "wait, or kill the old copy on "+old.NodeLabel())
}

// lastWord finds the task that an allocation is held up by, and its newest event.
func (d *diagnosis) lastWord(a *cluster.Alloc) (cluster.Task, cluster.TaskEvent) {
	spec, _ := d.snap.SpecOf(a)
	var held cluster.Task
	var last cluster.TaskEvent
	best := 0
	for _, t := range a.Tasks {
		task, _ := spec.Task(t.Name)
		if t.State == cluster.TaskDead || t.Started() && task.Role != cluster.RolePrestart || task.Role > cluster.RoleMain {
			continue
		}
		event, telling := tellingEvent(t)
		// A task that waits for its turn has only been received.
		score := 1
		if telling || t.Started() {
			score = 3
		} else if event.Type == cluster.TaskSetup {
			score = 2
		}
		if score > best {
			held, last, best = t, event, score
		}
	}
	return held, last
}

// tellingEvent finds the newest event that says what a task is doing or lacks.
func tellingEvent(t cluster.Task) (event cluster.TaskEvent, telling bool) {
	for i := len(t.Events) - 1; i >= 0; i-- {
		switch e := t.Events[i]; e.Type {
		case cluster.TaskRestarting, cluster.TaskUnhealthy:
		case cluster.TaskReceived, cluster.TaskSetup:
			return e, false
		default:
			return e, true
		}
	}
	return cluster.TaskEvent{}, false
}

func (d *diagnosis) pendingOnTask(f *Finding, a *cluster.Alloc, t cluster.Task, event cluster.TaskEvent) {
	message := human.Truncate(event.Message, 240)
	failure, failed := t.LastFailure()
	f.Fix = lookAtAlloc(a, "read its events, and the Nomad client's log on "+a.NodeLabel())
	switch {
	case event.Type == cluster.TaskTemplate:
		f.say(1, "a template of task %s cannot render: %s", t.Name, message)
		f.Summary, f.Fix = missingInput(a, event.Message)
	case t.Started() && t.Restarts > 0:
		f.Summary = "prestart task " + t.Name + " keeps failing"
		f.say(1, "its prestart task %s has been restarted %s", t.Name, human.Count(t.Restarts, "time"))
		if failed {
			f.Summary = "prestart task " + t.Name + ": " + failure.Summary()
			f.say(2, "it last failed %s with %s", d.ago(failure.Event.Time), failure.Detail())
		}
		f.Fix = readLogs(a, t.Name, "read the log of task "+t.Name)
	case t.Started():
		f.Summary = "prestart task " + t.Name + " has not ended"
		f.say(1, "its prestart task %s started %s and has not finished", t.Name, d.ago(t.StartedAt))
		f.Fix = readLogs(a, t.Name, "read the log of task "+t.Name)
	case event.Type == cluster.TaskDownloading:
		f.Summary = "still downloading an artifact"
		f.say(1, "task %s began to download an artifact %s", t.Name, d.ago(event.Time))
		f.Fix.Summary = "check that " + a.NodeLabel() + " can reach the artifact's source"
	case failed && failure.Event == event:
		f.Summary = failure.Summary()
		f.say(1, "task %s cannot start: %s", t.Name, failure.Detail())
	case event.Type == cluster.TaskReceived || event.Type == cluster.TaskSetup || event.Type == "":
		f.Summary = "still being set up on " + a.NodeLabel()
		f.say(1, "task %s is still being set up; a volume, the network, Vault or moving its disk can hold it there", t.Name)
	default:
		f.Summary = cmp.Or(human.Truncate(event.Message, 38), "its last event is "+string(event.Type))
		f.say(1, "the last event of task %s, %s, is %s: %s", t.Name, d.ago(event.Time), event.Type, message)
	}
}

// missingInput reads a template's complaint, such as
// "Missing: nomad.var.block(nomad/jobs/web@default.global)".
func missingInput(a *cluster.Alloc, message string) (summary string, fix Fix) {
	_, list, missing := strings.Cut(message, "Missing: ")
	source, rest, _ := strings.Cut(list, "(")
	path, _, _ := strings.Cut(rest, ")")
	if !missing || path == "" {
		return "a template cannot render", lookAtAlloc(a, "read the template's error in its events")
	}
	if !strings.HasPrefix(source, "nomad.var") {
		return "template lacks " + path, lookAtAlloc(a, "provide "+path+", which the template reads with "+source)
	}
	namespace := a.Namespace
	if at := strings.LastIndexByte(path, '@'); at >= 0 {
		namespace, _, _ = strings.Cut(path[at+1:], ".")
		path = path[:at]
	}
	return "template lacks " + path, Fix{Summary: "write the variable " + path, Command: Command("var put", namespace, path) + " KEY=VALUE"}
}
