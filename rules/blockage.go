package rules

import (
	"fmt"
	"time"

	"drover/cluster"
	"drover/fit"
)

// surveyBudget bounds the pairs of group and node that one evaluation judges.
// Beyond it, findings quote Nomad's own reason.
const surveyBudget = 150_000

// surveyor shares one survey among groups that ask for the same, such as the
// children of one job.
type surveyor struct {
	room   *fit.Simulator
	shapes map[string]*fit.Survey
	spares map[*fit.Survey]*cluster.Node
	spent  int
}

func (d *diagnosis) room() *fit.Simulator {
	if d.surveys.room == nil {
		d.surveys.room = fit.NewSimulator(d.snap)
	}
	return d.surveys.room
}

// survey returns nil where the group's fit cannot be worked out.
func (d *diagnosis) survey(g *groupState) *fit.Survey {
	if g.spec == nil || !d.snap.Access.Nodes || len(d.snap.Nodes()) == 0 && len(d.snap.Incomplete()) > 0 {
		return nil
	}
	shape := d.room().SurveyKey(g.job, g.spec)
	s := d.surveys.shapes[shape]
	if s == nil && d.surveys.spent < surveyBudget {
		s = d.room().Survey(g.job, g.spec)
		d.surveys.spent += len(d.snap.Nodes())
		put(&d.surveys.shapes, shape, s)
	}
	return s
}

// spareNode picks the ineligible node to open for a blocked group. One that was
// drained a moment ago is probably about to be switched off, so the node that
// has been idle longest comes first.
func (d *diagnosis) spareNode(s *fit.Survey) *cluster.Node {
	c := s.FindClosed(fit.StateIneligible)
	spare, known := d.surveys.spares[s]
	if c == nil || known {
		return spare
	}
	var best closing
	for _, node := range c.Nodes {
		if why := closingOf(node); spare == nil || why.by < best.by || why.by == best.by && why.at.Before(best.at) {
			spare, best = node, why
		}
	}
	put(&d.surveys.spares, s, spare)
	return spare
}

// findLeaver looks, on the nodes nearest to having room, for an allocation whose
// end would make enough. Nomad frees nothing until a stop is over.
func (d *diagnosis) findLeaver(g *groupState, b *blockage) {
	if b.survey == nil || len(b.survey.Sets) == 0 || !b.survey.Sets[0].Obstacle.IsShortage() {
		return
	}
	for _, node := range b.survey.Sets[0].Nodes {
		for _, a := range d.snap.NodeAllocs(node.ID) {
			if !a.Stopping() || !node.Schedulable() {
				continue
			}
			without := fit.NewSimulator(d.snap)
			if without.Release(a); without.Check(g.job, g.spec, node).Fits != cluster.No {
				b.leaver = a
				b.notes = append(b.notes, fmt.Sprintf("%s holds that room on %s while it stops: %s", a.QualifiedName(), node.Name, StopOf(d.snap, a, d.now).Countdown(d.now)))
				return
			}
		}
	}
}

// wantersOf lists some of the blocked groups that would fit on a closed node.
func (d *diagnosis) wantersOf(node *cluster.Node) []*blockage {
	if d.wanted == nil && len(d.blockages) > 0 {
		d.wanted = map[string][]*blockage{}
		uses := map[*fit.Survey]int{}
		for _, b := range d.blockages {
			c := b.survey.FindClosed(fit.StateIneligible)
			if uses[b.survey]++; c == nil || uses[b.survey] > maxNamed || b.survey.HasRoom() {
				continue
			}
			for _, spare := range c.Nodes {
				add(&d.wanted, spare.ID, b)
			}
		}
	}
	return d.wanted[node.ID]
}

// linkBlockages folds each blocked group and the node that it lacks into one.
// It runs after drains, which come first as the thing an operator is watching.
func (d *diagnosis) linkBlockages() {
	for _, b := range d.blockages {
		if b.survey == nil || b.survey.HasRoom() {
			continue
		}
		f := b.finding
		if b.leaver != nil {
			d.tieToStop(f, b.leaver)
		}
		if spare := d.spareNode(b.survey); spare != nil {
			if idle := d.find(NodeIneligible, spare.ID); idle != nil && d.hasCause(f) {
				idle.explainedBy(f.ID)
			}
			f.explainedBy(findingID(NodeIneligible, spare.ID))
		}
		if down := b.survey.FindClosed(string(cluster.NodeDown)); down != nil && b.survey.SuitableNodes == 0 {
			f.explainedBy(findingID(NodeDown, down.Nodes[0].ID))
		}
		if sick := b.survey.Find(fit.UnhealthyDriver); sick != nil && b.survey.SuitableNodes == 0 {
			f.explainedBy(findingID(DriverUnhealthy, sick.Nodes[0].ID+"/"+sick.Detail))
		}
	}
}

func (d *diagnosis) hasCause(f *Finding) bool {
	for _, id := range f.under {
		if d.byID[id] != nil {
			return true
		}
	}
	return false
}

// queuePatience is how long batch work may go without a sibling starting or
// finishing before its queue counts as stuck.
const queuePatience = 10 * time.Minute

// batchProgress is when the work of a job, or of all one parent's children, last moved.
type batchProgress struct{ started, finished time.Time }

func (p *batchProgress) note(allocs []*cluster.Alloc) {
	for _, a := range allocs {
		if a.Client == cluster.ClientComplete && !a.MeantToStop() {
			p.finished = later(p.finished, endedAt(a))
		} else if !a.Terminal() {
			p.started = later(p.started, a.Created)
		}
	}
}

// queueAdvances reports whether blocked batch work only waits for its siblings.
func (d *diagnosis) queueAdvances(g *groupState, s *fit.Survey) bool {
	if s != nil && (s.FindTooSmall() != nil || s.SuitableNodes == 0 && s.Find(fit.DistinctHosts) == nil) {
		return false
	}
	var p batchProgress
	if g.job.ParentID == "" {
		p.note(g.jobState.allocs)
	} else {
		p = *d.childProgress()[cluster.JobKey{Namespace: g.key.Namespace, ID: g.job.ParentID}]
	}
	return !p.started.IsZero() && (d.age(p.started) < d.grace.Or(queuePatience) || !p.finished.IsZero() && d.age(p.finished) < queuePatience) ||
		!p.finished.IsZero() && d.age(p.finished) < ordinaryStart
}

func (d *diagnosis) childProgress() map[cluster.JobKey]*batchProgress {
	if d.children == nil {
		for _, job := range d.snap.Jobs() {
			if parent := (cluster.JobKey{Namespace: job.Namespace, ID: job.ParentID}); job.ParentID != "" {
				if d.children[parent] == nil {
					put(&d.children, parent, &batchProgress{})
				}
				d.children[parent].note(d.snap.JobAllocs(job.Key()))
			}
		}
	}
	return d.children
}
