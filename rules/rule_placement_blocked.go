package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/fit"
	"drover/human"
)

// blockage is a group that Nomad cannot place.
type blockage struct {
	finding *Finding
	job     *cluster.Job
	eval    *cluster.Eval
	survey  *fit.Survey    // nil where nodes or the spec are unknown
	notes   []string       // what the survey cannot show
	leaver  *cluster.Alloc // is stopping, and holds the room that is needed
}

// placementBlocked reports a group for which a blocked evaluation waits.
func (d *diagnosis) placementBlocked(g *groupState) {
	if g.blocked == nil || !g.wanted() || g.job.Type.PerNode() || g.job.Spec != nil && g.spec == nil {
		return
	}
	report := lastReport(g.jobState)
	failure, failed := report.FailureOf(g.name)
	missing, outdated := g.unplaced()
	if g.spec == nil {
		missing = failure.Unplaced
	}
	if !failed && len(report.Failures) > 0 || missing+outdated == 0 {
		return
	}
	b := &blockage{job: g.job, eval: g.blocked, survey: d.survey(g)}
	// Nomad forgets a blocked evaluation, but leaves it reading blocked, once a
	// later one has nothing that it fails to place.
	if abandoned(g.jobState) {
		if !g.halted() || b.survey == nil || b.survey.HasRoom() {
			return
		}
		b.notes = append(b.notes, "its deployment is "+string(g.deployment.Status)+", so Nomad will not try again when room appears")
	}
	d.findLeaver(g, b)
	f := d.reportGroup(PlacementBlocked, g, blockedSince(g))
	b.finding, g.blockage, d.blockages = f, b, append(d.blockages, b)

	switch eval := cluster.ShortID(b.eval.ID); {
	case missing == 0:
		f.say(0, "the new version of %s cannot be placed (eval %s)", g.label(), eval)
	case g.spec == nil || g.spec.Count == 1:
		f.say(0, "%s cannot be placed (eval %s)", g.label(), eval)
	default:
		f.say(0, "%d of %d copies of %s cannot be placed (eval %s)", missing, g.spec.Count, g.label(), eval)
	}
	if b.survey == nil || b.survey.HasRoom() || len(failure.Quotas) > 0 {
		b.notes = append(b.notes, "Nomad's last word, "+d.ago(report.Modified)+": "+nomadsReason(report, failure))
	}
	d.explainBlockage(f, b, 1, nil)
	f.Summary, f.Fix = d.blockageAdvice(g, b, failure)
	f.Summary = g.prefix() + f.Summary
	d.rankBlockage(g, b)
}

func (d *diagnosis) rankBlockage(g *groupState, b *blockage) {
	f, severity := b.finding, Warning
	if g.serving == 0 {
		severity = Critical
	}
	d.rank(f, severity)
	if !g.job.Type.Finite() {
		f.harm = g.harm()
	} else if d.queueAdvances(g, b.survey) {
		f.Severity, f.Waiting = Info, false
		f.say(0, "other work of this job is advancing, so it may only be waiting its turn")
	}
	if g.job.ParentID != "" {
		d.groupWith(f, cluster.JobKey{Namespace: g.key.Namespace, ID: g.job.ParentID}.Path())
	} else {
		d.groupWith(f, g.key.Path())
	}
	for slot := range g.slots {
		if a := slot[0]; a.Client == cluster.ClientLost || a.Client == cluster.ClientUnknown {
			d.blameNode(f, a)
		} else if a.PreemptedBy != "" && len(f.Allocs) == 0 {
			f.pointAt(a)
			f.say(0, "%s lost its place on %s: %s", a.QualifiedName(), a.NodeLabel(), d.stopReason(a))
		} else if a.Stopping() && a.Live() && a.Next == "" && len(f.Allocs) == 0 && g.spec != nil && a.Index() < g.spec.Count {
			f.pointAt(a)
			f.say(0, "the old copy still runs on %s: if room appears before it ends, two run at once", a.NodeLabel())
		}
	}
}

