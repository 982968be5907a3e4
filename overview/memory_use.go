package overview

import (
	"cmp"
	"slices"
	"time"

	"drover/cluster"
)

// maxMemoryUsers is as many as the tallest panel is given rows for.
const maxMemoryUsers = 12

// MemoryUse is the allocations that use the most memory, of those whose usage is known.
type MemoryUse struct {
	Top           []MemoryUser // the largest first
	Read, Running int          // allocations that are meant to run
	WhyUnknown    string       // of the first that is not read
}

// MemoryUser is an allocation with its reading.
type MemoryUser struct {
	Alloc *cluster.Alloc
	cluster.AllocUsage
}

// MemoryUseOf takes the time on the servers' clock.
func MemoryUseOf(snap *cluster.Snapshot, now time.Time) MemoryUse {
	var use MemoryUse
	for a := range snap.ScopedAllocs() {
		if a.ClientStatus != cluster.ClientRunning || a.IsMeantToStop() {
			continue
		}
		use.Running++
		usage, whyUnknown := snap.AllocUsage(a, now)
		if whyUnknown != "" {
			use.WhyUnknown = cmp.Or(use.WhyUnknown, whyUnknown)
			continue
		}
		use.Top = append(use.Top, MemoryUser{Alloc: a, AllocUsage: usage})
	}
	use.Read = len(use.Top)
	slices.SortStableFunc(use.Top, func(a, b MemoryUser) int { return b.MemoryMB - a.MemoryMB })
	use.Top = slices.Clone(use.Top[:min(len(use.Top), maxMemoryUsers)])
	return use
}
