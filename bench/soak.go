package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"drover/clock"
	"drover/sandbox"
)

const (
	batchJobInterval = 500 * time.Millisecond
	soakRows         = 20
	// Each row is a median of readingsPerRow, since Go's collector makes single readings jump.
	readingsPerRow = 15
)

// runSoak keeps drover open while batch jobs come and go, and prints its memory over time.
func (b *bench) runSoak(ctx context.Context) error {
	allocCount := b.allocCounts[0]
	if err := errors.Join(b.printEnvironment(ctx), b.fillServer(ctx, allocCount)); err != nil {
		return err
	}
	s, err := b.startSession(ctx, b.droverProgram())
	if err != nil {
		return err
	}
	defer s.close()

	// The load and the readings stop as soon as either ends.
	loadCtx, stop := context.WithCancel(ctx)
	defer stop()
	var load errgroup.Group
	var finishedAllocs int
	load.Go(func() (err error) {
		defer stop()
		finishedAllocs, err = b.rig.RunBatchJobs(loadCtx, batchJobInterval)
		return err
	})
	printErr := b.printMemoryTable(loadCtx, s)
	stop()
	if err := errors.Join(load.Wait(), printErr); err != nil {
		return err
	}
	fmt.Printf("\n%d batch allocations came and went, beside %d that stayed. Peak memory was %.0f MiB.\n",
		finishedAllocs, allocCount, peakMiB(s.pid()))
	return nil
}

func (b *bench) printMemoryTable(ctx context.Context, s *session) error {
	printHeader("After", "Resident memory", "Jobs on the server")
	for row := 1; row <= soakRows; row++ {
		resident, err := medianResidentMiB(ctx, s, b.soakDuration/soakRows)
		if err != nil {
			return err
		}
		jobs, _, err := b.rig.API.Jobs().List(sandbox.QueryOptions(ctx, ""))
		if err != nil {
			return err
		}
		elapsed := time.Duration(row) * b.soakDuration / soakRows
		printRow(elapsed.String(), formatNumber(resident, " MiB"), strconv.Itoa(len(jobs)))
	}
	return nil
}

func medianResidentMiB(ctx context.Context, s *session, window time.Duration) (float64, error) {
	var readings []float64
	for range readingsPerRow {
		if err := clock.Sleep(ctx, window/readingsPerRow); err != nil {
			return 0, err
		}
		readings = append(readings, residentMiB(s.pid()))
	}
	slices.Sort(readings)
	if readings[0] == 0 {
		return 0, fmt.Errorf("drover exited:\n%s", s.Text())
	}
	return readings[readingsPerRow/2], nil
}