func (g *groupState) harm() harm {
	if g.serving == 0 {
		return harmOutage
	}
	return harmDegraded
}

// unplaced counts the copies that have no place, and those whose update has none.
func (g *groupState) unplaced() (missing, outdated int) {
	if g.spec == nil {
		return 0, 0
	}
	placed := 0
	for _, a := range g.allocs {
		current := a.JobVersion == g.job.Spec.Version
		switch {
		case a.MeantToStop() || a.Client == cluster.ClientUnknown:
		case !a.Terminal() && !current:
			outdated++
			placed++
		case !a.Terminal() && !a.Canary, a.Client == cluster.ClientComplete && g.job.Type.Finite() && current:
			placed++
		}
	}
	return max(0, g.spec.Count-placed), outdated
}

// lastReport finds the evaluation in which the scheduler last said what it could
// not place.
func lastReport(j *jobState) *cluster.Eval {
	report := j.blocked
	for _, e := range j.evals {
		if len(e.Failures) > 0 && e.Status != cluster.EvalCanceled && (len(report.Failures) == 0 || e.ModifyIndex > report.ModifyIndex) {
			report = e
		}
	}
	return report
}

// abandoned reports whether the scheduler's latest run left nothing unplaced.
func abandoned(j *jobState) bool {
	latest := lastReport(j)
	return j.blocked.Status != cluster.EvalBlocked || slices.ContainsFunc(j.evals, func(e *cluster.Eval) bool {
		return e.Status == cluster.EvalComplete && len(e.Failures) == 0 && e.ModifyIndex > max(latest.ModifyIndex, j.blocked.ModifyIndex)
	})
}

// blockedSince finds the first of the unbroken run of failures to place a group.
// Each new evaluation cancels the blocked one and leaves another.
func blockedSince(g *groupState) time.Time {
	since, placed := g.blocked.Created, g.job.CreateIndex
	for _, e := range g.evals {
		if _, failed := e.FailureOf(g.name); !failed && e.Status == cluster.EvalComplete && e.ModifyIndex < g.blocked.CreateIndex {
			placed = max(placed, e.ModifyIndex)
		}
	}
	for _, e := range g.evals {
		if _, failed := e.FailureOf(g.name); failed && e.ModifyIndex > placed {
			since = earlier(since, later(e.Created, e.WaitUntil))
		}
	}
	return since
}

func (d *diagnosis) explainBlockage(f *Finding, b *blockage, depth int, obvious func(*cluster.Node) bool) {
	if b.survey != nil {
		for _, line := range b.survey.Explain(obvious) {
			f.say(depth, "%s", line)
		}
	}
	for _, note := range b.notes {
		f.say(depth, "%s", note)
	}
}

// nomadsReason puts a placement report into words.
func nomadsReason(report *cluster.Eval, failure cluster.PlacementFailure) string {
	var reasons []string
	for _, quota := range failure.Quotas {
		reasons = append(reasons, "quota exhausted: "+quota)
	}
	for _, t := range failure.Exhausted {
		reasons = append(reasons, t.Name+" exhausted on "+human.Count(t.Nodes, "node"))
	}
	for _, t := range failure.Filtered {
		reasons = append(reasons, fmt.Sprintf("the constraint %s excludes %s", human.Truncate(t.Name, 120), human.Count(t.Nodes, "node")))
	}
	switch {
	case len(reasons) > 0:
		return listOf(len(reasons), func(i int) string { return reasons[i] })
	case failure.Group != "":
		return "no eligible node in its datacenters and node pool"
	}
	return cmp.Or(report.StatusDescription, "none recorded")
}

