// Package poller reads what Nomad's servers do not know: health checks and usage.
//
// Nomad has no bulk call for either, so the poller asks the nodes about one
// allocation at a time, within a budget. Consul lists its checks all at once. A
// reading goes into the snapshot only when it differs from the one that is there.
package poller

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"drover/cluster"
	"drover/consul"
	"drover/crash"
	"drover/nomad"
)

// DefaultCallsPerSecond is the budget for calls to nodes.
const DefaultCallsPerSecond = 50

const (
	// firstPassLimit is how long the first report waits for a pass over the cluster.
	firstPassLimit = 4 * time.Second
	// The snapshot is reviewed less often as it grows: about once a second at 40,000 allocations.
	minReviewInterval      = 250 * time.Millisecond
	reviewIntervalPerAlloc = 20 * time.Microsecond
)

// Options says what a poller may call.
type Options struct {
	CallsPerSecond  int // 0 for the default
	NeverCallsNodes bool
	ConsulAddress   string           // empty for no Consul
	ConsulSettings  *consul.Settings // nil for Consul's own variables
}

// Poller holds what must outlive a connection, such as since when a check has failed.
type Poller struct {
	options Options
	focus   atomic.Pointer[cluster.Focus]

	copies map[string]*checkedCopy // by allocation ID
	nodes  map[string]*polledNode  // by node ID
	highs  map[string]*highUsage   // by allocation or node ID
	// usageAskedAt is by allocation or node ID too, and is kept only once there is a focus.
	usageAskedAt map[string]time.Time
}

// New returns a poller that has read nothing yet.
func New(options Options) *Poller {
	options.CallsPerSecond = cmp.Or(options.CallsPerSecond, DefaultCallsPerSecond)
	options.ConsulAddress = strings.TrimSpace(options.ConsulAddress)
	return &Poller{
		options: options,
		copies:  map[string]*checkedCopy{},
		nodes:   map[string]*polledNode{},
		highs:   map[string]*highUsage{},

		usageAskedAt: map[string]time.Time{},
	}
}

// CallsNodes reports whether its budget allows any call to a node.
func (p *Poller) CallsNodes() bool { return !p.options.NeverCallsNodes }

// SetFocus names what to read first. Any goroutine may call it.
func (p *Poller) SetFocus(focus cluster.Focus) { p.focus.Store(&focus) }

func (p *Poller) currentFocus() cluster.Focus {
	if focus := p.focus.Load(); focus != nil {
		return *focus
	}
	return cluster.Focus{}
}

// Session is one connection of a mirror, as a poller uses it.
type Session struct {
	Client *nomad.Client
	Latest func() *cluster.Snapshot
	// Write has a function change the mirror's records, in the order of the calls.
	Write func(func(*cluster.Builder))
	// Report replaces all that the poller has said is unchecked. The first call comes
	// after one pass over the cluster, or after a few seconds.
	Report func(...cluster.Unchecked)
	// ReadsOnce ends the run with its first report.
	ReadsOnce bool
	// LoadTime is how long the mirror took to load, during which no node was called.
	LoadTime time.Duration
}

// run is the state of a poller during one session. It belongs to one goroutine.
// Calls have goroutines of their own, and hand back a function for it to run.
type run struct {
	*Poller
	Session
	ctx     context.Context
	workers sync.WaitGroup
	inbox   chan func()

	snap      *cluster.Snapshot // as last reviewed
	now       time.Time         // on the local clock, for the present step
	startedAt time.Time
	reviewAt  time.Time
	writes    []func(*cluster.Builder) // that the mirror has yet to get

	calls  callBudget
	checks checkTurns
	usage  usageTurns
	consul consulWatch

	unpublished unpublishedUsage

	hasReported bool
	reported    []cluster.Unchecked
}

