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

// A timing is repeated maxSamples times, or only minSamples if that takes longer than sampleBudget.
// A large server collects its garbage during some starts and not others, so
// those need many samples, slow as they are.
const (
	minSamples, maxSamples = 5, 9
	sampleBudget           = 70 * time.Second
)

// canaryJob sorts before every other job, so its allocations are on the first screen.
const canaryJob = "alarm"

// timings is one measurement, repeated, in rising order.
type timings []time.Duration

func (t timings) median() time.Duration { return t[len(t)/2] }

func sample(once func() (time.Duration, error)) (all timings, err error) {
	for began := time.Now(); len(all) < minSamples || len(all) < maxSamples && time.Since(began) < sampleBudget; {
		took, err := once()
		if err != nil {
			return nil, err
		}
		all = append(all, took)
	}
	slices.Sort(all)
	return all, nil
}

// usage is what a program costs over a window.
type usage struct {
	cpuPercent, serverCPUPercent float64
	serverMBPerMinute            float64
	terminalBytesPerSecond       float64
	updatesPerSecond             float64
	failure                      timings
}

// results is everything about one program at one size.
type results struct {
	program
	firstScreen, loaded     timings
	firstKey, lastKey       timings
	broadKey                timings
	idle, busy              usage
	onProblems              usage
	peakMiB, cursorMoveSize float64
}

func (b *bench) measure(ctx context.Context, p program) (r results, err error) {
	r.program = p
	canaries, err := b.rig.AddService(ctx, canaryJob, 2*maxSamples)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, b.rig.RemoveService(ctx, canaryJob, canaries)) }()

	b.say("%s: starting", p.name)
	s, err := b.measureStart(ctx, &r)
	if err != nil {
		return r, err
	}
	defer s.close()

	b.say("%s: idle", p.name)
	if r.idle, err = b.watch(ctx, s, b.idle, nil); err != nil {
		return r, err
	}
	if !p.onlyBytes {
		b.say("%s: keys and failures", p.name)
		if err := measureKeys(ctx, s, &r); err != nil {
			return r, err
		}
		if r.idle.failure, err = b.measureFailures(ctx, s, canaries[:maxSamples]); err != nil {
			return r, err
		}
	}
	b.say("%s: busy", p.name)
	if r.busy, err = b.watchBusy(ctx, s, canaries[maxSamples:]); err == nil && s.toProblems != "" {
		b.say("%s: busy, on its problems", p.name)
		s.Type(s.toProblems)
		s.proof = problemsTitle
		r.onProblems, err = b.watchBusy(ctx, s, nil)
	}
	r.peakMiB = peakMiB(s.pid())
	return r, err
}

// measureStart starts the program several times, and leaves it running the last time.
func (b *bench) measureStart(ctx context.Context, r *results) (s *session, err error) {
	start := func() (time.Duration, error) {
		if s != nil {
			s.close()
		}
		if err := b.awaitQuietServer(ctx); err != nil {
			return 0, err
		}
		if s, err = b.open(ctx, r.program); err != nil {
			return 0, err
		}
		err = s.awaitLoaded(ctx)
		r.loaded = append(r.loaded, time.Since(s.began))
		return s.firstScreen, err
	}
	if r.onlyBytes {
		_, err = start()
	} else {
		r.firstScreen, err = sample(start)
	}
	slices.Sort(r.loaded)
	if err == nil {
		// What a program does once, after its start, does not belong to its idle cost.
		err = clock.Sleep(ctx, 2*time.Second)
	}
	if err != nil && s != nil {
		s.close()
	}
	return s, err
}

// watch measures over a window, or for as long as meanwhile takes if that is longer.
func (b *bench) watch(ctx context.Context, s *session, window time.Duration, meanwhile func() error) (usage, error) {
	server := b.rig.Servers[0].PID()
	cpu, serverCPU, received, written := cpuTime(s.pid()), cpuTime(server), b.relay.received.Load(), s.BytesWritten()
	began := time.Now()
	if meanwhile != nil {
		if err := meanwhile(); err != nil {
			return usage{}, err
		}
	}
	if err := clock.Sleep(ctx, window-time.Since(began)); err != nil {
		return usage{}, err
	}
	took := time.Since(began)
	u := usage{
		cpuPercent:             100 * (cpuTime(s.pid()) - cpu).Seconds() / took.Seconds(),
		serverCPUPercent:       100 * (cpuTime(server) - serverCPU).Seconds() / took.Seconds(),
		serverMBPerMinute:      float64(b.relay.received.Load()-received) / 1e6 / took.Minutes(),
		terminalBytesPerSecond: float64(s.BytesWritten()-written) / took.Seconds(),
	}
	// A program that has exited or lost its list would look very cheap.
	if residentMiB(s.pid()) == 0 {
		return u, fmt.Errorf("%s exited:\n%s", s.name, s.Text())
	}
	return u, s.await(ctx, "its list", s.proof.MatchString)
}

func (b *bench) watchBusy(ctx context.Context, s *session, canaries []*rig.Alloc) (usage, error) {
	churning, stop := context.WithCancel(ctx)
	defer stop()
	var reached float64
	churned := make(chan error, 1)
	go func() {
		var err error
		reached, err = b.rig.Churn(churning, b.rate)
		churned <- err
	}()
	var failure timings
	u, err := b.watch(ctx, s, b.busy, func() (err error) {
		if !s.onlyBytes && len(canaries) > 0 {
			failure, err = b.measureFailures(ctx, s, canaries)
		}
		return err
	})
	stop()
	err = errors.Join(err, <-churned)
	u.failure, u.updatesPerSecond = failure, reached
	return u, err
}

// measureFailures times from the moment that a node sends a failure until its row
// says so. Failures come at random and wait for nothing. They are spread over at
// least one whole refresh of a program that polls, so that no phase is favoured.
func (b *bench) measureFailures(ctx context.Context, s *session, canaries []*rig.Alloc) (timings, error) {
	slot := max(6*time.Second, s.firstScreen+2*time.Second) / time.Duration(len(canaries))
	sent, seen := make([]time.Time, len(canaries)), make([]time.Time, len(canaries))
	rows := make([]*regexp.Regexp, len(canaries))
	group, ctx := errgroup.WithContext(ctx)
	for i, victim := range canaries {
		rows[i] = regexp.MustCompile(regexp.QuoteMeta(victim.Name) + `[^│\n]*\b` + s.failed)
		group.Go(func() error {
			if err := clock.Sleep(ctx, time.Duration(i)*slot+rand.N(slot)); err != nil {
				return err
			}
			sent[i] = time.Now()
			return b.rig.Fail(ctx, victim)
		})
	}
	group.Go(func() error {
		return s.await(ctx, "every failure", func(screen string) bool {
			now := time.Now()
			for i, row := range rows {
				if seen[i].IsZero() && row.MatchString(screen) {
					seen[i] = now
				}
			}
			return !slices.ContainsFunc(seen, time.Time.IsZero)
		})
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var all timings
	for i := range canaries {
		all = append(all, seen[i].Sub(sent[i]))
	}
	if slices.Sort(all); all[0] < 0 {
		return nil, fmt.Errorf("%s showed a failure before it happened:\n%s", s.name, s.Text())
	}
	return all, nil
}
