package poller

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"drover/cluster"
	"drover/human"
	"drover/nomad"
)

const (
	// A call to a frozen node would hang for 24 s. The limit is below firstPassLimit,
	// so that the first report can name the node.
	callTimeout     = 3 * time.Second
	firstRetryDelay = 2 * time.Second
	maxRetryDelay   = 15 * time.Second
	minSlots        = 4
	// One call in so many goes first to the groups' turns, one to usage and one to a
	// sweep, so that a large incident does not hide the rest of the cluster.
	sweepShare = 5
	turnShare  = 5
	usageShare = 10
)

// callBudget limits the calls to nodes.
type callBudget struct {
	limiter *rate.Limiter
	started int
	running int
	// isRetrying is set during a call to a node that failed. All such nodes share one slot.
	isRetrying bool
}

// newCallLimiter lets a single pass catch up on the calls that it did not make while the
// mirror loaded. On a large cluster it then reads as much, and ends seconds sooner.
func newCallLimiter(callsPerSecond int, session Session) *rate.Limiter {
	var saved time.Duration
	if session.ReadsOnce {
		saved = min(session.LoadTime, firstPassLimit)
	}
	return rate.NewLimiter(rate.Limit(callsPerSecond), callsWithin(saved, callsPerSecond))
}

// callsWithin counts the calls that a budget allows in so much time. It starts with those of one second.
func callsWithin(duration time.Duration, callsPerSecond int) int {
	return int((time.Second + duration).Seconds() * float64(callsPerSecond))
}

// hasSpentSinglePass reports whether a single pass has started all the calls that it may.
func (r *run) hasSpentSinglePass() bool {
	return r.ReadsOnce && r.calls.started >= callsWithin(firstPassLimit, r.options.CallsPerSecond)
}

// polledNode is the state of the calls to one node. It gets one at a time.
type polledNode struct {
	id     string
	isBusy bool
	// whyFailing is set from a call that got no answer until one that does.
	whyFailing string
	retryAt    time.Time
	retryDelay time.Duration
	usage      usageRound

	publishedReading cluster.NodeReading
}

// A call is one request to a node.
type call struct {
	node *polledNode
	// read has a goroutine of its own, and then done runs on the poller's.
	read func(context.Context) error
	done func(error)
}

func (r *run) node(id string) *polledNode {
	if r.nodes[id] == nil {
		r.nodes[id] = &polledNode{id: id}
	}
	return r.nodes[id]
}

// trackNodes forgets the nodes that are gone, and lists those whose usage can be read.
func (r *run) trackNodes() {
	maps.DeleteFunc(r.nodes, func(id string, _ *polledNode) bool {
		return r.snap.Node(id) == nil && len(r.snap.NodeAllocs(id)) == 0
	})
	r.usage.nodes = r.usage.nodes[:0]
	for _, node := range r.snap.Nodes() {
		if node.Status == cluster.NodeReady {
			r.usage.nodes = append(r.usage.nodes, r.node(node.ID))
		}
	}
}

func (r *run) canCall(node *polledNode) bool {
	if node.whyFailing != "" && (r.calls.isRetrying || r.now.Before(node.retryAt)) {
		return false
	}
	return !node.isBusy
}

// slots is how many calls may run at once: 4 at the default budget. A single pass takes
// more across a slow link, since it holds their connections only for seconds.
func (r *run) slots() int {
	slots := min(max(minSlots, r.options.CallsPerSecond/12), 8)
	if r.ReadsOnce {
		return max(slots, r.Client.ParallelReads()/4)
	}
	return slots
}

// startCalls starts what is due and allowed. It returns how soon to try again, unless
// a call ends first.
func (r *run) startCalls() time.Duration {
	for !r.options.NeverCallsNodes && r.calls.running < r.slots() {
		if r.calls.limiter.TokensAt(r.now) < 1 {
			// Waking once for several calls costs less CPU than waking for each.
			callsAtOnce := min(minSlots, r.options.CallsPerSecond)
			return time.Duration(callsAtOnce) * time.Second / time.Duration(r.options.CallsPerSecond)
		}
		next := r.nextCall()
		if next == nil {
			break
		}
		r.calls.limiter.ReserveN(r.now, 1)
		r.start(next)
	}
	return time.Minute
}

// nextCall chooses how to spend the next call, or returns nil if nothing is due.
func (r *run) nextCall() *call {
	if r.ReadsOnce {
		// A use near its limit counts only once it is measured again.
		confirmation := r.nextHighUsage()
		if confirmation != nil || r.hasSpentSinglePass() {
			return confirmation
		}
	}
	order := []func() *call{r.nextInFocus, r.nextUsageInFocus, r.nextSuspect, r.nextInTurn, r.nextUsage, r.nextOfSweep}
	switch {
	case r.calls.started%usageShare == usageShare-1:
		order = slices.Insert(order, 0, r.nextUsage)
	case r.calls.started%turnShare == turnShare-2:
		order = slices.Insert(order, 0, r.nextInTurn)
	case r.calls.started%sweepShare == 0:
		order = slices.Insert(order, 0, r.nextUsageInFocus, r.nextOfSweep)
	}
	for _, next := range order {
		if c := next(); c != nil {
			return c
		}
	}
	return nil
}

func (r *run) start(c *call) {
	isRetry := c.node.whyFailing != ""
	r.calls.isRetrying = r.calls.isRetrying || isRetry
	r.calls.started++
	r.calls.running++
	c.node.isBusy = true
	r.spawn(func() {
		ctx, cancel := context.WithTimeout(r.ctx, callTimeout)
		defer cancel()
		err := c.read(ctx)
		r.post(func() {
			r.calls.isRetrying = r.calls.isRetrying && !isRetry
			r.calls.running--
			c.node.isBusy = false
			c.node.noteOutcome(err, r.now)
			c.done(err)
		})
	})
}

func (n *polledNode) noteOutcome(err error, now time.Time) {
	if !isNoAnswer(err) {
		n.whyFailing = ""
		n.retryDelay = 0
		return
	}
	n.whyFailing = whyFailed(err)
	n.retryDelay = min(max(firstRetryDelay, 2*n.retryDelay), maxRetryDelay)
	n.retryAt = now.Add(n.retryDelay)
}

// isNoAnswer reports whether any other call to the node would have failed too.
func isNoAnswer(err error) bool {
	fault := nomad.FaultOf(err)
	return errors.Is(err, nomad.ErrNodeUnreachable) ||
		fault == nomad.Unreachable || fault == nomad.Interrupted || fault == nomad.Unavailable
}

// whyFailed words a failed call in a few words.
func whyFailed(err error) string {
	const maxLength = 100
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "the node does not answer"
	case errors.Is(err, nomad.ErrNodeUnreachable):
		return nomad.ErrNodeUnreachable.Error()
	case errors.Is(err, nomad.ErrCollected):
		return "the node does not know the allocation"
	}
	return human.Truncate(err.Error(), maxLength)
}

// inTurn returns the first call that an item gives, beginning at the cursor and going
// once around. It leaves the cursor after that item.
func inTurn[T any](items []T, cursor *int, callFor func(T) *call) *call {
	for offset := range items {
		i := (*cursor + offset) % len(items)
		if c := callFor(items[i]); c != nil {
			*cursor = i + 1
			return c
		}
	}
	return nil
}
