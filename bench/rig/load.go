package rig

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/hashicorp/nomad/api"
	"golang.org/x/sync/errgroup"

	"drover/clock"
)

const (
	// maxRestartsInFlight leaves some connections free, so that Fail does not queue behind restarts.
	maxRestartsInFlight = poolSize - 4
	// minAllocsToRestart keeps an allocation's turn from coming again while its last update is in flight.
	minAllocsToRestart = 10 * maxRestartsInFlight
	// gcInterval is how often RunBatchJobs has the server collect its garbage.
	gcInterval = 30 * time.Second
)

// RestartTasks restarts a task in perSecond allocations every second, until the context
// ends. It returns the rate that it reached, which is lower if the server lags.
func (r *Rig) RestartTasks(ctx context.Context, perSecond int) (reachedPerSecond float64, err error) {
	if len(r.restartable) < minAllocsToRestart {
		return 0, fmt.Errorf("updates need at least %d allocations", minAllocsToRestart)
	}
	var group errgroup.Group
	group.SetLimit(maxRestartsInFlight)
	start := time.Now()
	sent := 0
	for {
		due := start.Add(time.Duration(sent) * time.Second / time.Duration(perSecond))
		if !sleepUntil(ctx, due) {
			break
		}
		alloc := r.restartable[r.nextToRestart]
		r.nextToRestart = (r.nextToRestart + 1) % len(r.restartable)
		group.Go(func() error {
			alloc.markRestarted()
			return r.sendUpdates(context.WithoutCancel(ctx), alloc)
		})
		sent++
	}
	reachedPerSecond = float64(sent) / time.Since(start).Seconds()
	return reachedPerSecond, group.Wait()
}

// RunBatchJobs runs batch jobs of AllocsPerJob allocations, until the context ends. One
// starts each interval, and the one before it then completes.
func (r *Rig) RunBatchJobs(ctx context.Context, interval time.Duration) (finishedAllocs int, err error) {
	// A round that has begun is finished, so that the end of the context is no error.
	roundCtx := context.WithoutCancel(ctx)
	var previous []*Alloc
	start := time.Now()
	lastGC := start
	for round := 0; ; round++ {
		due := start.Add(time.Duration(round) * interval)
		if !sleepUntil(ctx, due) {
			break
		}
		datacenter := datacenterOf(rand.IntN(len(r.nodes)))
		job := newJob(fmt.Sprintf("report-%06d", round), api.JobTypeBatch, datacenter, AllocsPerJob)
		current, err := r.runJobs(roundCtx, job)
		for _, alloc := range previous {
			alloc.markExited(0)
		}
		err = errors.Join(err, r.sendUpdates(roundCtx, previous...))
		finishedAllocs += len(previous)
		previous = current
		if time.Since(lastGC) > gcInterval {
			lastGC = time.Now()
			err = errors.Join(err, r.API.System().GarbageCollect())
		}
		if err != nil {
			return finishedAllocs, err
		}
	}
	return finishedAllocs, nil
}

// sleepUntil returns false if the context ends first, which is how a load is stopped.
func sleepUntil(ctx context.Context, due time.Time) (isDue bool) {
	return clock.Sleep(ctx, time.Until(due)) == nil
}
