package rules

import (
	"fmt"
	"strings"

	"drover/cluster"
	"drover/human"
)

// stoppingPredecessor returns the stopping copy that a was to replace, if a never
// started. a cannot end before that copy does. It returns nil otherwise.
func (g *groupState) stoppingPredecessor(a *cluster.Alloc) *cluster.Alloc {
	if a.IsLive() {
		return nil
	}
	return g.stoppingByNextID[a.ID]
}

// isStopOverdue decides whether a stop is reported as stop-overdue or as stopping.
func (g *groupState) isStopOverdue(s stoppingAlloc) bool {
	return s.stop.IsOverdue && g.stoppingPredecessor(s.alloc) == nil
}

// addStopRequestCause says when and why an allocation was told to stop.
func (d *diagnosis) addStopRequestCause(f *Finding, a *cluster.Alloc, stop Stop) {
	f.addCause(0, "%s on %s was told to stop %s: %s", a.QualifiedName(), a.NodeLabel(), d.agoText(stop.Since), d.stopReason(a))
}

// describeStopPhase says what a stop that is not overdue is waiting for.
func (d *diagnosis) describeStopPhase(stop Stop) string {
	left := d.untilText(stop.PhaseEnds)
	killTimeout := human.Duration(stop.KillTimeout)
	switch stop.Phase {
	case StopGroupDelay:
		return fmt.Sprintf("the group's shutdown_delay of %s has %s left; then it gets its signal and a kill_timeout of %s",
			human.Duration(stop.ShutdownDelay), left, killTimeout)
	case StopTaskDelay:
		return fmt.Sprintf("the shutdown_delay of %s on task %s has %s left; then it gets its signal and a kill_timeout of %s",
			human.Duration(stop.ShutdownDelay), stop.Task, left, killTimeout)
	case StopSignalled:
		text := fmt.Sprintf("task %s has not exited on its signal; its kill_timeout of %s has %s left",
			stop.Task, killTimeout, left)
		if rest := stop.EndsBy.Sub(stop.KillAt); rest > 0 {
			text += ", and the tasks after it may take " + human.Duration(rest) + " more"
		}
		return text
	case StopPoststop:
		return "its poststop task " + stop.Task + " still runs, and Nomad sets that no limit"
	case StopPulling:
		return describePull(stop)
	default:
		return "its client has yet to report on the stop"
	}
}

// stopReason says why an allocation was stopped. Nomad says "job update" for a
// plain stop and for scaling down too.
func (d *diagnosis) stopReason(a *cluster.Alloc) string {
	job := d.snap.Job(a.JobKey())
	group := job.Group(a.Group)
	switch {
	case job == nil && len(d.snap.Loading) == 0:
		return "its job was purged"
	case job != nil && job.Stop:
		return "its job was stopped"
	case a.PreemptedBy != "" || a.DesiredStatus == cluster.DesiredEvict:
		if by := d.snap.Alloc(a.PreemptedBy); by != nil {
			return "it was preempted by " + by.QualifiedName()
		}
		return "it was preempted"
	case a.ShouldMigrate:
		return migrationReason(a, d.snap.Node(a.NodeID))
	case group != nil && !a.JobType.RunsOnEveryNode() && a.NameIndex() >= group.Count:
		return "its group was scaled down"
	case strings.Contains(a.DesiredDescription, "job update"):
		return "its job was updated"
	case a.DesiredDescription == "":
		return "Nomad gives no reason"
	}
	return human.Truncate(a.DesiredDescription, 120)
}

// migrationReason tells a drain from nomad alloc stop, which marks an allocation
// for migration too. The node may be nil.
func migrationReason(a *cluster.Alloc, node *cluster.Node) string {
	if node != nil {
		switch {
		case node.Draining:
			return "its node was drained"
		case wasPlacedAfterDrain(a, node):
			return "an operator stopped it"
		case !node.Eligible:
			return "its node was drained"
		}
	}
	return "a drain or an operator moved it"
}

// whatWaitsForStop names what cannot go on until a stopping allocation ends. It
// is empty if nothing waits.
func (d *diagnosis) whatWaitsForStop(a *cluster.Alloc) string {
	if next := d.snap.Alloc(a.NextID); next != nil && next.ClientStatus == cluster.ClientPending && !next.IsLive() {
		return "its replacement on " + next.NodeLabel()
	}
	if node := d.snap.Node(a.NodeID); node != nil && node.Draining && a.JobType != cluster.SystemJob {
		return "the drain of " + node.Name
	}
	return ""
}

// explainByStop quotes in f the finding about the stop that f waits for, and
// folds the two together.
func (d *diagnosis) explainByStop(f *Finding, a *cluster.Alloc, depth int) {
	const quotedLines = 2 // the request, and how the stop stands
	stop := d.find(StopOverdue, a.ID)
	if stop == nil {
		stop = d.find(Stopping, a.ID)
	}
	if stop != nil {
		f.quoteCauses(depth, stop.Causes[:min(quotedLines, len(stop.Causes))])
	}
	d.foldWithStop(f, a)
}

// foldWithStop makes one row of a finding and the stop that it waits for. A stop
// that is overdue is the cause; one within its time is the symptom.
func (d *diagnosis) foldWithStop(f *Finding, a *cluster.Alloc) {
	f.addAlloc(a)
	f.foldUnder(findingID(DuplicateAlloc, duplicateKey(a)))
	f.foldUnder(findingID(StopOverdue, a.ID))
	if stop := d.find(Stopping, a.ID); stop != nil {
		stop.foldUnder(f.ID)
	}
}
