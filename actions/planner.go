package actions

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
)

// manyTargets is how many targets a plain yes may approve.
const manyTargets = 10

// Draft plans a request from a snapshot alone. The time is the servers'. A
// request that cannot be met gives a plan with a Refusal.
func Draft(snap *cluster.Snapshot, req Request, now time.Time) *Plan {
	return newPlanner(snap, req, now, &facts{}).finish()
}

// planner builds one plan.
type planner struct {
	Plan
	snap  *cluster.Snapshot
	now   time.Time
	batch int
	facts *facts // what Prepare has read for it; empty in a draft
	wants wants  // what it would like read
}

func newPlanner(snap *cluster.Snapshot, req Request, now time.Time, known *facts) *planner {
	p := &planner{snap: snap, now: now, batch: 1, facts: known, Plan: Plan{
		Targets: []Target{}, Steps: []Step{}, Consequences: []string{}, Warnings: []string{}, LeftOut: []LeftOut{},
	}}
	if !snap.Link.Current() {
		p.refuse("drover has no current picture of the cluster: %s", strings.Join(snap.Incomplete(), "; "))
	}
	req.draft(p)
	return p
}

func (p *planner) finish() *Plan {
	if n := len(p.Targets); n > manyTargets && p.Confirm == "" {
		p.mustType(strconv.Itoa(n), "This acts on %d targets.", n)
	}
	return &p.Plan
}

// sentence formats text that may hold other people's names.
func sentence(format string, args ...any) string { return cluster.Clean(fmt.Sprintf(format, args...)) }

func (p *planner) title(action, format string, args ...any) {
	p.Action, p.Title = action, sentence(format, args...)
}

// add appends a step to the current batch.
func (p *planner) add(s Step) {
	s.Batch = p.batch
	p.Steps = append(p.Steps, s)
}

// nextBatch makes later steps wait for those so far.
func (p *planner) nextBatch() {
	if n := len(p.Steps); n > 0 {
		p.batch = p.Steps[n-1].Batch + 1
	}
}

func (p *planner) target(t Target) Target {
	p.Targets = append(p.Targets, t)
	return t
}

func (p *planner) expect(format string, args ...any) {
	p.Consequences = appendNew(p.Consequences, sentence(format, args...))
}

func (p *planner) warn(format string, args ...any) {
	p.Warnings = appendNew(p.Warnings, sentence(format, args...))
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (p *planner) leaveOut(t Target, format string, args ...any) {
	p.LeftOut = append(p.LeftOut, LeftOut{t, sentence(format, args...)})
}

// refuse rules the plan out. The first such reason is the one given.
func (p *planner) refuse(format string, args ...any) {
	if p.Refusal == nil || p.Refusal.Overridable {
		p.Refusal = &Refusal{Reason: sentence(format, args...)}
	}
}

// object refuses the plan unless the operator insists. The reasons add up,
// since insisting overrides them all.
func (p *planner) object(format string, args ...any) {
	switch reason := sentence(format, args...); {
	case p.Refusal == nil:
		p.Refusal = &Refusal{Reason: reason, Overridable: true}
	case p.Refusal.Overridable && !strings.Contains(p.Refusal.Reason, reason):
		p.Refusal.Reason += "; " + reason
	}
}

// refuseLeftOut refuses a plan that has no target left.
func (p *planner) refuseLeftOut(verb, otherwise string) {
	switch len(p.LeftOut) {
	case 0:
		p.refuse("%s", otherwise)
	case 1:
		p.refuse("cannot %s %s: %s", verb, p.LeftOut[0].Target, p.LeftOut[0].Reason)
		p.LeftOut = p.LeftOut[:0]
	default:
		p.refuse("cannot %s any of these %d", verb, len(p.LeftOut))
	}
}

func (p *planner) mustType(text, format string, args ...any) {
	p.Confirm, p.Caution = cluster.Clean(text), sentence(format, args...)
}

// lookUp finds records by ID, each once, and refuses the plan if one is gone.
func lookUp[T any](p *planner, noun string, ids []string, find func(string) *T) []*T {
	if len(ids) == 0 {
		p.refuse("no %s was named", noun)
	}
	var found []*T
	seen := map[string]bool{}
	for _, id := range ids {
		if record := find(id); record == nil {
			p.refuse("Nomad does not know %s %s, or this token cannot read it", noun, cluster.ShortID(id))
		} else if !seen[id] {
			seen[id], found = true, append(found, record)
		}
	}
	return found
}

func (p *planner) allocs(ids []string) []*cluster.Alloc {
	return lookUp(p, "allocation", ids, func(id string) *cluster.Alloc { return p.fresh(p.snap.Alloc(id)) })
}

func (p *planner) nodes(ids ...string) []*cluster.Node { return lookUp(p, "node", ids, p.snap.Node) }

func (p *planner) job(key cluster.JobKey) *cluster.Job {
	job := p.snap.Job(key)
	if job == nil {
		p.refuse("Nomad does not know job %s, or this token cannot read it", key)
	}
	return job
}

// fresh prefers what Prepare has read of an allocation to what the mirror holds.
func (p *planner) fresh(a *cluster.Alloc) *cluster.Alloc {
	if a != nil && p.facts.allocs[a.ID] != nil {
		return p.facts.allocs[a.ID]
	}
	return a
}

// spec is the group that an allocation runs, or nil. It asks Prepare for the
// allocation's own where the mirror has only another version's.
func (p *planner) spec(a *cluster.Alloc) *cluster.Group {
	spec, exact := p.snap.SpecOf(p.fresh(a))
	if !exact || !a.TasksKnown {
		p.wants.allocs = append(p.wants.allocs, a.ID)
	}
	return spec
}

// listOf joins names as a sentence does, and counts those past the first few.
func listOf(names []string) string {
	const most = 5
	if len(names) > most+1 {
		return human.List(names[:most], len(names))
	}
	return human.List(names, len(names))
}

func groupName(a *cluster.Alloc) string { return cluster.Qualify(a.JobID+"."+a.Group, a.Namespace) }

func allocNames(allocs []*cluster.Alloc) string {
	names := make([]string, len(allocs))
	for i, a := range allocs {
		names[i] = cluster.Qualify(a.Name, a.Namespace)
	}
	return listOf(names)
}

func nameAllocs(allocs []*cluster.Alloc) string {
	if len(allocs) == 1 {
		return Target(allocs[0].Subject()).String()
	}
	return human.Count(len(allocs), "allocation")
}

func nameNodes(nodes []*cluster.Node) string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Name
	}
	return listOf(names)
}

func where[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !keep(item) })
}
