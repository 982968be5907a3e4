package actions

import (
	"cmp"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/rules"
)

const (
	// defaultMinHealthyTime is Nomad's, for a system job that has no update block.
	defaultMinHealthyTime = 10 * time.Second
	// maxSystemSettleTime is the longest that a system job's copy must serve to count as back.
	maxSystemSettleTime = time.Minute
)

// whyNotBack also holds a copy to its min_healthy_time, so that one which fails soon after
// its start does not count. Nomad times a service's new copy, but not a system job's.
func (r *rollState) whyNotBack(c copyState, now time.Time) string {
	isNew := !c.Created.Before(r.record.NodeStarted)
	start := allocStart{allocID: c.ID, unixNanos: latestStart(c.Alloc).UnixNano()}
	if !c.isServing() {
		delete(r.servingSince, start)
		return c.describe() + troubleSuffix(c.Alloc)
	}
	if c.JobType != cluster.SystemJob {
		if isNew && c.Health == cluster.HealthUnset {
			return allocName(c.Alloc) + ": not healthy for long enough yet"
		}
		return ""
	}
	if r.servingSince[start].IsZero() {
		r.servingSince[start] = now
	}
	settleTime := systemSettleTime(c.Alloc, isNew)
	if now.Sub(r.servingSince[start]) < settleTime {
		return allocName(c.Alloc) + ": it has yet to serve for " + human.Duration(settleTime) + troubleSuffix(c.Alloc)
	}
	return ""
}

// systemSettleTime asks the most of a copy that has restarted since its node came back.
func systemSettleTime(a *cluster.Alloc, isNew bool) time.Duration {
	hasRestarted := slices.ContainsFunc(a.Tasks, func(t cluster.Task) bool { return t.Restarts > 0 })
	switch {
	case isNew && hasRestarted:
		return maxSystemSettleTime
	case a.Spec == nil:
		return defaultMinHealthyTime
	}
	return min(cmp.Or(a.Spec.Update.MinHealthyTime, defaultMinHealthyTime), maxSystemSettleTime)
}

// systemJobRules are those that say that a system job does not work on a node.
var systemJobRules = []rules.Rule{rules.RestartLoop, rules.CheckFailing, rules.SystemJobMissing}

// findFailingSystemJob finds a node on which a system job served before a roll did that node,
// and fails now. Such a finding turns critical only once the roll has broken every node.
func findFailingSystemJob(snap *cluster.Snapshot, rollID string, findings []*rules.Finding) (node *cluster.Node, problem string) {
	for _, row := range findings {
		for f := range row.All() {
			isOpen := !f.IsRecovering && (f.Severity != rules.Info || f.IsWithinWait)
			if !isOpen || !slices.Contains(systemJobRules, f.Rule) {
				continue
			}
			for _, n := range nodesOfFinding(snap, f) {
				if servedBeforeRoll(n, rollID, f.Job) {
					return n, "has a system job that fails: " + describeFinding(f) + adviseIgnoring(f)
				}
			}
		}
	}
	return nil, ""
}

// withdrawReturn takes back the verdict that a node is done and back, and words its problem as an obstacle.
func (s *stepRun) withdrawReturn(n Target, problem string) string {
	withdrawn := s.run.roll.withdrawnVerdicts
	for _, v := range s.run.Latest().Verdicts {
		if v.Question != BackInService || v.Target.ID != n.ID {
			continue
		}
		if v.Answer == cluster.Yes {
			withdrawn[n.ID] = v
		}
		s.setVerdictOn(v.Target, BackInService, cluster.No, "it "+problem)
	}
	return n.Name + ", which the roll has done, " + problem
}

// restoreReturns is for when every node that the roll has done is well again.
func (s *stepRun) restoreReturns() {
	for _, v := range s.run.roll.withdrawnVerdicts {
		s.setVerdictOn(v.Target, v.Question, v.Answer, v.Reason)
	}
	clear(s.run.roll.withdrawnVerdicts)
}

func nodesOfFinding(snap *cluster.Snapshot, f *rules.Finding) []*cluster.Node {
	nodes := []*cluster.Node{snap.Node(f.NodeID)}
	for _, id := range f.AllocIDs {
		if a := snap.Alloc(id); a != nil {
			nodes = append(nodes, snap.Node(a.NodeID))
		}
	}
	return filter(nodes, func(n *cluster.Node) bool { return n != nil })
}

// servedBeforeRoll reports whether a roll has done a node, and found a system job serving there.
func servedBeforeRoll(n *cluster.Node, rollID string, job cluster.JobKey) bool {
	if n.Roll == nil || n.Roll.ID != rollID || n.Roll.Stage != cluster.RollReturned {
		return false
	}
	return slices.ContainsFunc(n.Roll.Groups, func(g cluster.RolledGroup) bool {
		return g.IsSystem && g.Serving > 0 && groupKeyOf(g).job == job
	})
}

func adviseIgnoring(f *rules.Finding) string {
	return " (to go on despite it, run again with -ignore " + string(f.Rule) + ")"
}
