package rules

import (
	"slices"
	"time"

	"drover/cluster"
)

// DuplicateAlloc reports two copies of one allocation that run at once.
const DuplicateAlloc Rule = "duplicate-alloc"

var duplicateAllocRule = Definition{
	Rule:      DuplicateAlloc,
	Title:     "duplicate alloc",
	Wait:      30 * time.Second,
	newChecks: func(d *diagnosis) checks { return checks{group: d.checkDuplicateAlloc} },
}

// duplicateKey is the key of a finding. It is the same for all the copies of one allocation.
func duplicateKey(a *cluster.Alloc) string {
	if a.JobType.RunsOnEveryNode() {
		return a.Namespace + "/" + a.Name + "/" + a.NodeID
	}
	return a.Namespace + "/" + a.Name
}

func (d *diagnosis) checkDuplicateAlloc(g *groupState) {
	if !g.hasRepeatedName {
		return
	}
	// System jobs give all their allocations one name, so only a node's own count.
	if g.allocs[0].JobType.RunsOnEveryNode() {
		for _, stopping := range g.stopping {
			d.checkDuplicateOnNode(g, stopping.alloc)
		}
		return
	}
	canaryIDs := d.canaryIDsOf(g.key)
	for sameName := range g.allocsByName {
		if len(sameName) > 1 {
			d.checkDuplicateName(g, sameName, canaryIDs)
		}
	}
}

func (d *diagnosis) checkDuplicateOnNode(g *groupState, older *cluster.Alloc) {
	for _, a := range d.snap.NodeAllocs(older.NodeID) {
		isNewerCopy := a.CreateIndex > older.CreateIndex && a.Name == older.Name && a.JobKey() == g.key
		if isNewerCopy && d.hasLongRunningProcess(older) && d.hasLongRunningProcess(a) {
			d.reportDuplicate(g, older, a)
			return
		}
	}
}

func (d *diagnosis) checkDuplicateName(g *groupState, newestFirst []*cluster.Alloc, canaryIDs map[string]bool) {
	var newer *cluster.Alloc
	for _, a := range newestFirst {
		if !d.hasLongRunningProcess(a) {
			continue
		}
		if newer != nil {
			// A canary shares a name with the copy it will replace, also after it is
			// promoted and has lost its mark.
			involvesCanary := newer.Canary || a.Canary || canaryIDs[newer.ID]
			if newer.JobVersion == a.JobVersion || !involvesCanary {
				d.reportDuplicate(g, a, newer)
				return
			}
		}
		newer = a
	}
}

// canaryIDsOf holds the IDs of a job's allocations that began as canaries.
func (d *diagnosis) canaryIDsOf(job cluster.JobKey) map[string]bool {
	ids := map[string]bool{}
	for _, deployment := range d.snap.JobDeployments(job) {
		for _, group := range deployment.Groups {
			for _, id := range group.Canaries {
				ids[id] = true
			}
		}
	}
	return ids
}

// hasLongRunningProcess reports whether a task other than a prestart or poststop
// one may have a process.
func (d *diagnosis) hasLongRunningProcess(a *cluster.Alloc) bool {
	if !a.IsLive() || !a.TasksKnown {
		return false
	}
	spec, _ := d.snap.SpecOf(a)
	return len(a.Tasks) == 0 || slices.ContainsFunc(a.Tasks, func(t cluster.Task) bool {
		task, _ := spec.Task(t.Name)
		return t.HasStarted() && t.State != cluster.TaskDead && !task.Role.IsOneShot()
	})
}

func (d *diagnosis) reportDuplicate(g *groupState, older, newer *cluster.Alloc) {
	extra := older
	kept := newer
	if newer.IsMeantToStop() && !older.IsMeantToStop() {
		extra = newer
		kept = older
	}
	f := d.report(DuplicateAlloc, duplicateKey(extra), extra.Subject(), later(startedAt(extra), startedAt(kept)))
	f.Job = g.key
	f.NodeID = extra.NodeID
	f.AllocIDs = []string{extra.ID, kept.ID}
	f.Summary = "runs on both " + extra.NodeLabel() + " and " + kept.NodeLabel()
	if extra.NodeID == kept.NodeID {
		f.Summary = "runs twice on " + extra.NodeLabel()
	}
	f.addCause(0, "two copies of %s have run at once for %s: %s on %s and %s on %s", extra.QualifiedName(), d.ageText(f.Since),
		cluster.ShortID(extra.ID), extra.NodeLabel(), cluster.ShortID(kept.ID), kept.NodeLabel())
	d.explainDuplicate(f, extra, kept)

	severity := Warning
	if spec, _ := d.snap.SpecOf(kept); spec != nil && spec.Count == 1 {
		severity = Critical
		f.harm = harmCluster
		f.addCause(0, "its count is 1, so it may not be safe to run twice")
	}
	d.setSeverityAfterWaitForClient(f, severity, extra)
	d.foldWithSameKey(f, g.id())
}

// explainDuplicate adds why the extra copy still runs, and the fix that ends it.
func (d *diagnosis) explainDuplicate(f *Finding, extra, kept *cluster.Alloc) {
	if !extra.IsMeantToStop() {
		f.addCause(1, "Nomad wants both to run: a node came back after its work was replaced, or the index was given out twice")
		f.Fix = Fix{
			Summary:   "stop the older copy on " + extra.NodeLabel(),
			Command:   NomadCommand("alloc stop", extra.Namespace, extra.ID),
			LosesWork: true,
			Remedy:    Remedy{Kind: StopDuplicate, Job: f.Job, AllocID: extra.ID, KeepAllocID: kept.ID},
		}
		return
	}
	stop := StopOf(d.snap, extra, d.now)
	f.addCause(1, "the copy on %s was told to stop %s (%s); %s",
		extra.NodeLabel(), d.agoText(stop.Since), d.stopReason(extra), stop.StatusText(d.now))
	if extra.NextID != kept.ID {
		f.addCause(1, "the copy on %s did not wait for it: "+
			"Nomad links no copy that it places later, such as from a blocked evaluation", kept.NodeLabel())
	}
	f.Fix = killAllocFix(extra, stop, "kill the old copy on "+extra.NodeLabel())
}
