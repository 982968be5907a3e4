package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"drover/actions"
	"drover/cluster"
	"drover/rules"
	"drover/views"
)

const scopeAction scope = "To act (each key only opens a plan)"

// An intent turns what is selected into a request, or says why it cannot. The
// request names its targets by ID, so nothing that moves afterwards changes them.
type intent func(m *model) (req actions.Request, whyNot string)

func actionKeys() []binding {
	key := func(name, label, help string, want intent, relevant func(*model) bool) binding {
		return binding{
			keys: keys(name), label: label, help: help, changes: true, relevant: relevant,
			disabled: func(m *model) string { _, why := want(m); return why },
			run:      func(m *model) tea.Cmd { req, _ := want(m); return m.openPlan(req) },
		}
	}
	// Under a problem, a key in the footer would read as advice.
	noProblem := func(m *model) bool { return m.finding() == nil }
	onNodeOrJob := func(m *model) bool {
		kind := m.top().subject().Kind
		return noProblem(m) && (kind == cluster.KindNode || kind == cluster.KindJob)
	}
	return []binding{
		key("F", "fix", "Apply the suggested fix", (*model).wantFix, nil),
		key("K", "kill", "Kill allocations that are already meant to stop", (*model).wantKill, noProblem),
		key("R", "restart", "Restart allocations or a job, in lifecycle order", (*model).wantRestart, noProblem),
		key("D", "drain", "Drain nodes; extend, force or cancel a drain", (*model).wantDrain, nil),
		key("E", "eligibility", "Make nodes eligible or ineligible", (*model).wantEligibility, noProblem),
		key("X", "cleanup", "Clean up what is provably dead: on a node, of a job, or everywhere", (*model).wantCleanup, onNodeOrJob),
	}
}

// targeted lists the IDs of the targets of one kind.
func (m *model) targeted(kind cluster.Kind) (ids []string) {
	for _, s := range m.targets() {
		if s.Kind == kind {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

func (m *model) wantFix() (actions.Request, string) {
	f := m.finding()
	if f == nil {
		if t := m.table(); t != nil && len(t.marked()) > 0 {
			return nil, "F fixes one problem at a time. Press esc to clear the marks."
		}
		s := m.top().subject()
		if e := m.snap.Eval(s.ID); e != nil && e.Status == cluster.EvalBlocked {
			s = e.Job().Subject()
		}
		if f = views.Fixable(views.About(m.diagnosis.result, s)); f == nil {
			return nil, "There is no fix on offer for this row."
		}
	}
	if req := actions.ForFix(f.Fix); req != nil {
		return req, ""
	}
	return nil, "drover cannot do this for you: " + f.Fix.Summary + "."
}

func (m *model) wantRestart() (actions.Request, string) {
	if allocs := m.targeted(cluster.KindAlloc); len(allocs) > 0 {
		return actions.Restart{Allocs: allocs}, ""
	}
	targets := m.targets()
	if targets[0].Kind != cluster.KindJob {
		return nil, "R restarts an allocation or a job. Select one in Allocs (2) or Jobs (4)."
	}
	if len(targets) == 1 {
		return actions.Restart{Job: targets[0].JobKey()}, ""
	}
	allocs := m.allocsOfTargets(func(a *cluster.Alloc) bool { return !a.MeantToStop() && !a.Terminal() })
	if len(allocs) == 0 {
		return nil, "The marked jobs have nothing running."
	}
	return actions.Restart{Allocs: allocs}, ""
}

// allocsOfTargets lists those of the targeted jobs' and nodes' allocations that
// are in scope and meet a condition.
func (m *model) allocsOfTargets(keep func(*cluster.Alloc) bool) (ids []string) {
	for _, s := range m.targets() {
		var allocs []*cluster.Alloc
		switch s.Kind {
		case cluster.KindJob:
			allocs = m.snap.JobAllocs(s.JobKey())
		case cluster.KindNode:
			allocs = m.snap.NodeAllocs(s.ID)
		}
		for _, a := range allocs {
			if keep(a) && m.snap.InScope(a.Namespace) {
				ids = append(ids, a.ID)
			}
		}
	}
	return ids
}

func (m *model) wantKill() (actions.Request, string) {
	if f := m.finding(); f != nil && f.Fix.Remedy.Kind == rules.KillAlloc {
		return actions.ForFix(f.Fix), ""
	}
	allocs := m.targeted(cluster.KindAlloc)
	if len(allocs) == 0 {
		allocs = m.allocsOfTargets((*cluster.Alloc).Stopping)
	}
	if !slices.ContainsFunc(allocs, func(id string) bool { a := m.snap.Alloc(id); return a != nil && a.Stopping() }) {
		return nil, "K only ends an allocation that is already meant to stop, and there is none here. R restarts one that is meant to run."
	}
	return actions.Kill{Allocs: allocs}, ""
}

func (m *model) wantDrain() (actions.Request, string) {
	if nodes := m.targeted(cluster.KindNode); len(nodes) > 0 {
		return actions.Drain{Nodes: nodes}, ""
	}
	return nil, "D drains a node. Select one in Nodes (3)."
}

func (m *model) wantEligibility() (actions.Request, string) {
	nodes := m.targeted(cluster.KindNode)
	if len(nodes) == 0 {
		return nil, "E sets a node's eligibility. Select one in Nodes (3)."
	}
	anyEligible := slices.ContainsFunc(nodes, func(id string) bool { n := m.snap.Node(id); return n != nil && n.Eligible })
	return actions.Eligibility{Nodes: nodes, Eligible: !anyEligible}, ""
}

func (m *model) wantCleanup() (actions.Request, string) {
	targets := m.targets()
	switch s := targets[0]; {
	case len(targets) > 1:
		return nil, "X cleans up one node, one job or everything. Press esc to clear the marks."
	case s.Kind == cluster.KindNode:
		return actions.Cleanup{Node: s.ID}, ""
	case s.Kind == "" || s.Kind == cluster.KindCluster:
		return actions.Cleanup{}, ""
	}
	if job := jobOf(m.snap, targets[0]); job.ID != "" {
		return actions.Cleanup{Job: job}, ""
	}
	return nil, "Nomad no longer knows " + targets[0].Name + "."
}
