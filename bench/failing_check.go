package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"

	"drover/bench/rig"
)

// checkResults is what drover achieves and costs with a number of services that have a check.
type checkResults struct {
	serviceCount int
	idle         usage
	// findingDelay is the time from the failure of every copy of one service until its finding shows.
	findingDelay timings
	peakMiB      float64
}

// runChecks measures with the services of -checked, and then with a check on every service.
func (b *bench) runChecks(ctx context.Context) error {
	allocCount := slices.Max(b.allocCounts)
	if err := b.fillServer(ctx, allocCount); err != nil {
		return err
	}
	few, err := b.measureChecks(ctx)
	if err != nil {
		return err
	}
	b.logf("giving every service a check")
	if err := b.rig.AddChecks(ctx, allocCount/rig.AllocsPerJob); err != nil {
		return err
	}
	all, err := b.measureChecks(ctx)
	if err != nil {
		return err
	}
	if err := b.printEnvironment(ctx); err != nil {
		return err
	}
	printHeader("Services with a check", "Until the finding", "Own CPU, idle", "The server's CPU", "Peak memory")
	few.print()
	all.print()
	return nil
}

func (r checkResults) print() {
	printRow(fmt.Sprint(r.serviceCount), r.findingDelay.String(),
		formatNumber(r.idle.cpuPercent, "%"), formatNumber(r.idle.serverCPUPercent, "%"), formatNumber(r.peakMiB, " MiB"))
}

func (b *bench) measureChecks(ctx context.Context) (r checkResults, err error) {
	jobs := b.rig.CheckedJobs()
	rand.Shuffle(len(jobs), func(i, j int) { jobs[i], jobs[j] = jobs[j], jobs[i] })
	r.serviceCount = len(jobs)
	b.logf("drover, with %d services that have a check", len(jobs))
	s, err := b.startAndLoad(ctx, b.droverProgram())
	if err != nil {
		return r, err
	}
	defer s.close()
	r.idle, err = b.measureIdleUsage(ctx, s)
	if err != nil {
		return r, err
	}
	s.Type(s.problemsKey)
	r.findingDelay, err = sample(func() (time.Duration, error) {
		job := jobs[0]
		jobs = jobs[1:]
		return b.timeFailingCheck(ctx, s, job)
	})
	r.peakMiB = peakMiB(s.pid())
	return r, err
}

// timeFailingCheck lets the check pass again afterwards.
func (b *bench) timeFailingCheck(ctx context.Context, s *session, job string) (time.Duration, error) {
	finding := regexp.MustCompile(`check failing +` + regexp.QuoteMeta(job))
	b.rig.FailCheck(job)
	defer b.rig.PassCheck(job)
	start := time.Now()
	err := s.await(ctx, "the failing check of "+job, finding.MatchString)
	return time.Since(start), err
}
