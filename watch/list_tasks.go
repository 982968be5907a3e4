package watch

import (
	"slices"

	"drover/cluster"
	"drover/nomad"
)

// A light list leaves out the tasks of the allocations that changed. A few of those are
// fetched one by one, more are listed by their IDs, and many take a full list.
const (
	maxTaskFetches = 16
	// listByIDShare is the part of all allocations above which a full list is cheaper: a twentieth.
	listByIDShare = 20
)

// startReadingTasks has the missing tasks read, and reports whether that takes a list.
func (s *session) startReadingTasks(t *tableSync) (isListing bool) {
	lacking := s.store.allocsLackingTasks
	if len(lacking) > max(maxTaskFetches, s.store.lastSnapshot.AllocCount()/listByIDShare) {
		s.startList(t, nomad.FullList)
		return true
	}
	var ids []string
	for id := range lacking {
		if !s.store.fetches.has(fetchKey{detail: taskStates, id: id}) {
			ids = append(ids, id)
		}
	}
	if len(ids) <= maxTaskFetches {
		s.store.fetchMissingTasks(ids)
		return false
	}
	s.startListByID(t, ids)
	return true
}

// startListByID leaves to fetches what its list does not give, since those tell an
// allocation that is gone from one that cannot be read.
func (s *session) startListByID(t *tableSync, ids []string) {
	t.isListing = true
	slices.Sort(ids)
	s.spawn(func() {
		allocs, err := s.client.AllocsByID(s.ctx, ids)
		if err != nil {
			s.client.Log().Info("cannot list allocations by ID", "error", err)
		}
		s.post(func() {
			t.isListing = false
			s.store.putListedAllocs(allocs)
			s.store.fetchMissingTasks(ids)
		})
	})
}

// putListedAllocs neither adds an allocation nor takes one back to an earlier write.
func (s *store) putListedAllocs(allocs []*cluster.Alloc) {
	for _, a := range allocs {
		if old := s.Alloc(a.ID); old != nil && old.ModifyIndex <= a.ModifyIndex {
			s.putAlloc(old, a, fromList)
		}
	}
}

// fetchMissingTasks queues a fetch for each of the allocations that still lacks its tasks.
func (s *store) fetchMissingTasks(ids []string) {
	for _, id := range ids {
		if _, lacksTasks := s.allocsLackingTasks[id]; lacksTasks {
			s.fetches.addIfAbsent(fetchKey{detail: taskStates, id: id})
		}
	}
}
