package rules

import (
	"time"

	"drover/human"
)

const (
	// ghostMemory is how long a ghost whose stop has no known limit stays a problem.
	ghostMemory = 10 * time.Minute
	// ghostFade is how long one stays listed after its process should be gone.
	ghostFade = time.Minute
)

// ghostAlloc reports allocations that left the server alive. The client kills
// such an allocation in the usual way, only unseen, so purging a job whose tasks
// stop quickly is no problem.
func (d *diagnosis) ghostAlloc() {
	for _, ghost := range d.snap.Ghosts() {
		a := ghost.Alloc
		spec, _ := d.snap.SpecOf(a)
		stop := StopOf(d.snap, a, ghost.Vanished)
		endsBy, bounded := ghost.Vanished.Add(ghostMemory), false
		switch {
		case stop.Overdue:
		case !stop.EndsBy.IsZero():
			endsBy, bounded = stop.EndsBy, true
		case spec != nil:
			endsBy, bounded = ghost.Vanished.Add(LongestStop(spec)), true
		}
		if d.age(endsBy) > ghostFade || d.snap.Alloc(a.ID) != nil {
			continue
		}
		f := d.reportAlloc(GhostAlloc, a, ghost.Vanished)
		node := a.NodeLabel()
		f.Summary = "may still run on " + node
		f.say(0, "%s was %s/%s on %s when it left the server %s: its job was purged, or it was collected", a.QualifiedName(), a.Desired, a.Client, node, d.ago(ghost.Vanished))
		f.Fix = Fix{Summary: "look for its process on " + node + " before you start another copy"}
		switch {
		case ghost.AcrossGap:
			f.say(1, "drover was not connected then, so it may have ended in the ordinary way")
		case bounded && d.now.After(endsBy):
			f.Summary = "vanished; should have ended by now"
			f.say(1, "its client should have killed it %s, but nothing can confirm that", d.ago(endsBy))
		case bounded:
			f.say(1, "its process may run for %s more, and Nomad can no longer show or signal it", human.Duration(endsBy.Sub(d.now)))
			d.rank(f, Warning)
		default:
			f.say(1, "its process may still run, and Nomad can no longer show or signal it")
			d.rank(f, Warning)
		}
		d.groupWith(f, a.Job().Path())
	}
}
