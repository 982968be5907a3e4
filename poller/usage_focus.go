package poller

import (
	"slices"
	"time"

	"drover/cluster"
)

const (
	// A row on screen is read this often, or less if there are many: each new figure
	// costs the terminal some bytes.
	minFocusPeriod    = 5 * time.Second
	focusPeriodPerRow = 300 * time.Millisecond
	// sweepPeriod is the least time between two readings of a row that is not on screen.
	sweepPeriod = 30 * time.Second
	// sweepPlanPeriod is how often a sweep takes in the rows that have come and gone.
	sweepPlanPeriod = 5 * time.Second
	// sweepLookahead bounds the search for a row whose node is free.
	sweepLookahead = 256
)

// usageSweep is the order in which the rows of Focus.Sweep are read.
type usageSweep struct {
	queue     []string // of IDs
	plannedAt time.Time
}

// nextUsageInFocus reads a row that is on screen.
func (r *run) nextUsageInFocus() *call {
	ids := r.currentFocus().UsageOf
	period := max(minFocusPeriod, time.Duration(len(ids))*focusPeriodPerRow)
	return inTurn(ids, &r.usage.focusCursor, func(id string) *call {
		node := r.nodeToAsk(id, period)
		if node == nil || !r.canCall(node) {
			return nil
		}
		return r.readUsageOf(id, node)
	})
}

// awaitsUsageInFocus reports whether a single pass may lack the usage of something in focus.
func (r *run) awaitsUsageInFocus() bool {
	return slices.ContainsFunc(r.currentFocus().UsageOf, func(id string) bool {
		node := r.nodeToAsk(id, 0)
		if node == nil || node.whyFailing != "" {
			return false
		}
		return node.isBusy || r.usageAskedAt[id].IsZero()
	})
}

// planSweep queues the rows that are due, with those that have waited longest first.
func (r *run) planSweep() {
	sweep := &r.usage.sweep
	ids := r.currentFocus().Sweep
	if len(ids) == 0 {
		*sweep = usageSweep{}
		return
	}
	if r.now.Sub(sweep.plannedAt) < sweepPlanPeriod {
		return
	}
	type dueRow struct {
		id      string
		askedAt time.Time
	}
	var due []dueRow
	for _, id := range ids {
		if r.nodeToAsk(id, sweepPeriod) != nil {
			due = append(due, dueRow{id: id, askedAt: r.usageAskedAt[id]})
		}
	}
	slices.SortStableFunc(due, func(a, b dueRow) int { return a.askedAt.Compare(b.askedAt) })
	*sweep = usageSweep{queue: make([]string, len(due)), plannedAt: r.now}
	for i, row := range due {
		sweep.queue[i] = row.id
	}
}

// nextOfSweep takes from the queue the first row whose node is free. It drops the rows
// that are no longer due, and those of a node that does not answer.
func (r *run) nextOfSweep() *call {
	sweep := &r.usage.sweep
	for skipped := 0; skipped < min(len(sweep.queue), sweepLookahead); {
		id := sweep.queue[skipped]
		node := r.nodeToAsk(id, sweepPeriod)
		if node != nil && node.isBusy && node.whyFailing == "" {
			skipped++
			continue
		}
		copy(sweep.queue[1:], sweep.queue[:skipped])
		sweep.queue = sweep.queue[1:]
		if node != nil && r.canCall(node) {
			return r.readUsageOf(id, node)
		}
	}
	return nil
}

// nodeToAsk is the node that knows the usage of an allocation or a node, if that was
// last asked for at least a period ago. Otherwise it is nil.
func (r *run) nodeToAsk(id string, period time.Duration) *polledNode {
	if r.now.Sub(r.usageAskedAt[id]) < period {
		return nil
	}
	if r.isNodeReady(id) {
		return r.node(id)
	}
	a := r.snap.Alloc(id)
	if a == nil || a.ClientStatus != cluster.ClientRunning {
		return nil
	}
	node := r.node(a.NodeID)
	// One of its allocations is still asked in each of its rounds.
	if node.usage.publishesNothing && r.now.Before(node.usage.dueAt) {
		return nil
	}
	return node
}

func (r *run) readUsageOf(id string, node *polledNode) *call {
	if id == node.id {
		return r.readHostUsage(node, func(error) {})
	}
	return r.readAllocUsage(node, r.snap.Alloc(id))
}
