package tui

import (
	"cmp"
	"iter"
	"slices"

	"drover/cluster"
	"drover/rules"
	"drover/views"
)

// jobAllocList lists a job's allocations. Of batch work it shows every run, finished or not, newest first.
func jobAllocList(snap *cluster.Snapshot, key cluster.JobKey) *list[*cluster.Alloc] {
	if job := snap.Job(key); job == nil || !views.HasRuns(job) {
		return allocList("Allocs of "+key.String(), jobAllocs(key))
	}
	l := allocList("Allocs of "+key.String(), runAllocs(key))
	l.showHidden = true
	l.sortsFirst = nil
	l.whyEmpty = emptyBecause("Nomad has no run of this job on record. It forgets a finished one after a few hours.")
	return l
}

func jobAllocs(key cluster.JobKey) allocSelector {
	return func(snap *cluster.Snapshot) iter.Seq[*cluster.Alloc] { return allocsInScope(snap, snap.JobAllocs(key)) }
}

// runAllocs puts the newest run first, and within a run the newest try.
func runAllocs(key cluster.JobKey) allocSelector {
	return func(snap *cluster.Snapshot) iter.Seq[*cluster.Alloc] {
		// Runs outlive a parent that is purged.
		job := cmp.Or(snap.Job(key), &cluster.Job{Namespace: key.Namespace, ID: key.ID, Periodic: true})
		runs := slices.SortedStableFunc(rules.RunJobsOf(snap, job), func(a, b *cluster.Job) int {
			return cmp.Compare(b.CreateIndex, a.CreateIndex)
		})
		var allocs []*cluster.Alloc
		for _, run := range runs {
			first := len(allocs)
			allocs = append(allocs, snap.JobAllocs(run.Key())...)
			slices.SortStableFunc(allocs[first:], func(a, b *cluster.Alloc) int { return cmp.Compare(b.CreateIndex, a.CreateIndex) })
		}
		return allocsInScope(snap, allocs)
	}
}
