package actions

import (
	"slices"
	"time"

	"drover/cluster"
	"drover/rules"
)

func isNotTerminal(a *cluster.Alloc) bool { return !a.IsTerminal() }

func isMeantToRun(a *cluster.Alloc) bool { return !a.IsMeantToStop() && !a.IsTerminal() }

// isShuttingDown reports whether an allocation is stopping, or has failed with
// a poststop task left to finish.
func isShuttingDown(a *cluster.Alloc) bool {
	return a.IsStopping() || a.HasEnded() && !a.HasNoProcesses()
}

// isLostOrUnknown reports whether Nomad has lost touch with an allocation.
func isLostOrUnknown(a *cluster.Alloc) bool {
	return a.ClientStatus == cluster.ClientLost || a.ClientStatus == cluster.ClientUnknown
}

// mayHaveProcess also covers a task in its shutdown_delay, which reads pending.
func mayHaveProcess(t cluster.Task) bool { return t.HasStarted() && t.State != cluster.TaskDead }

// awaitsScheduler reports whether an evaluation is due, and not yet processed.
func awaitsScheduler(e *cluster.Eval) bool {
	return e.Status == cluster.EvalPending && e.WaitUntil.IsZero()
}

func hasBlockedEval(snap *cluster.Snapshot, job cluster.JobKey) bool {
	return slices.ContainsFunc(snap.JobEvals(job), func(e *cluster.Eval) bool { return e.Status == cluster.EvalBlocked })
}

func hasOpenEval(snap *cluster.Snapshot, job cluster.JobKey) bool {
	return slices.ContainsFunc(snap.JobEvals(job), (*cluster.Eval).IsOpen)
}

// allFindings lists the findings of every namespace, hidden and folded ones too.
func allFindings(snap *cluster.Snapshot, now time.Time, grace rules.Grace) []*rules.Finding {
	unscoped := *snap
	unscoped.Scope = ""
	result := rules.Evaluate(&unscoped, now, rules.Options{Grace: grace})
	var findings []*rules.Finding
	for _, f := range slices.Concat(result.Findings, result.Hidden) {
		findings = slices.AppendSeq(findings, f.All())
	}
	return findings
}
