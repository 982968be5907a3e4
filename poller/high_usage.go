package poller

import (
	"cmp"
	"slices"
	"time"

	"drover/cluster"
)

const (
	// The wait before a use that was near its limit is measured for a second time, and
	// then between later measurements.
	confirmDelay    = 2 * time.Second
	highUsagePeriod = 15 * time.Second
	// minUsageChange is the change, in percent of the limit, that is worth a new snapshot.
	minUsageChange = 2
)

// highUsage is an allocation or a node that was near a limit when it was last measured.
type highUsage struct {
	// latest has every use that was near its limit, and confirmed those of them that
	// were in the measurement before it too.
	latest     cluster.LimitReading
	confirmed  []cluster.ResourceUse
	measuredAt time.Time // on the node's clock
	readAt     time.Time
	dueAt      time.Time
	whyUnknown string
	written    *cluster.LimitReading
}

// nextHighUsage measures again what has waited longest.
func (r *run) nextHighUsage() *call {
	var next *highUsage
	for _, high := range r.highs {
		isDue := !r.now.Before(high.dueAt) && r.isNodeReady(high.latest.NodeID) && r.canCall(r.node(high.latest.NodeID))
		if isDue && (next == nil || high.dueAt.Before(next.dueAt)) {
			next = high
		}
	}
	if next == nil {
		return nil
	}
	next.dueAt = r.now.Add(highUsagePeriod)
	node := r.node(next.latest.NodeID)
	if next.latest.AllocID == "" {
		return r.readHostUsage(node, func(error) {})
	}
	if a := r.snap.Alloc(next.latest.AllocID); a != nil {
		return r.readAllocUsage(node, a)
	}
	return nil
}

func (r *run) isNodeReady(id string) bool {
	node := r.snap.Node(id)
	return node != nil && node.Status == cluster.NodeReady
}

// noteUsage takes in every use of an allocation or a node, and keeps those near their limit.
func (r *run) noteUsage(reading cluster.LimitReading, measuredAt time.Time) {
	high := r.highs[reading.ID()]
	if high == nil {
		high = &highUsage{}
	}
	high.readAt = r.now
	high.whyUnknown = ""
	// A node gives the same measurement until its collection_interval has passed.
	if len(high.latest.Uses) == 0 || !measuredAt.Equal(high.measuredAt) {
		high.measuredAt = measuredAt
		high.update(reading, r.serverNow())
	}
	if len(high.latest.Uses) == 0 {
		delete(r.highs, reading.ID())
		return
	}
	r.highs[reading.ID()] = high
	high.dueAt = r.now.Add(highUsagePeriod)
	if high.isUnconfirmed() {
		high.dueAt = r.now.Add(confirmDelay)
	}
}

func (h *highUsage) update(reading cluster.LimitReading, now time.Time) {
	var near, confirmed []cluster.ResourceUse
	for _, use := range reading.Uses {
		i := slices.IndexFunc(h.latest.Uses, func(old cluster.ResourceUse) bool {
			return old.Resource == use.Resource && old.Task == use.Task
		})
		if !use.IsNearLimit(i >= 0) {
			continue
		}
		use.Since = now
		if i >= 0 {
			use = keepUnlessMoved(h.latest.Uses[i], use)
			confirmed = append(confirmed, use)
		}
		near = append(near, use)
	}
	h.latest = reading
	h.latest.Uses = near
	h.confirmed = confirmed
}

func keepUnlessMoved(old, use cluster.ResourceUse) cluster.ResourceUse {
	if change := use.Percent() - old.Percent(); max(change, -change) < minUsageChange && use.Limit == old.Limit {
		return old
	}
	use.Since = old.Since
	return use
}

func (h *highUsage) isUnconfirmed() bool { return len(h.confirmed) < len(h.latest.Uses) }

func (r *run) hasUnconfirmedUsage() bool {
	for _, high := range r.highs {
		if high.isUnconfirmed() && high.whyUnknown == "" {
			return true
		}
	}
	return false
}

func (r *run) noteUsageFailed(id string, err error) {
	if high := r.highs[id]; high != nil {
		high.whyUnknown = whyFailed(err)
	}
}

// reviewHighUsage writes the readings that changed, and drops those that are over.
func (r *run) reviewHighUsage() {
	for id, high := range r.highs {
		hasEnded := high.latest.AllocID != "" && !r.isMeasurable(r.snap.Alloc(high.latest.AllocID))
		if hasEnded || !r.isNodeReady(high.latest.NodeID) {
			delete(r.highs, id)
			continue
		}
		high.whyUnknown = cmp.Or(r.node(high.latest.NodeID).whyFailing, high.whyUnknown)
		if high.whyUnknown == "" && r.now.Sub(high.readAt) > maxReadingAge {
			high.whyUnknown = "it was last measured too long ago"
		}
		r.writeHighUsage(high)
	}
	for reading := range cluster.LimitReadingTable.All(r.snap) {
		high := r.highs[reading.ID()]
		if high != nil && len(high.confirmed) > 0 {
			continue
		}
		if high != nil {
			high.written = nil
		}
		r.write(func(b *cluster.Builder) { cluster.LimitReadingTable.Remove(b, reading.ID()) })
	}
}

func (r *run) writeHighUsage(high *highUsage) {
	if len(high.confirmed) == 0 {
		return
	}
	reading := &cluster.LimitReading{NodeID: high.latest.NodeID, AllocID: high.latest.AllocID, WhyUnknown: high.whyUnknown}
	if high.whyUnknown == "" {
		reading.Uses = high.confirmed
	}
	if old := high.written; old != nil && old.WhyUnknown == reading.WhyUnknown && slices.Equal(old.Uses, reading.Uses) {
		return
	}
	high.written = reading
	r.write(func(b *cluster.Builder) { cluster.LimitReadingTable.Put(b, reading) })
}
