package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"drover/bench/rig"
	"drover/clock"
)

// failingJob holds the allocations that are made to fail. Its name sorts before
// every other job's, so they are on the first screen.
const failingJob = "alarm"

// warmUpDuration keeps what a program does once, after its start, out of its idle cost.
// For drover that is history's first moment, and the first reading of each check.
const warmUpDuration = 30 * time.Second

// usage is what a program costs over a window.
type usage struct {
	cpuPercent, serverCPUPercent float64
	serverMBPerMinute            float64
	terminalBytesPerSecond       float64
	updatesPerSecond             float64
	// failureDelay is the time from an allocation's failure until the screen shows it.
	failureDelay timings
}

// results is everything about one program at one size.
type results struct {
	program
	timeToFirstScreen, timeToLoad timings
	keys                          keyResults
	// idle and busy are measured on the list of allocations.
	idle, busy     usage
	busyOnProblems usage
	peakMiB        float64
}

func (b *bench) measureProgram(ctx context.Context, p program) (r results, err error) {
	r.program = p
	allocsToFail, err := b.rig.AddService(ctx, failingJob, 2*maxSamples)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, b.rig.RemoveService(ctx, failingJob, allocsToFail)) }()

	b.logf("%s: starting", p.name)
	s, err := b.measureStartup(ctx, &r)
	if err != nil {
		return r, err
	}
	defer s.close()

	b.logf("%s: idle", p.name)
	r.idle, err = b.measureIdleUsage(ctx, s)
	if err != nil {
		return r, err
	}
	if !p.isVariant {
		b.logf("%s: keys and failures", p.name)
		r.keys, err = measureKeys(ctx, s)
		if err != nil {
			return r, err
		}
		r.idle.failureDelay, err = b.measureFailureDelay(ctx, s, allocsToFail[:maxSamples])
		if err != nil {
			return r, err
		}
	}
	b.logf("%s: busy", p.name)
	r.busy, err = b.measureBusyUsage(ctx, s, allocsToFail[maxSamples:])
	if err != nil {
		return r, err
	}
	if p.problemsKey != "" {
		b.logf("%s: busy, on its problems", p.name)
		s.Type(p.problemsKey)
		s.listPattern = problemsColumnsPattern
		r.busyOnProblems, err = b.measureBusyUsage(ctx, s, nil)
		if err != nil {
			return r, err
		}
	}
	r.peakMiB = peakMiB(s.pid())
	return r, nil
}

// measureStartup starts the program several times, records the times in r, and
// returns the last session, which still runs.
func (b *bench) measureStartup(ctx context.Context, r *results) (*session, error) {
	var s *session
	restart := func() (time.Duration, error) {
		if s != nil {
			s.close()
		}
		var err error
		s, err = b.startAndLoad(ctx, r.program)
		if err != nil {
			return 0, err
		}
		r.timeToLoad = append(r.timeToLoad, time.Since(s.startedAt))
		return s.timeToFirstScreen, nil
	}
	var err error
	if r.isVariant {
		_, err = restart()
	} else {
		r.timeToFirstScreen, err = sample(restart)
	}
	slices.Sort(r.timeToLoad)
	return s, err
}

