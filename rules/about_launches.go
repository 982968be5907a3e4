package rules

import (
	"slices"
	"time"

	"drover/cluster"
)

// launch is one run of a periodic job. It has child, or else collected.
type launch struct {
	launchedAt time.Time
	child      *cluster.Job
	collected  *cluster.CollectedLaunch // from history
	failed     *cluster.Alloc           // of child; set by latestFailedLaunches
}

func (l launch) endedAt() time.Time {
	if l.collected != nil {
		return l.collected.EndedAt
	}
	return endedAt(l.failed)
}

// launchesOf lists those that Nomad has and those that it has collected, newest first.
func (d *diagnosis) launchesOf(parent *cluster.Job) []launch {
	var launches []launch
	isCollected := map[string]bool{}
	if kept := cluster.CollectedLaunchesTable.Get(d.snap, parent.Key()); kept != nil {
		for i, collected := range kept.Launches {
			at, ok := launchTimeOf(parent, collected.JobID)
			if ok && len(d.snap.JobAllocs(cluster.JobKey{Namespace: parent.Namespace, ID: collected.JobID})) == 0 {
				launches = append(launches, launch{launchedAt: at, collected: &kept.Launches[i]})
				isCollected[collected.JobID] = true
			}
		}
	}
	for _, child := range d.periodicChildrenOf(parent) {
		if !isCollected[child.ID] {
			launches = append(launches, launch{launchedAt: child.launchedAt, child: child.Job})
		}
	}
	slices.SortFunc(launches, func(a, b launch) int { return b.launchedAt.Compare(a.launchedAt) })
	return launches
}

// latestFailedLaunches lists the launches since the last that succeeded, newest first.
// A launch from before the job was last changed says nothing of it now.
func (d *diagnosis) latestFailedLaunches(parent *cluster.Job) []launch {
	var failed []launch
	newerAt := d.now.Add(-reportLag)
	for _, l := range d.launchesOf(parent) {
		switch {
		case l.collected != nil:
			// One that was due after it, and that drover never saw, may have succeeded.
			due := nextLaunch(parent.Spec.Schedule, l.launchedAt)
			hasUnseenSuccessor := !due.IsZero() && due.Before(newerAt)
			if !l.collected.HasFailed || hasUnseenSuccessor || l.collected.CreateIndex < parent.JobModifyIndex {
				return failed
			}
			failed = append(failed, l)
		case l.child.Status == cluster.JobDead && !l.child.Stop:
			allocs := d.failedForGood(l.child)
			if len(allocs) == 0 || l.child.CreateIndex < parent.JobModifyIndex {
				return failed
			}
			l.failed = allocs[0]
			failed = append(failed, l)
		}
		newerAt = l.launchedAt
	}
	return failed
}
