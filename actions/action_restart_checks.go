package actions

import "drover/cluster"

// whyNotRestartable says why an allocation cannot be restarted at all, or is empty.
func whyNotRestartable(snap *cluster.Snapshot, a *cluster.Alloc, mode RestartMode) string {
	job := snap.Job(a.JobKey())
	node := snap.Node(a.NodeID)
	switch {
	case a.IsTerminal():
		return "it is " + string(a.ClientStatus)
	case a.IsMeantToStop() || a.ShouldMigrate:
		return "it is already meant to stop"
	case a.ClientStatus != cluster.ClientRunning:
		return "it is " + string(a.ClientStatus) + ", not running"
	case job == nil || job.Stop:
		return "its job is stopped"
	case node != nil && node.Status != cluster.NodeReady:
		return "its node " + node.Name + " is " + string(node.Status)
	case mode == InPlace:
		return ""
	case job.Type == cluster.SysbatchJob:
		return "Nomad never replaces a stopped sysbatch allocation; restart it in place"
	case job.Type == cluster.SystemJob && node != nil && !node.IsSchedulable():
		return "its node " + node.Name + " takes no new work, so it would not come back; restart it in place"
	}
	return ""
}

// restartRisks are the reasons against a restart that an operator may override.
// Their words hold nothing that changes, so that the executor can tell a new
// risk from one that was accepted.
func restartRisks(snap *cluster.Snapshot, a *cluster.Alloc, mode RestartMode) []string {
	var risks []string
	add := func(format string, args ...any) { risks = append(risks, cleanf(format, args...)) }
	job := snap.Job(a.JobKey())
	d := snap.LatestDeployment(a.JobKey())
	if d != nil && d.IsActive() {
		add("deployment %s of %s has not ended, and a restart would disturb it", cluster.ShortID(d.ID), a.JobKey())
	}
	if mode == InPlace {
		return risks
	}
	if d != nil && d.Status == cluster.DeploymentFailed && (job.Spec == nil || job.Spec.Version == d.JobVersion) {
		add("the deployment of version %d of %s failed, and replacements would run that version", d.JobVersion, a.JobKey())
	}
	// A system job is blocked on some other node; its own room is freed for it.
	if !job.Type.RunsOnEveryNode() && hasBlockedEval(snap, a.JobKey()) {
		add("%s already has work that cannot be placed, so a stopped copy may not come back", a.JobKey())
	}
	if node := snap.Node(a.NodeID); node != nil && !node.IsSchedulable() {
		add("%s takes no new work, so a replacement must find room elsewhere", node.Name)
	}
	return risks
}

// silentNodeRisk is a restart risk that only a call to the node can find.
func silentNodeRisk(a *cluster.Alloc) string {
	return cleanf("%s does not answer, so it may stop its copy only when it is back, whoever serves then", a.NodeLabel())
}

// warnOfDowntime names the groups that a batch leaves with nothing running. It
// counts each group's copies once, and keeps the number in runningCopies.
func warnOfDowntime(p *planner, batch []*cluster.Alloc, mode RestartMode, runningCopies map[string]int) {
	howLong := "until its replacement has started"
	if mode == InPlace {
		howLong = "while its tasks restart"
	}
	copiesInBatch := map[string]int{}
	for _, a := range batch {
		copiesInBatch[groupName(a)]++
	}
	for _, a := range batch {
		if a.JobType.IsBatch() {
			continue
		}
		group := groupName(a)
		copies, isCounted := runningCopies[group]
		if !isCounted {
			copies = len(filter(p.snap.JobAllocs(a.JobKey()), func(other *cluster.Alloc) bool {
				return other.Group == a.Group && other.ClientStatus == cluster.ClientRunning && !other.IsMeantToStop()
			}))
			runningCopies[group] = copies
		}
		switch {
		case copies == 1:
			p.warnOfGap(a, "%s has only one running copy, so there is a gap: it is down %s.", group, howLong)
		case copiesInBatch[group] >= copies:
			p.warnOfGap(a, "All %d copies of %s are in one batch, so there is a gap: each is down %s.", copies, group, howLong)
		case a.JobType.RunsOnEveryNode():
			p.warn("There is a gap on each node: its copy of %s is down %s.", group, howLong)
		}
	}
}
