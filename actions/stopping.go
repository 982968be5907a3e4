package actions

import (
	"cmp"
	"slices"
	"time"

	"drover/cluster"
)

// stopping declares what an operation stops. The planner derives the plan's
// promises from it, and the guard holds each step to them.
type stopping struct {
	// copies lists the allocations that a step stops. The snapshot is the mirror's
	// when planning. In a run it holds fresh reads of the step's target and of the
	// target's allocations, and nothing else.
	copies func(*Step, *cluster.Snapshot) []*cluster.Alloc
	// atOnce is how many copies of a group Nomad stops before it waits for their
	// replacements. If it is nil or gives 0, Nomad stops them all, and waits for no batch work.
	atOnce func(*Step, *cluster.Group) int
	// comesBack means that the target's later steps wait until what was stopped serves again.
	comesBack bool
	// inAnyOrder lets a run take a target early whose check has begun to fail.
	inAnyOrder bool
}

// What the operations stop.
var (
	restartStops   = &stopping{copies: targetAlloc, comesBack: true, inAnyOrder: true}
	duplicateStops = &stopping{copies: targetAlloc}
	drainStops     = &stopping{copies: allocsStoppedByDrain, atOnce: drainedAtOnce, comesBack: true}
	promotionStops = &stopping{copies: allocsStoppedByPromotion, atOnce: promotedAtOnce}
)

// limit is atOnce for a group that may be nil.
func (s *stopping) limit(step *Step, group *cluster.Group) int {
	if s.atOnce == nil {
		return 0
	}
	return s.atOnce(step, cmp.Or(group, &cluster.Group{}))
}

// downAtOnce is how many of some stopped copies are down at the same time. The
// group, which may be nil, has that many copies in all that are meant to run.
func (s *stopping) downAtOnce(step *Step, group *cluster.Group, stopped, copies int) int {
	limit := s.limit(step, group)
	if limit == 0 {
		return stopped
	}
	if step.Target.Kind == cluster.KindNode && group != nil {
		return downAtOnceInDrain(step, group, limit, stopped, copies)
	}
	return min(stopped, limit)
}

// downAtOnceInDrain follows Nomad's drainer, which keeps count - max_parallel copies
// that have a verdict on their health, and takes all the others.
func downAtOnceInDrain(step *Step, group *cluster.Group, maxParallel, stopped, copies int) int {
	if migratesWithoutChecks(group) || migratesOnlyAtDeadline(group) {
		return stopped
	}
	// Canaries are copies above the count.
	limit := maxParallel + max(copies-group.Count, 0)
	if stopped <= limit {
		return stopped
	}
	// At a drain's deadline Nomad stops all that are left, and it may wait this long for each round before.
	rounds := (stopped - 1) / maxParallel
	deadline := time.Duration(step.Args.Deadline)
	if deadline > 0 && deadline < time.Duration(rounds)*group.Migrate.HealthyDeadline {
		return stopped
	}
	return limit
}

// migratesWithoutChecks reports whether a drain takes the next copy before the checks of the last one pass.
func migratesWithoutChecks(group *cluster.Group) bool {
	return group.Migrate.HealthCheck == "task_states" && hasChecks(group)
}

// migratesOnlyAtDeadline reports whether a group has a migrate block with max_parallel = 0.
func migratesOnlyAtDeadline(group *cluster.Group) bool {
	return group.Migrate.HealthCheck != "" && group.Migrate.MaxParallel == 0
}

func hasChecks(group *cluster.Group) bool {
	return slices.ContainsFunc(group.Services, func(s cluster.ServiceSpec) bool { return len(s.Checks) > 0 })
}

// isPromised reports whether stopping a copy counts against a promise. Batch work
// serves nobody, and a node's system work is there to serve that node.
func isPromised(step *Step, a *cluster.Alloc) bool {
	isOfStoppedNode := step.Target.Kind == cluster.KindNode && a.JobType.RunsOnEveryNode()
	return !a.JobType.IsBatch() && !isOfStoppedNode
}

func targetAlloc(step *Step, snap *cluster.Snapshot) []*cluster.Alloc {
	if a := snap.Alloc(step.Target.ID); a != nil {
		return []*cluster.Alloc{a}
	}
	return nil
}

// allocsStoppedByDrain is empty for a change that gives a drain under way more time.
func allocsStoppedByDrain(step *Step, snap *cluster.Snapshot) []*cluster.Alloc {
	if step.Args.Extends {
		return nil
	}
	return filter(snap.NodeAllocs(step.Target.ID), func(a *cluster.Alloc) bool {
		return isMeantToRun(a) && (a.JobType != cluster.SystemJob || !step.Args.IgnoreSystem)
	})
}

func drainedAtOnce(step *Step, group *cluster.Group) int {
	if step.Args.Deadline < 0 {
		return 0
	}
	return max(group.Migrate.MaxParallel, 1)
}

func allocsStoppedByPromotion(step *Step, snap *cluster.Snapshot) []*cluster.Alloc {
	d := snap.Deployment(step.Target.ID)
	if d == nil {
		return nil
	}
	return filter(snap.JobAllocs(d.JobKey()), func(a *cluster.Alloc) bool {
		awaitsPromotion := func(g cluster.DeploymentGroup) bool { return g.Name == a.Group && g.AwaitsPromotion() }
		return isMeantToRun(a) && a.JobVersion != d.JobVersion && slices.ContainsFunc(d.Groups, awaitsPromotion)
	})
}

// promotedAtOnce is one old copy for each canary, and the first batch of the rollout.
func promotedAtOnce(_ *Step, group *cluster.Group) int {
	return group.Update.Canary + group.Update.MaxParallel
}

// groupKey names a task group.
type groupKey struct {
	job  cluster.JobKey
	name string
}

func groupOf(a *cluster.Alloc) groupKey { return groupKey{job: a.JobKey(), name: a.Group} }

// groupsOf lists the groups of some allocations, each once.
func groupsOf(allocs []*cluster.Alloc) []groupKey {
	var groups []groupKey
	for _, a := range allocs {
		groups = appendUnique(groups, groupOf(a))
	}
	return groups
}

// String reads "web.app@prod".
func (k groupKey) String() string { return k.job.GroupName(k.name) }

func (k groupKey) holds(a *cluster.Alloc) bool { return groupOf(a) == k }
