package poller

import (
	"time"

	"drover/cluster"
)

const (
	// usagePublishPeriod gathers readings, so that a sweep makes one snapshot a second.
	usagePublishPeriod = time.Second
	usagePrunePeriod   = time.Minute
)

// unpublishedUsage is what a dashboard has yet to get.
type unpublishedUsage struct {
	allocs      map[string]*cluster.AllocUsage // nil to remove the reading
	publishedAt time.Time
	prunedAt    time.Time
}

// hasDashboard reports whether anything shows usage. Otherwise only what is near a limit is kept.
func (r *run) hasDashboard() bool { return !r.ReadsOnce && r.focus.Load() != nil }

// noteUsageAsked is called as a call for the usage of an allocation or a node begins.
func (r *run) noteUsageAsked(id string) {
	if r.focus.Load() != nil {
		r.usageAskedAt[id] = r.now
	}
}

// keepAllocUsage holds a reading for the next snapshot, or with nil removes the last one.
func (r *run) keepAllocUsage(allocID string, usage *cluster.AllocUsage) {
	if r.hasDashboard() {
		r.unpublished.allocs[allocID] = usage
	}
}

// publishUsage writes the readings that have come since its last write.
func (r *run) publishUsage() {
	if !r.hasDashboard() || r.now.Sub(r.unpublished.publishedAt) < usagePublishPeriod {
		return
	}
	if r.options.NeverCallsNodes && r.unpublished.publishedAt.IsZero() {
		r.write(func(b *cluster.Builder) { b.SetUsageOff("-node-calls is 0") })
	}
	r.unpublished.publishedAt = r.now
	for id, usage := range r.unpublished.allocs {
		r.write(func(b *cluster.Builder) { b.PutAllocUsage(id, usage) })
	}
	clear(r.unpublished.allocs)
	for _, node := range r.nodes {
		r.publishNodeReading(node)
	}
	if r.now.Sub(r.unpublished.prunedAt) >= usagePrunePeriod {
		r.unpublished.prunedAt = r.now
		r.pruneUsage()
	}
}

func (r *run) publishNodeReading(node *polledNode) {
	reading := cluster.NodeReading{
		Usage:           node.usage.host,
		ReadAt:          node.usage.hostReadAt,
		WhyRefused:      node.usage.whyRefused,
		WhyNoAnswer:     node.whyFailing,
		HidesAllocUsage: node.usage.publishesNothing,
	}
	if reading == node.publishedReading {
		return
	}
	node.publishedReading = reading
	changed := new(reading) // Taking reading's own address would allocate for every node, each second.
	r.write(func(b *cluster.Builder) { b.PutNodeReading(node.id, changed) })
}

// pruneUsage drops the readings of allocations that have ended and of nodes that are gone.
func (r *run) pruneUsage() {
	for id := range r.usageAskedAt {
		if a := r.snap.Alloc(id); r.nodes[id] != nil || a != nil && !a.IsTerminal() {
			continue
		}
		delete(r.usageAskedAt, id)
		r.write(func(b *cluster.Builder) {
			b.PutAllocUsage(id, nil)
			b.PutNodeReading(id, nil)
		})
	}
}
