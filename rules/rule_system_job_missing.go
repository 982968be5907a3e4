package rules

import (
	"time"

	"drover/cluster"
	"drover/fit"
	"drover/human"
)

// vacancy is a node on which a system job should run and does not.
type vacancy struct {
	node    *cluster.Node
	last    *cluster.Alloc // the newest that ran there
	blocked *cluster.Eval
	since   time.Time
}

// systemJobMissing reports the nodes that lack a system job's allocation. The
// job's deployment leaves a full node out, and succeeds.
func (d *diagnosis) systemJobMissing(g *groupState) {
	if g.spec == nil || !g.wanted() || !g.job.Type.PerNode() || g.spec.Count == 0 || g.job.Type.Finite() && g.blocked == nil {
		return
	}
	vacancies := d.vacancies(g)
	if len(vacancies) == 0 {
		return
	}
	f := d.reportGroup(SystemJobMissing, g, vacancies[0].since)
	for _, v := range vacancies {
		f.Since = earlier(f.Since, v.since)
	}
	d.rank(f, Warning)
	if len(vacancies) == 1 {
		f.NodeID = vacancies[0].node.ID
	}
	if !g.job.Type.Finite() && g.serving == 0 {
		f.harm = harmDegraded
	}
	where := listOf(len(vacancies), func(i int) string { return vacancies[i].node.Name })
	f.say(0, "the %s job %s should run on %s and does not", g.job.Type, g.label(), where)
	for i, v := range vacancies[:min(len(vacancies), maxNamed)] {
		if why, fix := d.explainVacancy(f, g, v); i == 0 {
			if len(vacancies) > 1 {
				where = human.Count(len(vacancies), "node")
			}
			f.Summary, f.Fix = g.prefix()+"not on "+where+": "+why, fix
		}
	}
	if g.halted() {
		f.say(0, "its deployment is %s, so Nomad places no more of this version", g.deployment.Status)
		f.Fix = d.haltedFix(g.job, g.deployment, Fix{})
		f.explainedBy(findingID(DeploymentStuck, g.key.Path()))
	}
	if g.queued != nil {
		f.explainedBy(findingID(SchedulerBacklog, wholeCluster))
	}
}

func (d *diagnosis) vacancies(g *groupState) []vacancy {
	clear(d.ids)
	var last map[string]*cluster.Alloc
	for _, a := range g.allocs {
		done := g.job.Type.Finite() && a.JobVersion == g.job.Spec.Version
		if done || !a.Terminal() && !a.MeantToStop() {
			d.ids[a.NodeID] = struct{}{}
		}
	}
	var blocked map[string]*cluster.Eval
	if g.blocked != nil {
		for _, e := range g.evals {
			if e.Status == cluster.EvalBlocked && blocked[e.NodeID] == nil {
				put(&blocked, e.NodeID, e)
			}
		}
	}
	var vacancies []vacancy
	for _, node := range d.snap.Nodes() {
		if _, covered := d.ids[node.ID]; covered || !node.Schedulable() {
			continue
		}
		result := fit.CheckRequirements(g.job, g.spec, node)
		if result.Fits == cluster.No {
			continue
		}
		if last == nil {
			last = newestByNode(g.allocs)
		}
		v := vacancy{node: node, last: last[node.ID], blocked: blocked[node.ID], since: later(g.job.Submitted, openedAt(node))}
		ranThere := v.last != nil && (v.last.Client == cluster.ClientFailed || v.last.Migrate && v.last.JobVersion == g.job.Spec.Version)
		// Where Nomad may have left the node out on purpose, only its own word counts.
		guess := result.Unchecked != "" || !node.Detailed || g.job.Type.Finite() || d.room().HasDistinctProperty(g.job, g.spec)
		guess = guess || g.deploymentIs(cluster.DeploymentRunning) && awaitsPromotion(g.deployment)
		if v.last != nil {
			v.since = later(v.since, firstSet(v.last.StoppedAt, endedAt(v.last)))
		}
		fresh := d.fleeting(SystemJobMissing, v.since) || (g.scheduling || v.last == nil) && d.age(v.since) < reportLag
		if v.blocked != nil || (ranThere || !guess) && !fresh {
			vacancies = append(vacancies, v)
		}
	}
	return vacancies
}

func newestByNode(allocs []*cluster.Alloc) map[string]*cluster.Alloc {
	newest := map[string]*cluster.Alloc{}
	for _, a := range allocs {
		if was := newest[a.NodeID]; (a.Terminal() || a.MeantToStop()) && (was == nil || a.CreateIndex > was.CreateIndex) {
			newest[a.NodeID] = a
		}
	}
	return newest
}

// openedAt is when a node last changed in a way that may have let work in.
func openedAt(node *cluster.Node) time.Time {
	at := node.StatusSince
	if len(node.Events) > 0 {
		at = later(at, node.Events[len(node.Events)-1].Time)
	}
	return at
}

func (d *diagnosis) explainVacancy(f *Finding, g *groupState, v vacancy) (why string, fix Fix) {
	name := v.node.Name
	fix = evaluateJob(g.key, "have Nomad place it again")
	switch result := d.room().Check(g.job, g.spec, v.node); {
	case result.Obstacle == fit.PortTaken:
		f.say(1, "%s %s%s", name, result.String(), d.room().PortHolderNote(v.node, result.Need))
		return result.NeedText() + " is taken", lookAtNode(v.node.ID, "free "+result.NeedText()+" on "+name)
	case result.Obstacle.IsShortage():
		f.say(1, "%s %s", name, result.String())
		advice := "free " + result.WithUnit(result.Need-result.Free) + " on " + name + ", or give the job a priority 10 above its neighbours so that it preempts"
		if result.Need > result.Total {
			advice = "ask for at most " + result.WithUnit(result.Total) + ", or keep the job off " + name + " with a constraint"
		}
		return "needs " + result.BriefNeedText(), lookAtNode(v.node.ID, advice)
	case v.last != nil && v.last.Client == cluster.ClientFailed:
		f.pointAt(v.last)
		f.say(1, "its copy %s; Nomad never reschedules a system job", d.fate(v.last))
		fix.Summary = "cure the crash, then " + fix.Summary
		if event, ok := v.last.LastFailure(); ok {
			return event.Summary(), fix
		}
		return "it failed there", fix
	case v.blocked != nil && len(lastReport(g.jobState).Failures) > 0:
		report := lastReport(g.jobState)
		failure, _ := report.FailureOf(g.name)
		f.say(1, "Nomad's last word, %s: %s", d.ago(report.Modified), nomadsReason(report, failure))
		return "its placement is blocked", fix
	case v.last != nil && v.last.Terminal():
		f.pointAt(v.last)
		f.say(1, "its copy %s, and nothing has placed another", d.fate(v.last))
		return "it was not replaced", fix
	}
	f.say(1, "%s has room, and no evaluation has placed it there", name)
	return "it was not placed", fix
}
