package rules

import (
	"time"

	"drover/cluster"
	"drover/human"
)

// reportLag is how long a healthy client or scheduler may take to act and to say so.
const reportLag = 3 * time.Second

// diagnosis is the working state of one evaluation. State that only one rule uses
// belongs to that rule's checks.
type diagnosis struct {
	snap  *cluster.Snapshot
	now   time.Time
	grace Grace

	findings   []*Finding
	byID       map[string]*Finding
	firstByKey map[string]*Finding // see foldWithSameKey
	similar    []similarPair

	// The walk reuses these for each job and group, so a check must not keep them.
	job   jobState
	group groupState

	// What rules leave for those that run later.
	groupFindings    map[groupKey]groupFindings
	downNodeSymptoms map[string][]*Finding // by node ID
	placements       placements
}

// similarPair is a finding and the first one that was given the same key.
type similarPair struct {
	finding *Finding
	first   *Finding
}

func newDiagnosis(snap *cluster.Snapshot, now time.Time, grace Grace) *diagnosis {
	return &diagnosis{
		snap:             snap,
		now:              now,
		grace:            grace,
		byID:             map[string]*Finding{},
		firstByKey:       map[string]*Finding{},
		groupFindings:    map[groupKey]groupFindings{},
		downNodeSymptoms: map[string][]*Finding{},
	}
}

// report adds a finding, as info. The key tells it from others of its rule. If the
// key is taken, the finding that is returned is not kept.
func (d *diagnosis) report(rule Rule, key string, subject cluster.Subject, since time.Time) *Finding {
	f := &Finding{ID: findingID(rule, key), Rule: rule, Severity: Info, Subject: subject, Since: since}
	if d.byID[f.ID] == nil {
		d.byID[f.ID] = f
		d.findings = append(d.findings, f)
	}
	return f
}

func (d *diagnosis) reportAlloc(rule Rule, a *cluster.Alloc, since time.Time) *Finding {
	f := d.report(rule, a.ID, a.Subject(), since)
	f.Job = a.JobKey()
	f.group = a.Group
	f.NodeID = a.NodeID
	f.AllocIDs = []string{a.ID}
	return f
}

func (d *diagnosis) reportGroup(rule Rule, g *groupState, since time.Time) *Finding {
	f := d.report(rule, g.id(), g.key.Subject(), since)
	f.Job = g.key
	f.group = g.name
	return f
}

func (d *diagnosis) reportJob(rule Rule, job cluster.JobKey, since time.Time) *Finding {
	f := d.report(rule, job.Path(), job.Subject(), since)
	f.Job = job
	return f
}

func (d *diagnosis) reportNode(rule Rule, node *cluster.Node, since time.Time) *Finding {
	f := d.report(rule, node.ID, node.Subject(), since)
	f.NodeID = node.ID
	return f
}

// clusterKey is the key of a finding about the whole cluster.
const clusterKey = "cluster"

func (d *diagnosis) reportCluster(rule Rule, since time.Time) *Finding {
	subject := cluster.Subject{Kind: cluster.KindCluster, ID: clusterKey, Name: clusterKey}
	return d.report(rule, clusterKey, subject, since)
}

func findingID(rule Rule, key string) string { return string(rule) + "/" + key }

// find returns a finding that has been reported so far, or nil.
func (d *diagnosis) find(rule Rule, key string) *Finding { return d.byID[findingID(rule, key)] }

// age is how long ago something was. It is 0 for a zero time or a future one.
func (d *diagnosis) age(t time.Time) time.Duration {
	if t.IsZero() {
		return 0
	}
	return max(0, d.now.Sub(t))
}

// ageText writes an age: "4m".
func (d *diagnosis) ageText(t time.Time) string { return human.Duration(d.age(t)) }

// agoText writes a past time: "4m ago".
func (d *diagnosis) agoText(t time.Time) string { return d.ageText(t) + " ago" }

// untilText writes the time that is left until t: "4m".
func (d *diagnosis) untilText(t time.Time) string { return human.Duration(t.Sub(d.now)) }

// waitOf is a rule's waiting time, or the one that -grace gives in its place.
func (d *diagnosis) waitOf(rule Rule) time.Duration { return d.grace.Or(rulesByID[rule].Wait) }

// isTooRecent reports whether a condition is so new that Nomad is probably about
// to end it, so that it is not reported even as info.
func (d *diagnosis) isTooRecent(rule Rule, since time.Time) bool {
	return d.age(since) < min(reportLag, d.waitOf(rule))
}

// setSeverityAfterWait gives a finding a severity if it has lasted for its rule's
// waiting time. Until then it is info.
func (d *diagnosis) setSeverityAfterWait(f *Finding, severity Severity) {
	d.setSeverityAfter(f, severity, d.waitOf(f.Rule))
}

func (d *diagnosis) setSeverityAfter(f *Finding, severity Severity, wait time.Duration) {
	if d.age(f.Since) < wait {
		f.Severity = Info
		f.IsWithinWait = severity > Info
		return
	}
	f.Severity = severity
	f.IsWithinWait = false
}

// foldWithSameKey folds a finding that nothing else explains under the first of
// its rule that was given the same key.
func (d *diagnosis) foldWithSameKey(f *Finding, key string) {
	d.foldAcrossRules(f, findingID(f.Rule, key))
}

// foldByUnresponsiveClient folds together all that one node's client has failed to act on.
func (d *diagnosis) foldByUnresponsiveClient(f *Finding) { d.foldAcrossRules(f, f.NodeID) }

func (d *diagnosis) foldAcrossRules(f *Finding, key string) {
	if first := d.firstByKey[key]; first != nil {
		d.similar = append(d.similar, similarPair{finding: f, first: first})
		return
	}
	d.firstByKey[key] = f
}
