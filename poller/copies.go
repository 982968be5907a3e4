package poller

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"drover/cluster"
)

const (
	// A reading of a node's checks expires after three passes over the cluster, within these limits.
	minReadingAge = 90 * time.Second
	maxReadingAge = 10 * time.Minute
	// newCopyAge is how long after its start a copy makes its group suspect.
	newCopyAge = time.Minute
)

// checkedCopy is a live allocation that has checks.
type checkedCopy struct {
	alloc *cluster.Alloc
	spec  *cluster.Group
	node  *polledNode
	group *checkedGroup

	hasNomadChecks, hasConsulChecks bool
	startedAt                       time.Time // of its main tasks, on the node's clock
	// isRunning means that its main tasks have started and it runs on a ready node.
	isRunning    bool
	runningSince time.Time

	// These are of the checks that its node runs.
	results    []cluster.CheckResult
	whyUnknown string
	isExpired  bool
	readAt     time.Time // of the last answer or failure
	dueAt      time.Time

	history    []checkHistory
	needsWrite bool
	written    *cluster.CheckReading
	// isUnsettled means that a known result is not a pass since its task's start.
	isUnsettled bool
	// isMissingInConsul means that Consul answered, and lacks some of its checks.
	isMissingInConsul bool
}

type groupKey struct {
	job  cluster.JobKey
	name string
}

// checkedGroup is the checked copies of one task group.
type checkedGroup struct {
	key        groupKey
	copies     []*checkedCopy
	cursor     int // the copy whose turn is next
	isSuspect  bool
	hasFailure bool
}

// checkTurns is the order in which copies are read.
type checkTurns struct {
	jobs                                   map[cluster.JobKey]bool // those that have a checked copy
	groups                                 []*checkedGroup
	focusCursor, suspectCursor, turnCursor int
	// How many copies have checks of each provider.
	nomadCopies, consulCopies int
}

// trackJobs looks only at the jobs that have changed since the previous snapshot.
func (r *run) trackJobs(previous *cluster.Snapshot) {
	changed := map[cluster.JobKey]bool{}
	for old, a := range cluster.AllocTable.Changes(previous, r.snap) {
		changed[cmp.Or(a, old).JobKey()] = true
		r.recountMeasurable(old, a)
	}
	for old, job := range cluster.JobTable.Changes(previous, r.snap) {
		changed[cmp.Or(job, old).Key()] = true
	}
	isChecked := func(a *cluster.Alloc) bool { return r.checkedSpecOf(a) != nil }
	for key := range changed {
		if slices.ContainsFunc(r.snap.JobAllocs(key), isChecked) {
			r.checks.jobs[key] = true
		} else {
			delete(r.checks.jobs, key)
		}
	}
}

// checkedSpecOf is nil for an allocation that has no checks to read.
func (r *run) checkedSpecOf(a *cluster.Alloc) *cluster.Group {
	if a.IsMeantToStop() || a.IsTerminal() || !r.covers(a.Namespace) {
		return nil
	}
	if spec, _ := r.snap.SpecOf(a); spec != nil && spec.HasChecks() {
		return spec
	}
	return nil
}

// trackCopies brings the copies and their groups in line with the snapshot.
func (r *run) trackCopies() {
	oldGroups := map[groupKey]*checkedGroup{}
	for _, g := range r.checks.groups {
		oldGroups[g.key] = g
	}
	r.checks.groups = nil
	r.checks.nomadCopies = 0
	r.checks.consulCopies = 0
	for _, c := range r.copies {
		c.group = nil
	}
	for _, key := range slices.SortedFunc(maps.Keys(r.checks.jobs), cluster.JobKey.Compare) {
		for _, a := range r.snap.JobAllocs(key) {
			if spec := r.checkedSpecOf(a); spec != nil {
				r.trackCopy(a, spec, r.groupOf(a, oldGroups))
			}
		}
	}
	for id, c := range r.copies {
		if c.group == nil {
			delete(r.copies, id)
			r.removeReading(id)
		}
	}
}

// removeStrayReadings repeats the removals that the end of the last session may have lost.
func (r *run) removeStrayReadings() {
	for reading := range cluster.CheckReadingTable.All(r.Latest()) {
		if r.copies[reading.AllocID] == nil {
			r.removeReading(reading.AllocID)
		}
	}
}