// Run polls until ctx ends. One call must have returned before the next begins.
func (p *Poller) Run(ctx context.Context, session Session) {
	ctx, cancel := context.WithCancel(ctx)
	r := &run{Poller: p, Session: session, ctx: ctx, inbox: make(chan func()), startedAt: time.Now()}
	defer r.workers.Wait()
	defer cancel()
	perSecond := p.options.CallsPerSecond
	r.calls.limiter = newCallLimiter(perSecond, session)
	r.usage.limiter = newUsageLimiter(perSecond, session.ReadsOnce)
	r.checks.jobs = map[cluster.JobKey]bool{}
	r.unpublished.allocs = map[string]*cluster.AllocUsage{}
	r.forgetLastSession()

	timer := time.NewTimer(0)
	defer timer.Stop()
	for !r.ReadsOnce || !r.hasReported {
		select {
		case <-ctx.Done():
			return
		case apply := <-r.inbox:
			r.now = time.Now()
			apply()
		case <-timer.C:
			r.now = time.Now()
		}
		timer.Reset(r.step())
	}
}

// forgetLastSession drops the calls and the writes that its end may have cut short.
func (r *run) forgetLastSession() {
	for _, c := range r.copies {
		c.written = nil
		c.needsWrite = true
	}
	r.removeStrayReadings()
	for _, node := range r.nodes {
		node.isBusy = false
		node.publishedReading = cluster.NodeReading{}
	}
	for _, high := range r.highs {
		high.written = nil
	}
	r.write(func(b *cluster.Builder) { b.SetConsul(nil) })
}

// step does what is due, and returns how long to wait for the next step.
func (r *run) step() time.Duration {
	if !r.now.Before(r.reviewAt) {
		r.review()
		if r.hasReported || r.isFirstPassOver() {
			r.flush()
			r.report()
		}
	}
	r.flush()
	if r.ReadsOnce && r.hasReported {
		return 0
	}
	wait := r.startCalls()
	if !r.hasReported && r.isFirstPassOver() {
		r.reviewAt = r.now
	}
	return min(wait, r.reviewAt.Sub(r.now))
}

// review takes in the latest snapshot and the passing of time.
func (r *run) review() {
	previous := r.snap
	r.snap = r.Latest()
	if previous == nil || haveCopiesChanged(previous, r.snap) {
		r.trackJobs(cmp.Or(previous, &cluster.Snapshot{}))
		r.trackCopies()
		r.trackNodes()
	}
	r.startConsulIfNeeded()
	r.reviewCopies()
	r.reviewHighUsage()
	r.planSweep()
	r.publishUsage()
	r.reviewAt = r.now.Add(minReviewInterval + time.Duration(r.snap.AllocCount())*reviewIntervalPerAlloc)
}

// haveCopiesChanged is false for a snapshot that only has new readings.
func haveCopiesChanged(before, after *cluster.Snapshot) bool {
	return cluster.AllocTable.Differs(before, after) || cluster.JobTable.Differs(before, after) || cluster.NodeTable.Differs(before, after)
}

func (r *run) isFirstPassOver() bool {
	if r.now.Sub(r.startedAt) >= firstPassLimit {
		return true
	}
	if r.consul.isAwaited() {
		return false
	}
	if r.hasSpentSinglePass() {
		return r.calls.running == 0 && !r.hasUnconfirmedUsage()
	}
	return !r.awaitsChecks() && !r.awaitsUsage()
}

// covers reports whether a namespace is to be read. A dashboard can change its scope.
func (r *run) covers(namespace string) bool { return !r.ReadsOnce || r.snap.InScope(namespace) }

func (r *run) serverNow() time.Time { return r.snap.ServerTime(r.now) }

func (r *run) write(change func(*cluster.Builder)) { r.writes = append(r.writes, change) }

func (r *run) flush() {
	writes := r.writes
	if len(writes) == 0 {
		return
	}
	r.writes = nil
	r.Write(func(b *cluster.Builder) {
		for _, change := range writes {
			change(b)
		}
	})
}

// spawn starts a goroutine that the run waits for.
func (r *run) spawn(work func()) {
	r.workers.Go(func() {
		defer crash.Guard()
		work()
	})
}

// post has the run's goroutine call f, unless the run has ended.
func (r *run) post(f func()) {
	if r.ctx.Err() != nil {
		return
	}
	select {
	case r.inbox <- f:
	case <-r.ctx.Done():
	}
}
