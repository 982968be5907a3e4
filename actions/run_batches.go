package actions

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"drover/cluster"
	"drover/crash"
)

// batch holds, for each of its targets, the indexes of that target's steps.
type batch [][]int

// batchesOf splits a plan's steps by batch and target.
func batchesOf(steps []Step) []batch {
	var batches []batch
	var positions map[Target]int
	for i := range steps {
		if i == 0 || steps[i].Batch != steps[i-1].Batch {
			batches = append(batches, nil)
			positions = map[Target]int{}
		}
		current := &batches[len(batches)-1]
		position, isListed := positions[steps[i].Target]
		if !isListed {
			position = len(*current)
			positions[steps[i].Target] = position
			*current = append(*current, nil)
		}
		(*current)[position] = append((*current)[position], i)
	}
	return batches
}

func (r *Run) executeBatches(ctx context.Context) {
	pending := batchesOf(r.plan.Steps)
	for len(pending) > 0 && ctx.Err() == nil && r.haltedBy() == nil {
		pending = r.failingFirst(ctx, pending)
		r.executeBatch(ctx, pending[0])
		pending = pending[1:]
	}
}

// failingFirst makes the next batch of copies whose checks fail, if there are any in
// the groups that are next. A read that fails changes nothing: the guard reads again.
func (r *Run) failingFirst(ctx context.Context, pending []batch) []batch {
	firstStep := func(stepIndexes []int) *Step { return &r.plan.Steps[stepIndexes[0]] }
	var groups []groupKey
	for _, stepIndexes := range pending[0] {
		step := firstStep(stepIndexes)
		if stops := operations[step.Op].stops; stops == nil || !stops.inAnyOrder {
			return pending
		}
		groups = appendUnique(groups, groupKey{job: cluster.JobKey{Namespace: step.Target.Namespace, ID: step.Args.Job}, name: step.Args.Group})
	}
	if len(pending) == 1 && len(pending[0]) == 1 {
		return pending
	}
	isFailing := r.readFailingCopies(ctx, groups)
	var first batch
	var rest []batch
	for _, b := range pending {
		var kept batch
		for _, stepIndexes := range b {
			if isFailing[firstStep(stepIndexes).Target.ID] && len(first) < len(pending[0]) {
				first = append(first, stepIndexes)
			} else {
				kept = append(kept, stepIndexes)
			}
		}
		rest = append(rest, kept)
	}
	return filter(slices.Insert(rest, 0, first), func(b batch) bool { return len(b) > 0 })
}

// readFailingCopies gives the IDs of the copies that fail a check.
func (r *Run) readFailingCopies(ctx context.Context, groups []groupKey) map[string]bool {
	r.guard.mu.Lock()
	defer r.guard.mu.Unlock()
	reading, err := r.guard.read(ctx, groups)
	if err != nil {
		return nil
	}
	isFailing := map[string]bool{}
	for _, group := range groups {
		for _, c := range reading.judge(group, r.excusedHealth(reading, group), noSince) {
			isFailing[c.ID] = c.FailingCheck != nil
		}
	}
	return isFailing
}

// executeBatch runs the steps of different targets side by side.
func (r *Run) executeBatch(ctx context.Context, b batch) {
	var targets errgroup.Group
	for _, i := range slices.Concat(b...) {
		if limit := operations[r.plan.Steps[i].Op].maxParallel; limit > 0 {
			targets.SetLimit(limit)
		}
	}
	for _, stepIndexes := range b {
		targets.Go(func() error {
			defer crash.Guard()
			r.executeTarget(ctx, stepIndexes)
			return nil
		})
	}
	_ = targets.Wait() // steps report their errors through the run
}