// startAndLoad starts a program once the server is idle, and waits until it has read everything.
func (b *bench) startAndLoad(ctx context.Context, p program) (*session, error) {
	if err := b.awaitIdleServer(ctx); err != nil {
		return nil, err
	}
	s, err := b.startSession(ctx, p)
	if err != nil {
		return nil, err
	}
	if err := s.awaitLoaded(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// measureUsage measures over a window. If during is not nil it runs meanwhile, and
// the window lasts at least until it returns.
func (b *bench) measureUsage(ctx context.Context, s *session, window time.Duration, during func() error) (usage, error) {
	serverPID := b.rig.Servers[0].PID()
	cpuBefore := cpuTime(s.pid())
	serverCPUBefore := cpuTime(serverPID)
	serverBytesBefore := b.relay.bytesFromServer.Load()
	terminalBytesBefore := s.BytesWritten()
	start := time.Now()
	if during != nil {
		if err := during(); err != nil {
			return usage{}, err
		}
	}
	if err := clock.Sleep(ctx, window-time.Since(start)); err != nil {
		return usage{}, err
	}
	elapsed := time.Since(start)
	u := usage{
		cpuPercent:             100 * (cpuTime(s.pid()) - cpuBefore).Seconds() / elapsed.Seconds(),
		serverCPUPercent:       100 * (cpuTime(serverPID) - serverCPUBefore).Seconds() / elapsed.Seconds(),
		serverMBPerMinute:      megabytes(b.relay.bytesFromServer.Load()-serverBytesBefore) / elapsed.Minutes(),
		terminalBytesPerSecond: float64(s.BytesWritten()-terminalBytesBefore) / elapsed.Seconds(),
	}
	// A program that has exited or lost its list would look very cheap.
	if residentMiB(s.pid()) == 0 {
		return u, fmt.Errorf("%s exited:\n%s", s.name, s.Text())
	}
	return u, s.await(ctx, "its list", s.listPattern.MatchString)
}

// measureIdleUsage takes a session that has just read everything.
func (b *bench) measureIdleUsage(ctx context.Context, s *session) (usage, error) {
	if err := clock.Sleep(ctx, warmUpDuration); err != nil {
		return usage{}, err
	}
	return b.measureUsage(ctx, s, b.idleWindow, nil)
}

// measureBusyUsage measures while tasks restart at the rate given by -rate.
func (b *bench) measureBusyUsage(ctx context.Context, s *session, allocsToFail []*rig.Alloc) (usage, error) {
	loadCtx, stopLoad := context.WithCancel(ctx)
	defer stopLoad()
	var load errgroup.Group
	var reachedPerSecond float64
	load.Go(func() (err error) {
		reachedPerSecond, err = b.rig.RestartTasks(loadCtx, b.updatesPerSecond)
		return err
	})

	var failureDelay timings
	u, err := b.measureUsage(ctx, s, b.busyWindow, func() (err error) {
		if len(allocsToFail) > 0 {
			failureDelay, err = b.measureFailureDelay(ctx, s, allocsToFail)
		}
		return err
	})
	stopLoad()
	err = errors.Join(err, load.Wait())
	u.failureDelay = failureDelay
	u.updatesPerSecond = reachedPerSecond
	return u, err
}

// failureProbe follows one allocation from its failure to the screen.
type failureProbe struct {
	// failedRow matches its row once that shows the failure.
	failedRow      *regexp.Regexp
	sentAt, seenAt time.Time
}

// measureFailureDelay times from the moment that a node sends a failure until its row
// says so. Failures come at random, without waiting for earlier ones. They are spread over
// at least one whole refresh of a program that polls, so that no phase is favoured.
func (b *bench) measureFailureDelay(ctx context.Context, s *session, allocs []*rig.Alloc) (timings, error) {
	const pollRefresh = 8 * time.Second // of drover -poll, at 30,000 allocations
	spread := max(pollRefresh, s.timeToFirstScreen+2*time.Second)
	slot := spread / time.Duration(len(allocs))
	var probes []*failureProbe
	group, ctx := errgroup.WithContext(ctx)
	for i, alloc := range allocs {
		probe := &failureProbe{failedRow: regexp.MustCompile(regexp.QuoteMeta(alloc.Name) + `[^│\n]*\b` + s.failedText)}
		probes = append(probes, probe)
		group.Go(func() error {
			if err := clock.Sleep(ctx, time.Duration(i)*slot+rand.N(slot)); err != nil {
				return err
			}
			probe.sentAt = time.Now()
			return b.rig.Fail(ctx, alloc)
		})
	}
	group.Go(func() error {
		return s.await(ctx, "every failure", func(screen string) bool { return markSeen(probes, screen) })
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var delays timings
	for _, probe := range probes {
		delays = append(delays, probe.seenAt.Sub(probe.sentAt))
	}
	slices.Sort(delays)
	if delays[0] < 0 {
		return nil, fmt.Errorf("%s showed a failure before it happened:\n%s", s.name, s.Text())
	}
	return delays, nil
}

// markSeen sets seenAt for the failures that the screen shows for the first time.
func markSeen(probes []*failureProbe, screen string) (areAllSeen bool) {
	now := time.Now()
	for _, probe := range probes {
		if probe.seenAt.IsZero() && probe.failedRow.MatchString(screen) {
			probe.seenAt = now
		}
	}
	return !slices.ContainsFunc(probes, func(probe *failureProbe) bool { return probe.seenAt.IsZero() })
}
