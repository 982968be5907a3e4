package actions

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"drover/cluster"
)

// maxTargetsForPlainYes is how many targets may be approved without typing their count.
const maxTargetsForPlainYes = 10

// waitMargin is added to the time limits that a job sets, for scheduling and reporting.
const waitMargin = time.Minute

// Draft plans a request from a snapshot alone. The time is the servers'. A
// request that cannot be met gives a plan with a Refusal.
func Draft(snap *cluster.Snapshot, req Request, now time.Time) *Plan {
	return planRequest(snap, req, now, &serverFacts{}).finish()
}

// planner builds one plan.
type planner struct {
	Plan
	snap   *cluster.Snapshot
	now    time.Time
	batch  int          // that new steps join
	facts  *serverFacts // what Prepare has read for it; empty in a draft
	toRead wantedReads  // what it asks Prepare to read

	forecasts     map[groupKey]*groupForecast
	announcedGaps []groupKey
}

func planRequest(snap *cluster.Snapshot, req Request, now time.Time, facts *serverFacts) *planner {
	p := &planner{Plan: newPlan(), snap: snap, now: now, batch: 1, facts: facts, forecasts: map[groupKey]*groupForecast{}}
	if !snap.Connection.IsCurrent() {
		p.refuse("drover has no current picture of the cluster: %s", strings.Join(snap.Incomplete(), "; "))
	}
	action := actionOf(req)
	if action == nil {
		p.refuse("%T is not in the list of actions", req)
		return p
	}
	p.Action = action.Name
	p.refuseOnError(action.validate(req))
	req.plan(p)
	p.addPromises()
	return p
}

func (p *planner) finish() *Plan {
	if n := len(p.Targets); n > maxTargetsForPlainYes && p.Confirm == "" {
		p.requireTyping(strconv.Itoa(n), "This acts on %d targets.", n)
	}
	p.applyPrefixes(p.snap.Connection.Prefixes)
	return &p.Plan
}

func (p *planner) setTitle(format string, args ...any) { p.Title = cleanf(format, args...) }

// addStep appends a step to the current batch.
func (p *planner) addStep(s Step) {
	s.Batch = p.batch
	p.Steps = append(p.Steps, s)
}

// nextBatch makes later steps wait for those so far.
func (p *planner) nextBatch() {
	if n := len(p.Steps); n > 0 {
		p.batch = p.Steps[n-1].Batch + 1
	}
}

// addTarget lists a target of the plan, and returns it for use in a step.
func (p *planner) addTarget(t Target) Target {
	p.Targets = append(p.Targets, t)
	return t
}

func (p *planner) addConsequence(format string, args ...any) {
	p.Consequences = appendUnique(p.Consequences, cleanf(format, args...))
}

func (p *planner) warn(format string, args ...any) {
	p.Warnings = appendUnique(p.Warnings, cleanf(format, args...))
}

// leaveOut records why the plan does not act on a target.
func (p *planner) leaveOut(t Target, format string, args ...any) {
	p.LeftOut = append(p.LeftOut, LeftOut{Target: t, Reason: cleanf(format, args...)})
}

// refuse rules the plan out. The first such reason is the one given.
func (p *planner) refuse(format string, args ...any) {
	if p.Refusal == nil || p.Refusal.Overridable {
		p.Refusal = &Refusal{Reason: cleanf(format, args...)}
	}
}

func (p *planner) refuseOnError(err error) {
	if err != nil {
		p.refuse("%v", err)
	}
}

// refuseUnlessAnyway refuses the plan unless the operator insists. The reasons
// add up, since insisting overrides them all.
func (p *planner) refuseUnlessAnyway(format string, args ...any) {
	reason := cleanf(format, args...)
	switch {
	case p.Refusal == nil:
		p.Refusal = &Refusal{Reason: reason, Overridable: true}
	case p.Refusal.Overridable && !strings.Contains(p.Refusal.Reason, reason):
		p.Refusal.Reason += "; " + reason
	}
}

// refuseAllLeftOut refuses a plan that has no target left to act on.
func (p *planner) refuseAllLeftOut(verb, reasonIfNoneLeftOut string) {
	switch len(p.LeftOut) {
	case 0:
		p.refuse("%s", reasonIfNoneLeftOut)
	case 1:
		p.refuse("cannot %s %s: %s", verb, p.LeftOut[0].Target, p.LeftOut[0].Reason)
		p.LeftOut = p.LeftOut[:0]
	default:
		p.refuse("cannot %s any of these %d", verb, len(p.LeftOut))
	}
}

// refuseIfBrokerPaused guards whatever needs a scheduler. Nomad would take the
// request, and carry it out whenever the broker is resumed.
func (p *planner) refuseIfBrokerPaused() {
	if p.snap.Settings.BrokerPaused {
		p.refuseUnlessAnyway("the evaluation broker is paused, so nothing is stopped or placed until it is resumed")
	}
}

// requireTyping makes the operator type some text to confirm, and says why.
func (p *planner) requireTyping(text, cautionFormat string, args ...any) {
	p.Confirm = cluster.Clean(text)
	p.Caution = cleanf(cautionFormat, args...)
}

// findByID finds records, each once, and refuses the plan if one is gone.
func findByID[T any](p *planner, noun string, ids []string, find func(string) *T) []*T {
	if len(ids) == 0 {
		p.refuse("no %s was named", noun)
	}
	var found []*T
	seen := map[string]bool{}
	for _, id := range ids {
		record := find(id)
		if record == nil {
			p.refuse("Nomad does not know %s %s, or this token cannot read it", noun, cluster.ShortID(id))
		} else if !seen[id] {
			seen[id] = true
			found = append(found, record)
		}
	}
	return found
}

// findAllocs refuses the plan if one is gone.
func (p *planner) findAllocs(ids ...string) []*cluster.Alloc {
	return findByID(p, "allocation", ids, func(id string) *cluster.Alloc { return p.freshest(p.snap.Alloc(id)) })
}

// findNodes refuses the plan if one is gone.
func (p *planner) findNodes(ids ...string) []*cluster.Node {
	return findByID(p, "node", ids, p.snap.Node)
}

// findJob refuses the plan, and returns nil, if the job is gone.
func (p *planner) findJob(key cluster.JobKey) *cluster.Job {
	job := p.snap.Job(key)
	if job == nil {
		p.refuse("Nomad does not know job %s, or this token cannot read it", key)
	}
	return job
}

// freshest prefers what Prepare has read of an allocation to what the mirror holds.
func (p *planner) freshest(a *cluster.Alloc) *cluster.Alloc {
	if a != nil && p.facts.allocs[a.ID] != nil {
		return p.facts.allocs[a.ID]
	}
	return a
}

// groupSpec is the group that an allocation runs, or nil. It asks Prepare for
// the allocation's own where the mirror has only another version's.
func (p *planner) groupSpec(a *cluster.Alloc) *cluster.Group {
	spec, isExact := p.snap.SpecOf(p.freshest(a))
	if !isExact || !a.TasksKnown {
		p.toRead.allocs = append(p.toRead.allocs, a.ID)
	}
	return spec
}

// hasStep reports whether the plan so far has an operation on a target's ID.
func (p *planner) hasStep(op Op, targetID string) bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Op == op && s.Target.ID == targetID })
}