func (r *run) removeReading(allocID string) {
	r.write(func(b *cluster.Builder) { cluster.CheckReadingTable.Remove(b, allocID) })
}

// groupOf finds or adds an allocation's group. A snapshot lists a group's allocations together.
func (r *run) groupOf(a *cluster.Alloc, oldGroups map[groupKey]*checkedGroup) *checkedGroup {
	key := groupKey{job: a.JobKey(), name: a.Group}
	if n := len(r.checks.groups); n > 0 && r.checks.groups[n-1].key == key {
		return r.checks.groups[n-1]
	}
	g := oldGroups[key]
	if g == nil {
		g = &checkedGroup{key: key}
	}
	g.copies = g.copies[:0]
	r.checks.groups = append(r.checks.groups, g)
	return g
}

func (r *run) trackCopy(a *cluster.Alloc, spec *cluster.Group, g *checkedGroup) {
	c := r.copies[a.ID]
	if c == nil {
		c = &checkedCopy{node: r.node(a.NodeID)}
		r.copies[a.ID] = c
	}
	c.group = g
	g.copies = append(g.copies, c)
	if c.alloc != a || c.spec != spec {
		c.alloc = a
		c.spec = spec
		c.hasNomadChecks = spec.NomadCheckCount() > 0
		c.hasConsulChecks = spec.ConsulCheckCount(a) > 0
		c.startedAt = a.CheckedTaskStart(spec, "")
		c.needsWrite = true
		c.readSoon()
	}
	node := r.snap.Node(a.NodeID)
	isNodeReady := node == nil || node.Status == cluster.NodeReady
	if !isNodeReady {
		c.setUnknown("its node is " + string(node.Status))
	}
	isRunning := isNodeReady && a.ClientStatus == cluster.ClientRunning && !c.startedAt.IsZero()
	if isRunning && !c.isRunning {
		c.runningSince = r.now
		c.readAt = time.Time{}
		c.dueAt = time.Time{}
	}
	c.isRunning = isRunning
	if c.hasNomadChecks {
		r.checks.nomadCopies++
	}
	if c.hasConsulChecks {
		r.checks.consulCopies++
	}
}

// reviewCopies expires readings, writes those that changed, and finds the suspect groups.
func (r *run) reviewCopies() {
	onePass := time.Duration(r.checks.nomadCopies) * time.Second / time.Duration(r.options.CallsPerSecond)
	maxAge := min(max(3*onePass, minReadingAge), maxReadingAge)
	newSince := r.serverNow().Add(-newCopyAge)
	for _, g := range r.checks.groups {
		deployment := r.snap.LatestDeployment(g.key.job)
		g.isSuspect = deployment != nil && deployment.IsActive()
		g.hasFailure = false
		for _, c := range g.copies {
			r.reviewCopy(c, maxAge)
			g.isSuspect = g.isSuspect || c.isUnsettled || !c.isRunning || c.startedAt.After(newSince)
			g.hasFailure = g.hasFailure || slices.ContainsFunc(c.results, isFailure)
		}
	}
}

func (r *run) reviewCopy(c *checkedCopy, maxAge time.Duration) {
	switch {
	case c.hasNomadChecks && c.isRunning && c.node.whyFailing != "":
		c.setUnknown(c.node.whyFailing)
		c.readAt = r.now
		c.dueAt = time.Time{}
	case len(c.results) > 0 && !c.readAt.IsZero() && r.now.Sub(c.readAt) > maxAge:
		c.setUnknown("its checks were last read too long ago")
		c.isExpired = true
	}
	// What Consul's results mean can change with time alone.
	if c.needsWrite || c.hasConsulChecks && c.isUnsettled {
		r.writeReading(c)
	}
}

// setUnknown drops the results that the copy's node gave.
func (c *checkedCopy) setUnknown(why string) {
	c.needsWrite = c.needsWrite || c.whyUnknown != why
	c.results = nil
	c.whyUnknown = why
	c.isExpired = false
}

func isFailure(result cluster.CheckResult) bool { return result.Status == cluster.CheckFailure }
