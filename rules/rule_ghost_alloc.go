package rules

import (
	"time"

	"drover/cluster"
)

// GhostAlloc reports an allocation that left the server while it was running. The
// client kills such an allocation in the usual way, only unseen, so purging a job
// whose tasks stop quickly is no problem.
const GhostAlloc Rule = "ghost-alloc"

var ghostAllocRule = Definition{
	Rule:      GhostAlloc,
	Title:     "ghost alloc",
	Wait:      30 * time.Second,
	newChecks: func(d *diagnosis) checks { return checks{cluster: d.checkGhostAllocs} },
}

const (
	// ghostAssumedLifetime is how long a process whose stop has no known limit is
	// taken to run on.
	ghostAssumedLifetime = 10 * time.Minute
	// ghostExtraListingTime is how long a finding stays after its process should have ended.
	ghostExtraListingTime = time.Minute
)

func (d *diagnosis) checkGhostAllocs() {
	for _, ghost := range d.snap.GhostAllocs() {
		a := ghost.Alloc
		endsBy, isEndKnown := d.ghostEndsBy(ghost)
		if d.age(endsBy) > ghostExtraListingTime || d.snap.Alloc(a.ID) != nil {
			continue
		}
		node := a.NodeLabel()
		f := d.reportAlloc(GhostAlloc, a, ghost.VanishedAt)
		f.Summary = "may still run on " + node
		f.addCause(0, "%s was %s/%s on %s when it left the server %s: its job was purged, or it was collected",
			a.QualifiedName(), a.DesiredStatus, a.ClientStatus, node, d.agoText(ghost.VanishedAt))
		f.Fix = Fix{Summary: "look for its process on " + node + " before you start another copy"}
		switch {
		case ghost.WhileUnwatched:
			f.addCause(1, "drover was not connected then, so it may have ended in the ordinary way")
		case isEndKnown && d.now.After(endsBy):
			f.Summary = "vanished; should have ended by now"
			f.addCause(1, "its client should have killed it %s, but nothing can confirm that", d.agoText(endsBy))
		case isEndKnown:
			f.addCause(1, "its process may run for %s more, and Nomad can no longer show or signal it", d.untilText(endsBy))
			d.setSeverityAfterWait(f, Warning)
		default:
			f.addCause(1, "its process may still run, and Nomad can no longer show or signal it")
			d.setSeverityAfterWait(f, Warning)
		}
		d.foldWithSameKey(f, a.JobKey().Path())
	}
}

// ghostEndsBy is when the allocation's client must have killed it, or else a guess.
func (d *diagnosis) ghostEndsBy(ghost cluster.GhostAlloc) (endsBy time.Time, isKnown bool) {
	spec, _ := d.snap.SpecOf(ghost.Alloc)
	stop := StopOf(d.snap, ghost.Alloc, ghost.VanishedAt)
	if !stop.IsOverdue && !stop.EndsBy.IsZero() {
		return stop.EndsBy, true
	}
	if !stop.IsOverdue && spec != nil {
		return ghost.VanishedAt.Add(LongestStop(spec)), true
	}
	return ghost.VanishedAt.Add(ghostAssumedLifetime), false
}
