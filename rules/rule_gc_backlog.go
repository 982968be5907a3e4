package rules

import (
	"strconv"
	"time"

	"drover/cluster"
)

// GCBacklog reports finished objects that pile up on the servers.
const GCBacklog Rule = "gc-backlog"

var gcBacklogRule = Definition{
	Rule:  GCBacklog,
	Title: "GC backlog",
	newChecks: func(d *diagnosis) checks {
		c := &gcBacklogCheck{diagnosis: d, countByJob: map[cluster.JobKey]int{}}
		return checks{job: c.countGarbage, cluster: c.checkTotal}
	},
}

// maxUnreportedGarbage is how many finished objects may be overdue without a finding.
const maxUnreportedGarbage = 1000

// gcBacklogCheck counts the finished objects that the servers should have collected.
type gcBacklogCheck struct {
	*diagnosis
	count      int
	oldest     time.Time
	countByJob map[cluster.JobKey]int // children count for their parent
}

// overdueBefore is the time before which an object must have finished to be overdue:
// the servers' threshold, and as much again or -grace.
func (c *gcBacklogCheck) overdueBefore(threshold time.Duration) time.Time {
	return c.now.Add(-threshold - c.grace.Or(threshold))
}

func (c *gcBacklogCheck) countGarbage(j *jobState) {
	isBatch := j.job != nil && j.job.Type.IsBatch()
	threshold := c.snap.Settings.EvalGC
	// An evaluation stays for as long as one of its allocations must, so each such
	// allocation may excuse one.
	excused := len(j.allocs) - j.terminalCount
	if isBatch {
		threshold = c.snap.Settings.BatchEvalGC
		excused = len(j.allocs)
	}
	cutoff := c.overdueBefore(threshold)
	count := -excused
	var oldest time.Time
	for _, e := range j.evals {
		if !e.IsOpen() && e.Modified.Before(cutoff) {
			count++
			oldest = earlier(oldest, e.Modified)
		}
	}
	if isCollectableJob(j) {
		if last := lastModified(j); last.Before(c.overdueBefore(c.snap.Settings.JobGC)) {
			count = 1 + len(j.evals) + len(j.allocs)
			oldest = earlier(oldest, last)
		}
	}
	if count <= 0 {
		return
	}
	owner := j.key
	if j.job != nil && j.job.ParentID != "" {
		owner.ID = j.job.ParentID
	}
	c.count += count
	c.oldest = earlier(c.oldest, oldest)
	c.countByJob[owner] += count
}

// isCollectableJob reports whether Nomad collects the whole job once it is old enough.
func isCollectableJob(j *jobState) bool {
	if j.job == nil || j.job.Status != cluster.JobDead || j.terminalCount < len(j.allocs) {
		return false
	}
	return j.job.Stop || j.job.Type.IsBatch()
}

// lastModified is the latest change to a job, its evaluations or its allocations.
func lastModified(j *jobState) time.Time {
	last := j.job.Submitted
	for _, e := range j.evals {
		last = later(last, e.Modified)
	}
	for _, a := range j.allocs {
		last = later(last, a.Modified)
	}
	return last
}

func (c *gcBacklogCheck) checkTotal() {
	if c.count <= maxUnreportedGarbage {
		return
	}
	countByName := map[string]int{}
	for key, n := range c.countByJob {
		countByName[key.String()] = n
	}
	f := c.reportCluster(GCBacklog, c.oldest)
	f.Summary = strconv.Itoa(c.count) + " finished objects are overdue"
	f.addCause(0, "at least %d finished jobs, evaluations and allocations have outlived the servers' GC thresholds", c.count)
	f.addCause(1, "most belong to %s", topCountsText(countByName))
	if reason := c.whyGCIsUnsafe(); reason != "" {
		f.Fix = Fix{Summary: "do not collect garbage now: " + reason}
		return
	}
	f.Fix = Fix{
		Summary:   "collect garbage; this erases the history of all finished work",
		Command:   NomadCommand("system gc", ""),
		LosesWork: true,
		Remedy:    Remedy{Kind: SystemGC},
	}
}

// whyGCIsUnsafe is empty if a forced collection is safe.
func (c *gcBacklogCheck) whyGCIsUnsafe() string {
	if !c.snap.Access.AllNamespaces {
		return "this token cannot see whether anything is still stopping"
	}
	if down := c.downNodes(); len(down) > 0 {
		return "it would erase the record of " + down[0].Name + ", which is down"
	}
	for a := range c.snap.Allocs() {
		if a.IsStopping() && a.ClientStatus == cluster.ClientPending || a.HasEnded() && !a.HasNoProcesses() {
			return "it would erase " + a.QualifiedName() + ", which may still have a process"
		}
		if a.IsTerminal() && c.snap.WhyDiskIsNeeded(a) != "" {
			return "it would erase the disk of " + a.QualifiedName() + ", which its replacement needs"
		}
	}
	return ""
}
