package rules

import (
	"slices"
	"time"
)

// Rule is a rule's ID. IDs appear in JSON output, flags and meta keys.
type Rule string

// The rules.
const (
	SchedulerBacklog Rule = "scheduler-backlog"
	NodeDown         Rule = "node-down"
	DuplicateAlloc   Rule = "duplicate-alloc"
	DrainStalled     Rule = "drain-stalled"
	DrainEndedEarly  Rule = "drain-ended-early"
	PlacementBlocked Rule = "placement-blocked"
	BelowCount       Rule = "below-count"
	RestartLoop      Rule = "restart-loop"
	StopOverdue      Rule = "stop-overdue"
	StuckPending     Rule = "stuck-pending"
	DeploymentStuck  Rule = "deployment-stuck"
	SystemJobMissing Rule = "system-job-missing"
	DriverUnhealthy  Rule = "driver-unhealthy"
	PeriodicSkipped  Rule = "periodic-skipped"
	PeriodicFailing  Rule = "periodic-failing"
	GhostAlloc       Rule = "ghost-alloc"
	OrphanService    Rule = "orphan-service"
	NodeIneligible   Rule = "node-ineligible"
	Stopping         Rule = "stopping"
	GCBacklog        Rule = "gc-backlog"
)

// About describes a rule.
type About struct {
	Rule  Rule
	Title string
	// Wait is how long the condition must last before it ranks above info.
	Wait    time.Duration
	Meaning string

	earlyTitle string // while it is only info
}

// catalogue is ordered by harm, which breaks ties between findings.
var catalogue = []About{
	{SchedulerBacklog, "scheduler backlog", time.Minute, "evaluations wait for a scheduler, or the broker is paused", ""},
	{NodeDown, "node down", time.Minute, "the servers no longer hear from a node", ""},
	{DuplicateAlloc, "duplicate alloc", 30 * time.Second, "two copies of one allocation run at once", ""},
	{DrainStalled, "drain stalled", 2 * time.Minute, "a drain makes no progress", "drain waiting"},
	{DrainEndedEarly, "drain ended early", 30 * time.Second, "Nomad calls a drain complete while work still runs on the node", ""},
	{PlacementBlocked, "placement blocked", time.Minute, "a group fits on no node", ""},
	{BelowCount, "below count", 2 * time.Minute, "a service runs fewer copies than its count", ""},
	{RestartLoop, "restart loop", 0, "a task keeps failing and being started again", ""},
	{StopOverdue, "stop overdue", 30 * time.Second, "an allocation still runs after Nomad should have killed it", ""},
	{StuckPending, "stuck pending", 2 * time.Minute, "an allocation is placed and does not start", "pending"},
	{DeploymentStuck, "deployment stuck", 2 * time.Minute, "a deployment makes no progress, is paused or has failed", "deployment waiting"},
	{SystemJobMissing, "system job missing", 2 * time.Minute, "a system job does not run on a node where it should", ""},
	{DriverUnhealthy, "driver unhealthy", 2 * time.Minute, "a task driver on a node does not work", ""},
	{PeriodicSkipped, "periodic skipped", time.Minute, "a periodic job has missed a launch", ""},
	{PeriodicFailing, "periodic failing", 0, "the latest launches of a periodic job failed", ""},
	{GhostAlloc, "ghost alloc", 30 * time.Second, "an allocation left the server while it was running", ""},
	{OrphanService, "orphan service", 2 * time.Minute, "a service registration has outlived its allocation", ""},
	{NodeIneligible, "node ineligible", time.Hour, "a ready node is left closed to new work", ""},
	{Stopping, "stopping", 0, "an allocation is meant to stop and is within its time", ""},
	{GCBacklog, "GC backlog", 0, "finished objects pile up on the servers", ""},
}

// Catalogue lists every rule.
func Catalogue() []About { return slices.Clone(catalogue) }

// About describes the rule, if there is one of that ID.
func (r Rule) About() (About, bool) {
	if i := r.position(); i >= 0 {
		return catalogue[i], true
	}
	return About{Rule: r, Title: string(r)}, false
}

// Title is the rule's name in words.
func (r Rule) Title() string {
	about, _ := r.About()
	return about.Title
}

func (r Rule) position() int {
	for i := range catalogue {
		if catalogue[i].Rule == r {
			return i
		}
	}
	return -1
}
