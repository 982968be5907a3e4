package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"drover/clock"
	"drover/nomad"
)

// timing is how long the executor waits for things that have no limit of their own.
type timing struct {
	callTimeout   time.Duration // for an answer; Nomad itself waits 5 s for a leader
	effectTimeout time.Duration // for a change to show
	outageTimeout time.Duration // for a server to come back, which outlasts an election
	// firstProbeTimeout is shorter than outageTimeout, so that a read which hangs on a
	// frozen leader is tried again. Once it has passed, probes get callTimeout.
	firstProbeTimeout time.Duration
	busyTimeout       time.Duration // in place of outageTimeout, while a server turns requests away
	stopGrace         time.Duration // for the call under way, after the run is stopped
	nodeTimeout       time.Duration // for a node to answer; a call to a frozen one would hang for 24 s
	// recoveryTimeout is for a copy to serve again. It outlasts the default delay of a task's restart.
	recoveryTimeout time.Duration
	// watchInterval is the shortest pause between two counts of who serves during a drain.
	watchInterval time.Duration
	mirrorLag     time.Duration // for the mirror to catch up, before what it shows halts a run
	// orphanRecheckDelay parts the two reads that prove a registration orphaned.
	orphanRecheckDelay time.Duration
	// returnSettleTime is how long a rolled node must keep answering before it counts as back.
	returnSettleTime time.Duration
	minPollInterval  time.Duration
	maxPollInterval  time.Duration
}

var defaultTiming = timing{
	callTimeout:        15 * time.Second,
	effectTimeout:      10 * time.Second,
	outageTimeout:      15 * time.Second,
	firstProbeTimeout:  7 * time.Second,
	busyTimeout:        2 * time.Minute,
	stopGrace:          3 * time.Second,
	nodeTimeout:        4 * time.Second,
	recoveryTimeout:    20 * time.Second,
	watchInterval:      time.Second,
	mirrorLag:          3 * time.Second,
	orphanRecheckDelay: 3 * time.Second,
	returnSettleTime:   3 * time.Second,
	minPollInterval:    100 * time.Millisecond,
	maxPollInterval:    time.Second,
}

// probe reads the cluster, and reports whether what is awaited has happened.
type probe func(context.Context) (bool, error)

// noTimeout lets pollUntil wait for ever.
const noTimeout time.Duration = 0

// errPollTimeout is a wait that has reached its timeout.
var errPollTimeout = errors.New("overdue")

// pollUntil repeats a probe until it is satisfied or ends the step. It rides out
// a short loss of the server.
func (s *stepRun) pollUntil(ctx context.Context, timeout time.Duration, isDone probe) error {
	began := time.Now()
	interval := s.timing.minPollInterval
	probeTimeout := s.timing.firstProbeTimeout
	var outage outage
	for {
		askedAt := time.Now()
		probeCtx, cancel := context.WithTimeout(ctx, probeTimeout)
		done, err := isDone(probeCtx)
		if probeCtx.Err() != nil {
			probeTimeout = s.timing.callTimeout
		}
		cancel()
		switch {
		case err == nil && done:
			return nil
		case isStepError(err):
			return err
		case nomad.IsDenied(err):
			return s.explainDenied(ctx, err)
		case ctx.Err() != nil:
			return ctx.Err()
		case nomad.IsNotFound(err):
			return s.notFoundError(err)
		case err != nil:
			outage.record(askedAt, err)
			if outage.isTooLong(s.timing) {
				return fmt.Errorf("lost the server: %w", err)
			}
			s.setDetail("no answer from the server, still trying: %v", err)
		case timeout > 0 && time.Since(began) > timeout:
			return errPollTimeout
		default:
			outage.end()
		}
		if err := clock.Sleep(ctx, interval); err != nil {
			return err
		}
		interval = min(interval*3/2, s.timing.maxPollInterval)
	}
}

// outage is a series of failed probes.
type outage struct {
	began       time.Time
	silentSince time.Time // began, or the latest time that a server answered "busy"
}

func (o *outage) record(askedAt time.Time, err error) {
	if o.began.IsZero() {
		o.began = askedAt
		o.silentSince = askedAt
	}
	if nomad.IsBusy(err) {
		o.silentSince = time.Now()
	}
}

func (o *outage) isTooLong(t timing) bool {
	return time.Since(o.silentSince) >= t.outageTimeout || time.Since(o.began) >= t.busyTimeout
}

func (o *outage) end() { *o = outage{} }

// explainDenied says so if a read was refused because the token is no longer valid.
func (s *stepRun) explainDenied(ctx context.Context, refusal error) error {
	ctx, cancel := context.WithTimeout(ctx, s.timing.firstProbeTimeout)
	defer cancel()
	return cmp.Or(s.client.TokenProblem(ctx, refusal), refusal)
}

func (s *stepRun) notFoundError(err error) error {
	if !s.Op.OnlyWaits() && !s.wasSent {
		return targetChanged("Nomad no longer knows it")
	}
	return fmt.Errorf("it vanished from the server: %w", err)
}

// recheck reads the target again just before a change, retrying while the server
// is away. The check returns targetChanged or stepSkipped to prevent the change.
func (s *stepRun) recheck(ctx context.Context, check func(context.Context) error) error {
	return s.pollUntil(ctx, noTimeout, func(ctx context.Context) (bool, error) { return true, check(ctx) })
}
