package rules

import (
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// diagnose runs every rule. A rule may quote those before it, so causes come
// before their symptoms.
func diagnose(snap *cluster.Snapshot, now time.Time, grace Grace) ([]*Finding, map[string]*Finding) {
	d := &diagnosis{snap: snap, now: now, grace: grace, ids: map[string]struct{}{}}

	for _, node := range snap.Nodes() {
		d.noteOutage(node)
	}
	d.eachJob(func(j *jobState) {
		d.eachGroup(j, func(g *groupState) {
			d.duplicateAlloc(g)
			d.stops(g)
			d.restartLoop(g)
			d.stuckPending(g)
			d.placementBlocked(g)
			d.belowCount(g)
			d.systemJobMissing(g)
		})
		d.deploymentStuck(j)
		d.endedRegistrations(j)
		d.noteGarbage(j)
	})
	d.schedulerBacklog()
	for _, job := range snap.Jobs() {
		d.periodicSkipped(job)
		d.periodicFailing(job)
	}
	d.nodeDown()
	for _, node := range snap.Nodes() {
		d.drainStalled(node)
		d.drainEndedEarly(node)
		d.nodeIneligible(node)
		d.driverUnhealthy(node)
	}
	d.linkBlockages()
	d.missingRegistrations()
	d.ghostAlloc()
	d.gcBacklog()

	for _, pair := range d.alike {
		pair[0].explainedBy(pair[1].ID)
	}
	return d.found, d.byID
}

// diagnosis is the working state of one evaluation.
type diagnosis struct {
	snap  *cluster.Snapshot
	now   time.Time
	grace Grace

	job     jobState
	group   groupState
	ids     map[string]struct{}
	drivers []string // those that some job uses

	found  []*Finding
	byID   map[string]*Finding
	firsts map[string]*Finding // by the key given to groupWith
	alike  [][2]*Finding

	troubles   map[groupKey]*trouble
	blockages  []*blockage
	wanted     map[string][]*blockage // by the ID of a closed node that would do
	stranded   map[string][]*Finding  // by the ID of the down node that they miss
	children   map[cluster.JobKey]*batchProgress
	migrations map[groupKey]migration
	stopsSeen  int
	outages    []*cluster.Node
	backlog    backlog
	garbage    garbage
	surveys    surveyor
}

// report opens a finding. The key tells it from others of its rule.
func (d *diagnosis) report(rule Rule, key string, subject cluster.Subject, since time.Time) *Finding {
	f := &Finding{ID: findingID(rule, key), Rule: rule, Severity: Info, Subject: subject, Since: since}
	if d.byID[f.ID] == nil {
		put(&d.byID, f.ID, f)
		d.found = append(d.found, f)
	}
	return f
}

func (d *diagnosis) reportAlloc(rule Rule, a *cluster.Alloc, since time.Time) *Finding {
	f := d.report(rule, a.ID, a.Subject(), since)
	f.Job, f.NodeID, f.Allocs = a.Job(), a.NodeID, []string{a.ID}
	return f
}

func (d *diagnosis) reportGroup(rule Rule, g *groupState, since time.Time) *Finding {
	f := d.report(rule, g.id(), g.key.Subject(), since)
	f.Job = g.key
	return f
}

func (d *diagnosis) reportNode(rule Rule, node *cluster.Node, since time.Time) *Finding {
	f := d.report(rule, node.ID, node.Subject(), since)
	f.NodeID = node.ID
	return f
}

func findingID(rule Rule, key string) string { return string(rule) + "/" + key }

func (d *diagnosis) find(rule Rule, key string) *Finding { return d.byID[findingID(rule, key)] }

// age is how long ago something was. An unknown time is now.
func (d *diagnosis) age(t time.Time) time.Duration {
	if t.IsZero() {
		return 0
	}
	return max(0, d.now.Sub(t))
}

func (d *diagnosis) ago(t time.Time) string { return human.Duration(d.age(t)) + " ago" }

func (d *diagnosis) wait(rule Rule) time.Duration {
	return d.grace.Or(catalogue[rule.position()].Wait)
}

// fleeting reports whether a condition is so new that Nomad is probably about to
// end it, which is not worth even a line of info.
func (d *diagnosis) fleeting(rule Rule, since time.Time) bool {
	return d.age(since) < min(reportLag, d.wait(rule))
}

// rank gives a finding its severity once its rule's waiting time has passed.
func (d *diagnosis) rank(f *Finding, severity Severity) { d.rankAfter(f, severity, d.wait(f.Rule)) }

func (d *diagnosis) rankAfter(f *Finding, severity Severity, wait time.Duration) {
	if f.Severity, f.Waiting = severity, false; d.age(f.Since) < wait {
		f.Severity, f.Waiting = Info, severity > Info
	}
}

// groupWith folds a finding that nothing explains under the first of its rule
// that was given the same key.
func (d *diagnosis) groupWith(f *Finding, key string) {
	d.groupAcrossRules(f, findingID(f.Rule, key))
}

// silentClient folds together all that one node's client has failed to act on.
func (d *diagnosis) silentClient(f *Finding) { d.groupAcrossRules(f, f.NodeID) }

func (d *diagnosis) groupAcrossRules(f *Finding, key string) {
	if first := d.firsts[key]; first != nil {
		d.alike = append(d.alike, [2]*Finding{f, first})
		return
	}
	put(&d.firsts, key, f)
}

// symptomOf folds a finding under its cause, and borrows the cause's words and fix.
func (f *Finding) symptomOf(cause *Finding, depth int) {
	f.explainedBy(cause.ID)
	f.quote(depth, cause.Causes)
	f.Fix = cause.Fix
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func add[K comparable, V any](m *map[K][]V, key K, value V) { put(m, key, append((*m)[key], value)) }

func addOnce(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// maxAllocs bounds Finding.Allocs.
const maxAllocs = 50

func (f *Finding) pointAt(a *cluster.Alloc) {
	if len(f.Allocs) < maxAllocs {
		f.Allocs = addOnce(f.Allocs, a.ID)
	}
}
