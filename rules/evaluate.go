package rules

import (
	"slices"
	"time"

	"drover/cluster"
)

// Evaluate diagnoses a snapshot. The time is the servers', not this machine's.
func Evaluate(snap *cluster.Snapshot, now time.Time, opts Options) Result {
	// Stale data must not age into findings about things that have since ended.
	if snap.Connection.State == cluster.Stale && !snap.Connection.LastHeard.IsZero() {
		now = earlier(now, snap.ServerTime(snap.Connection.LastHeard))
	}
	status := snap.Status
	if opts.Scope != "" {
		status.Scope = opts.Scope
	}

	d := newDiagnosis(snap, now, opts.Grace)
	d.runRules()
	d.addRecentChanges()
	d.quoteLogLines()
	for _, f := range d.findings {
		f.finalize(now)
		f.applyPrefixes(snap.Connection.Prefixes)
	}

	inScope := slices.DeleteFunc(d.findings, func(f *Finding) bool { return !status.InScope(f.Subject.Namespace) })
	shown, hidden := splitHidden(snap, inScope, d.byID, &opts)
	shown = fold(shown)
	hidden = fold(hidden)
	setRowKeys(slices.Concat(shown, hidden))
	return Result{
		Findings:      shown,
		Hidden:        hidden,
		Incomplete:    status.Incomplete(),
		Unchecked:     status.Unchecked,
		At:            now,
		byID:          d.byID,
		symptomsByJob: symptomsByJob(shown, hidden),
		snap:          snap,
		snapStatus:    status,
	}
}

// stages holds the checks of all rules, by stage and in the order of allRules.
type stages struct {
	group   []func(*groupState)
	job     []func(*jobState)
	node    []func(*cluster.Node)
	cluster []func()
	link    []func()
}

func (s *stages) add(c checks) {
	if c.group != nil {
		s.group = append(s.group, c.group)
	}
	if c.job != nil {
		s.job = append(s.job, c.job)
	}
	if c.node != nil {
		s.node = append(s.node, c.node)
	}
	if c.cluster != nil {
		s.cluster = append(s.cluster, c.cluster)
	}
	if c.link != nil {
		s.link = append(s.link, c.link)
	}
}

func (d *diagnosis) runRules() {
	var s stages
	for _, rule := range allRules {
		s.add(rule.newChecks(d))
	}
	d.forEachJob(func(j *jobState) {
		d.forEachGroup(j, func(g *groupState) {
			for _, check := range s.group {
				check(g)
			}
		})
		for _, check := range s.job {
			check(j)
		}
	})
	for _, node := range d.snap.Nodes() {
		for _, check := range s.node {
			check(node)
		}
	}
	for _, check := range s.cluster {
		check()
	}
	for _, link := range s.link {
		link()
	}
	// These come last, so that any real cause is preferred.
	for _, pair := range d.similar {
		pair.finding.foldUnder(pair.first.ID)
	}
}
