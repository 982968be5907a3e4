package rules

import (
	"slices"

	"drover/cluster"
	"drover/human"
)

// duplicateAlloc reports two live copies of one allocation.
func (d *diagnosis) duplicateAlloc(g *groupState) {
	if !g.twins {
		return
	}
	// System jobs give all their allocations one name, so only a node's own count.
	if g.allocs[0].JobType.PerNode() {
		for _, old := range g.stopping {
			for _, fresh := range d.snap.NodeAllocs(old.NodeID) {
				if fresh.CreateIndex > old.CreateIndex && fresh.Name == old.Name && fresh.Job() == g.key && d.working(old) && d.working(fresh) {
					d.reportDuplicate(g, old, fresh)
					break
				}
			}
		}
		return
	}
	canaries := d.canaries(g)
	for slot := range g.slots {
		var fresh *cluster.Alloc
		for _, a := range slot {
			if len(slot) == 1 || !d.working(a) {
				continue
			}
			// A canary shares a name with the copy it will replace, also after it is
			// promoted and has lost its mark.
			if fresh != nil && (fresh.JobVersion == a.JobVersion || !fresh.Canary && !a.Canary && !canaries[fresh.ID]) {
				d.reportDuplicate(g, a, fresh)
				break
			}
			fresh = a
		}
	}
}

// canaries holds the IDs of the allocations that began as canaries.
func (d *diagnosis) canaries(g *groupState) map[string]bool {
	var ids map[string]bool
	for _, deployment := range d.snap.JobDeployments(g.key) {
		for _, group := range deployment.Groups {
			for _, id := range group.Canaries {
				put(&ids, id, true)
			}
		}
	}
	return ids
}

// working reports whether a task other than a prestart or poststop one may have
// a process.
func (d *diagnosis) working(a *cluster.Alloc) bool {
	if !a.Live() || !a.TasksKnown {
		return false
	}
	spec, _ := d.snap.SpecOf(a)
	return len(a.Tasks) == 0 || slices.ContainsFunc(a.Tasks, func(t cluster.Task) bool {
		task, _ := spec.Task(t.Name)
		return t.Started() && t.State != cluster.TaskDead && !task.Role.OneShot()
	})
}

// slotID is the same for all the copies of one allocation.
func slotID(a *cluster.Alloc) string {
	if a.JobType.PerNode() {
		return a.Namespace + "/" + a.Name + "/" + a.NodeID
	}
	return a.Namespace + "/" + a.Name
}

func (d *diagnosis) reportDuplicate(g *groupState, old, fresh *cluster.Alloc) {
	if fresh.MeantToStop() && !old.MeantToStop() {
		old, fresh = fresh, old
	}
	f := d.report(DuplicateAlloc, slotID(old), old.Subject(), later(startedAt(old), startedAt(fresh)))
	f.Job, f.NodeID, f.Allocs = g.key, old.NodeID, []string{old.ID, fresh.ID}
	f.Summary = "runs on both " + old.NodeLabel() + " and " + fresh.NodeLabel()
	if old.NodeID == fresh.NodeID {
		f.Summary = "runs twice on " + old.NodeLabel()
	}
	f.say(0, "two copies of %s have run at once for %s: %s on %s and %s on %s", old.QualifiedName(), human.Duration(d.age(f.Since)),
		cluster.ShortID(old.ID), old.NodeLabel(), cluster.ShortID(fresh.ID), fresh.NodeLabel())
	if old.MeantToStop() {
		stop := StopOf(d.snap, old, d.now)
		f.say(1, "the copy on %s was told to stop %s (%s); %s", old.NodeLabel(), d.ago(stop.Since), d.stopReason(old), stop.Countdown(d.now))
		if old.Next != fresh.ID {
			f.say(1, "the copy on %s did not wait for it: Nomad links no copy that it places later, such as from a blocked evaluation", fresh.NodeLabel())
		}
		f.Fix = endNow(old, stop, "kill the old copy on "+old.NodeLabel())
	} else {
		f.say(1, "Nomad wants both to run: a node came back after its work was replaced, or the index was given out twice")
		f.Fix = Fix{
			Summary: "stop the older copy on " + old.NodeLabel(), Command: Command("alloc stop", old.Namespace, old.ID), LosesWork: true,
			Remedy: Remedy{Kind: StopDuplicate, Job: g.key, AllocID: old.ID, KeepAllocID: fresh.ID},
		}
	}
	severity := Warning
	if spec, _ := d.snap.SpecOf(fresh); spec != nil && spec.Count == 1 {
		severity, f.harm = Critical, harmCluster
		f.say(0, "its count is 1, so it may not be safe to run twice")
	}
	d.rank(f, severity)
	d.groupWith(f, g.id())
}
