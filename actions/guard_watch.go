package actions

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"drover/clock"
	"drover/cluster"
	"drover/crash"
	"drover/human"
)

// watchPauseFactor keeps the counts of a large drain to a small share of the time.
const watchPauseFactor = 10

// watchPromises counts who serves while Nomad stops copies by itself, and reports a group
// that falls below its promise. Nomad's drainer takes the next copy once the replacement
// has any verdict on its health, a bad one included, and never looks at a check again.
func (r *Run) watchPromises(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer crash.Guard()
		var before map[groupKey]string
		pause := r.executor.timing.watchInterval
		isWarned := map[groupKey]bool{}
		for clock.Sleep(ctx, pause) == nil {
			began := time.Now()
			shortfalls := r.readShortfalls(ctx)
			pause = max(r.executor.timing.watchInterval, watchPauseFactor*time.Since(began))
			r.reportShortfalls(shortfalls, before, isWarned)
			before = shortfalls
		}
		r.setDetail("")
	})
	return func() {
		cancel()
		watcher.Wait()
	}
}

// reportShortfalls takes only those that two counts in a row have found, since a count is many reads.
func (r *Run) reportShortfalls(shortfalls, before map[groupKey]string, isWarned map[groupKey]bool) {
	var lasting []string
	for group, text := range shortfalls {
		if before[group] == "" {
			continue
		}
		lasting = append(lasting, text)
		if !isWarned[group] {
			isWarned[group] = true
			r.warn("At %s, %s.", time.Now().Format(time.TimeOnly), text)
		}
	}
	slices.Sort(lasting)
	r.setDetail(shortList(lasting))
}

// readShortfalls words each watched group that is below its promise. A copy whose
// health is in doubt counts, and a read that fails finds nothing.
func (r *Run) readShortfalls(ctx context.Context) map[groupKey]string {
	r.guard.mu.Lock()
	groups := slices.Concat(slices.Collect(maps.Values(r.guard.watched))...)
	r.guard.mu.Unlock()
	groups = filter(groups, func(group groupKey) bool {
		promise, _ := r.plan.promiseFor(group)
		return promise.AtLeast > 0
	})
	reading, err := r.guard.reader.read(ctx, groups)
	if err != nil {
		return nil
	}
	shortfalls := map[groupKey]string{}
	for _, group := range groups {
		promise, _ := r.plan.promiseFor(group)
		job := reading.snap.Job(group.job)
		if spec := job.Group(group.name); spec == nil || job.Stop || spec.Count < promise.AtLeast {
			continue // somebody wants fewer now
		}
		copies := reading.judge(group, promise.Unseen, noSince)
		idle := filter(copies, func(c copyState) bool { return !c.mayBeServing() })
		left := len(copies) - len(idle)
		if left >= promise.AtLeast {
			continue
		}
		shortfalls[group] = cleanf("%s is down to %s, where the plan said %d", group, human.Count(left, "serving copy"), promise.AtLeast)
		if len(idle) > 0 {
			shortfalls[group] += " (" + shortList(mapSlice(idle, copyState.describe)) + ")"
		}
	}
	return shortfalls
}

// setDetail gives news that belongs to no step, or with an empty text takes it back.
func (r *Run) setDetail(detail string) {
	if r.Latest().Detail != detail {
		r.update(func(p *Progress) { p.Detail = detail })
	}
}

// awaitMirror gives the mirror a moment to show the latest change that the guard has read,
// so that a new plan is not made from the picture that the old one was.
func (r *Run) awaitMirror(ctx context.Context) {
	if r.guard.reading == nil || r.executor.latestSnapshot() == nil {
		return
	}
	var allocs []*cluster.Alloc
	for _, group := range r.guard.readingGroups {
		allocs = append(allocs, r.guard.reading.snap.JobAllocs(group.job)...)
	}
	allocs = append(allocs, r.guard.newWork...)
	if len(allocs) == 0 {
		return
	}
	latest := slices.MaxFunc(allocs, func(x, y *cluster.Alloc) int { return cmp.Compare(x.ModifyIndex, y.ModifyIndex) })
	ctx, cancel := context.WithTimeout(ctx, r.executor.timing.mirrorLag)
	defer cancel()
	for {
		mirrored := r.executor.latestSnapshot().Alloc(latest.ID)
		if mirrored != nil && mirrored.ModifyIndex >= latest.ModifyIndex || clock.Sleep(ctx, r.executor.timing.minPollInterval) != nil {
			return
		}
	}
}
