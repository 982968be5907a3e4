package rig

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"drover/clock"

	"github.com/hashicorp/nomad/api"
	"golang.org/x/sync/errgroup"
)

// Churn restarts a task in perSecond allocations every second, until the context
// ends. It returns the rate that it reached, which is lower if the server lags.
func (r *Rig) Churn(ctx context.Context, perSecond int) (reached float64, err error) {
	// Some connections stay free, so that Fail does not queue behind these updates.
	const inFlight = connections - 4
	if len(r.steady) < 10*inFlight {
		return 0, fmt.Errorf("updates need at least %d allocations", 10*inFlight)
	}
	var group errgroup.Group
	group.SetLimit(inFlight)
	begin, sent := time.Now(), 0
	for ; clock.Sleep(ctx, time.Until(begin.Add(time.Duration(sent)*time.Second/time.Duration(perSecond)))) == nil; sent++ {
		a := r.steady[r.nextChurn]
		r.nextChurn = (r.nextChurn + 1) % len(r.steady)
		group.Go(func() error {
			a.restart()
			return r.report(context.WithoutCancel(ctx), a)
		})
	}
	reached = float64(sent) / time.Since(begin).Seconds()
	return reached, group.Wait()
}

// Batches runs short batch jobs of PerJob allocations, one each interval, and
// has the server collect its garbage twice a minute, until the context ends. It
// returns how many allocations came and went.
func (r *Rig) Batches(ctx context.Context, interval time.Duration) (finished int, err error) {
	var previous []*Alloc
	collected := time.Now()
	for n, due := 0, time.Now(); clock.Sleep(ctx, time.Until(due)) == nil; n, due = n+1, due.Add(interval) {
		work := context.WithoutCancel(ctx)
		current, err := r.run(work, newJob(fmt.Sprintf("report-%06d", n), api.JobTypeBatch, datacenter(rand.IntN(len(r.nodes))), PerJob))
		for _, a := range previous {
			a.exit(0)
		}
		err = errors.Join(err, r.report(work, previous...))
		finished, previous = finished+len(previous), current
		if time.Since(collected) > 30*time.Second {
			collected, err = time.Now(), errors.Join(err, r.API.System().GarbageCollect())
		}
		if err != nil {
			return finished, err
		}
	}
	return finished, nil
}
