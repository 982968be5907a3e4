package rules

import (
	"cmp"
	"strconv"
	"time"

	"drover/cluster"
)

// garbageLimit is how many finished objects may outlive their time unremarked.
const garbageLimit = 1000

// garbage counts the finished objects that the servers should have collected.
type garbage struct {
	count  int
	oldest time.Time
	owners map[cluster.JobKey]int
}

func (d *diagnosis) noteGarbage(j *jobState) {
	settings := &d.snap.Settings
	outlived := func(threshold time.Duration) time.Time { return d.now.Add(-threshold - d.grace.Or(threshold)) }
	batch := j.job != nil && j.job.Type.Finite()
	cutoff := outlived(settings.EvalGC)
	if batch {
		cutoff = outlived(settings.BatchEvalGC)
	}
	// An evaluation stays for as long as one of its allocations must.
	count, last, oldest := j.ended-len(j.allocs), time.Time{}, time.Time{}
	if batch {
		count = -len(j.allocs)
	}
	for _, e := range j.evals {
		if last = later(last, e.Modified); !e.Open() && e.Modified.Before(cutoff) {
			count, oldest = count+1, earlier(oldest, e.Modified)
		}
	}
	owner := j.key
	if j.job != nil {
		owner.ID = cmp.Or(j.job.ParentID, owner.ID)
		if j.job.Status == cluster.JobDead && (j.job.Stop || batch) && j.ended == len(j.allocs) {
			last = later(last, j.job.Submitted)
			for _, a := range j.allocs {
				last = later(last, a.Modified)
			}
			if last.Before(outlived(settings.JobGC)) {
				count, oldest = 1+len(j.evals)+len(j.allocs), earlier(oldest, last)
			}
		}
	}
	if g := &d.garbage; count > 0 {
		g.count, g.oldest = g.count+count, earlier(g.oldest, oldest)
		put(&g.owners, owner, g.owners[owner]+count)
	}
}

// gcBacklog reports finished objects that pile up on the servers.
func (d *diagnosis) gcBacklog() {
	if d.garbage.count <= garbageLimit {
		return
	}
	owners := map[string]int{}
	for key, n := range d.garbage.owners {
		owners[key.String()] = n
	}
	count := strconv.Itoa(d.garbage.count)
	f := d.report(GCBacklog, wholeCluster, clusterSubject, d.garbage.oldest)
	f.Summary = count + " finished objects are overdue"
	f.say(0, "at least %s finished jobs, evaluations and allocations have outlived the servers' GC thresholds", count)
	f.say(1, "most belong to %s", listOfLeaders(owners))
	if obstacle := d.gcObstacle(); obstacle != "" {
		f.Fix = Fix{Summary: "do not collect garbage now: " + obstacle}
		return
	}
	f.Fix = Fix{
		Summary: "collect garbage; this erases the history of all finished work", Command: Command("system gc", ""), LosesWork: true,
		Remedy: Remedy{Kind: SystemGC},
	}
}

// gcObstacle says why a forced collection is unsafe, if it is.
func (d *diagnosis) gcObstacle() string {
	if !d.snap.Access.AllNamespaces {
		return "this token cannot see whether anything is still stopping"
	}
	if len(d.outages) > 0 {
		return "it would erase the record of " + d.outages[0].Name + ", which is down"
	}
	for a := range d.snap.Allocs() {
		if a.Stopping() && a.Client == cluster.ClientPending {
			return "it would erase " + a.QualifiedName() + ", which may still have a process"
		}
	}
	return ""
}
