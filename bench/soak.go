package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"drover/clock"
	"drover/sandbox"
)

// soakDrover keeps drover open while batch jobs come and go, and prints its
// memory twenty times. Each figure is a median, since the collector makes single ones jump.
func (b *bench) soakDrover(ctx context.Context) error {
	if err := errors.Join(b.printSetting(ctx), b.grow(ctx, b.sizes[0])); err != nil {
		return err
	}
	s, err := b.open(ctx, b.droverProgram())
	if err != nil {
		return err
	}
	defer s.close()

	working, stop := context.WithCancel(ctx)
	defer stop()
	var finished int
	worked := make(chan error, 1)
	go func() {
		defer stop()
		var err error
		finished, err = b.rig.Batches(working, 500*time.Millisecond)
		worked <- err
	}()

	err = b.printMemory(working, s)
	stop()
	if failed := <-worked; failed != nil || err != nil {
		return errors.Join(failed, err)
	}
	fmt.Printf("\n%d batch allocations came and went, beside %d that stayed. Peak memory was %.0f MiB.\n", finished, b.sizes[0], peakMiB(s.pid()))
	return nil
}

func (b *bench) printMemory(ctx context.Context, s *session) error {
	const lines, readings = 20, 15
	printHeader("After", "Resident memory", "Jobs on the server")
	for line := range time.Duration(lines) {
		var resident []float64
		for range readings {
			if err := clock.Sleep(ctx, b.soak/lines/readings); err != nil {
				return err
			}
			resident = append(resident, residentMiB(s.pid()))
		}
		if slices.Sort(resident); resident[0] == 0 {
			return fmt.Errorf("drover exited:\n%s", s.Text())
		}
		jobs, _, err := b.rig.API.Jobs().List(sandbox.Query(ctx, ""))
		if err != nil {
			return err
		}
		printRow(((line + 1) * b.soak / lines).String(), figure(resident[readings/2], " MiB").text, fmt.Sprint(len(jobs)))
	}
	return nil
}
