package nomad

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"drover/cluster"
)

// replayTimeout bounds a replay, whose end Nomad does not mark.
const replayTimeout = 2 * time.Second

// PurgedJobs reads the events that a server still holds, of about its last 100 writes, up
// to the purge at an index. They are all that is left of a purged job's allocations.
// It returns what it could find, which may be nothing.
func (c *Client) PurgedJobs(ctx context.Context, untilIndex uint64) []cluster.PurgedJob {
	ctx, cancel := context.WithTimeout(ctx, replayTimeout)
	defer cancel()
	s, err := c.openStream(ctx, "*", []*KindSpec{&JobKind.KindSpec, &AllocKind.KindSpec}, 1)
	if err != nil {
		return nil
	}
	defer s.Close()
	replay := purgeReplay{allocs: map[cluster.JobKey]map[string]*cluster.Alloc{}}
	for err == nil && !replay.isPast(untilIndex) {
		err = s.readFrame(replay.add)
	}
	return replay.purged
}

// purgeReplay keeps the latest state of each allocation until its job is purged.
type purgeReplay struct {
	firstIndex uint64
	lastIndex  uint64
	allocs     map[cluster.JobKey]map[string]*cluster.Alloc
	purged     []cluster.PurgedJob
}

// isPast allows for several frames with one index.
func (r *purgeReplay) isPast(index uint64) bool {
	return r.lastIndex > index || slices.ContainsFunc(r.purged, func(j cluster.PurgedJob) bool { return j.Index == index })
}

func (r *purgeReplay) add(e Event) {
	r.firstIndex = cmp.Or(r.firstIndex, e.Index)
	r.lastIndex = e.Index
	switch record := e.Record.(type) {
	case *cluster.Alloc:
		key := record.JobKey()
		if r.allocs[key] == nil {
			r.allocs[key] = map[string]*cluster.Alloc{}
		}
		r.allocs[key][record.ID] = record
	case *cluster.Job:
		if e.IsRemoval {
			allocs := slices.Collect(maps.Values(r.allocs[record.Key()]))
			delete(r.allocs, record.Key())
			r.purged = append(r.purged, cluster.PurgedJob{
				Job: record, Index: e.Index, Allocs: allocs, HasAllAllocs: r.firstIndex <= record.CreateIndex,
			})
		}
	}
}