// blockageAdvice sums a blockage up, and finds the easiest way out.
func (d *diagnosis) blockageAdvice(g *groupState, b *blockage, failure cluster.PlacementFailure) (string, Fix) {
	look := func(summary string) Fix {
		return Fix{Summary: summary, Command: Command("eval status", g.key.Namespace, b.eval.ID)}
	}
	if len(failure.Quotas) > 0 {
		return "its quota is used up", look("raise the quota, or free some of it")
	}
	if b.survey == nil || len(b.survey.Sets) == 0 {
		return human.Truncate(nomadsReason(b.eval, failure), 60), look("lower the ask, relax the constraint or add capacity")
	}
	c := b.survey.Sets[0]
	if c.Obstacle == fit.NoObstacle {
		if c.Unchecked != "" {
			return human.Truncate(nomadsReason(b.eval, failure), 60), look("check " + c.Unchecked)
		}
		return "blocked, though " + c.Nodes[0].Name + " has room now", evaluateJob(g.key, "have Nomad try again")
	}
	if spare := d.spareNode(b.survey); spare != nil {
		return spare.Name + " has room but is ineligible", makeEligible(spare)
	}
	if a := b.leaver; a != nil {
		return "waits for " + a.JobID + " to stop", endNow(a, StopOf(d.snap, a, d.now), "wait, or kill "+a.QualifiedName()+" now")
	}
	if closed := b.survey.Find(fit.NodeClosed); closed != nil && !c.Obstacle.IsShortage() {
		node := closed.Nodes[0]
		if closed.Detail == fit.StateDraining {
			return "fits only on " + node.Name + ", which is draining",
				Fix{Summary: "add a node that it may use, or cancel the drain of " + node.Name, Command: Command("node drain -disable", "", node.ID)}
		}
		return "fits only on " + node.Name + ", which is " + closed.Detail, lookAtNode(node.ID, "bring "+node.Name+" back, or add a node that it may use")
	}
	if big := b.survey.FindTooSmall(); big != nil {
		return fmt.Sprintf("needs %s, max %d", big.BriefNeedText(), big.LargestTotal), look("ask for at most " + big.WithUnit(big.LargestTotal) + ", or add a larger node")
	}
	summary, advice := obstacleAdvice(g.job, c)
	return summary, look(advice)
}

func obstacleAdvice(job *cluster.Job, c *fit.NodeSet) (summary, advice string) {
	switch c.Obstacle {
	case fit.PortTaken:
		return c.NeedText() + " is taken", "free " + c.NeedText() + ", use a dynamic port, or add a node"
	case fit.DistinctHosts:
		return "distinct_hosts: no host is left", "add a node, lower the count, or drop distinct_hosts"
	case fit.DistinctProperty:
		return "distinct_property: no value is left", "add a node with another " + c.Detail + ", or lower the count"
	case fit.MissingDriver, fit.UnhealthyDriver:
		return "no node has a working " + c.Detail + " driver", "install or repair " + c.Detail + " on a node, or change the task's driver"
	case fit.MissingVolume:
		return "no node has volume " + c.Detail, "offer the host volume " + c.Detail + " on a node, or correct its name"
	case fit.MissingDevice:
		return "no node has device " + c.Detail, "add a node with the device " + c.Detail + ", or correct its name"
	case fit.UnmetConstraint:
		text := strings.NewReplacer("${", "", "}", "").Replace(c.ConstraintText())
		return "no node has " + human.Truncate(text, 60), "relax the constraint, or add a node that meets it"
	case fit.WrongPool:
		return "no node in pool " + job.NodePool, "correct the job's node_pool, or add a node to it"
	case fit.WrongDatacenter:
		return "no node in datacenter " + strings.Join(job.Datacenters, ", "), "correct the job's datacenters, or add a node there"
	default:
		return fmt.Sprintf("needs %s, %d free", c.BriefNeedText(), c.FreeOnNodes[0]),
			fmt.Sprintf("free %s on %s, lower the ask, or add a node", c.WithUnit(c.Need-c.FreeOnNodes[0]), c.Nodes[0].Name)
	}
}
