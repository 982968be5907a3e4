package actions

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover/cluster"
)

// manyTargets is how many targets a plain yes may approve.
const manyTargets = 10

// Draft plans a request from a snapshot alone. The time is the servers'. A
// request that cannot be met gives a plan with a Refusal.
func Draft(snap *cluster.Snapshot, req Request, now time.Time) *Plan {
	return newPlanner(snap, req, now).finish()
}

// planner builds one plan.
type planner struct {
	Plan
	snap  *cluster.Snapshot
	now   time.Time
	batch int
}

func newPlanner(snap *cluster.Snapshot, req Request, now time.Time) *planner {
	p := &planner{snap: snap, now: now, batch: 1, Plan: Plan{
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

func (p *planner) mustType(text, format string, args ...any) {
	p.Confirm, p.Caution = cluster.Clean(text), sentence(format, args...)
}

func (p *Plan) changes() bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Op.Changes() })
}
