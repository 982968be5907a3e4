package main

import (
	"context"
	"fmt"
)

// Round trips depend on the number of jobs and nodes, and not on that of allocations.
const (
	farJobs         = 500
	farAllocsPerJob = 2
)

// runFar times check nearby, and across a link with a delay.
func (b *bench) runFar(ctx context.Context) error {
	b.logf("filling the server with %d jobs and %d nodes", farJobs, farJobs)
	if err := b.rig.GrowJobs(ctx, farJobs, farAllocsPerJob); err != nil {
		return err
	}
	near, err := b.timeCheck(ctx)
	if err != nil {
		return err
	}
	b.relay.roundTrip.Store(int64(b.roundTrip))
	far, err := b.timeCheck(ctx)
	if err != nil {
		return err
	}
	if err := b.printEnvironment(ctx); err != nil {
		return err
	}
	fmt.Printf("\n| `check` on %d jobs and %d nodes | drover |\n|---|---|\n", farJobs, farJobs)
	fmt.Printf("| Nearby | %s |\n| %s away | %s |\n", near, b.roundTrip, far)
	fmt.Printf("| The difference, in round trips | %d |\n", (far.median()-near.median())/b.roundTrip)
	return nil
}
