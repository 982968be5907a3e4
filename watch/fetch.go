package watch

import (
	"context"
	"fmt"

	"drover/cluster"
	"drover/nomad"
)

// readFunc reads on any goroutine, and returns what applies the result on the mirror's.
type readFunc func(context.Context) (apply func(), err error)

// startFetches reads, by ID, what lists and events leave out.
func (s *session) startFetches() {
	for s.runningFetches < s.client.ParallelReads() {
		key, ok := s.store.fetches.startNext()
		if !ok {
			s.endBurstOfFetches()
			return
		}
		read := s.prepareFetch(key)
		if read == nil {
			s.store.fetches.finish(key, nil)
			continue
		}
		s.runningFetches++
		s.isInBurst = s.isInBurst || s.runningFetches > nomad.MinParallelReads
		s.spawn(func() {
			apply, err := read(s.ctx)
			s.post(func() {
				s.runningFetches--
				if err == nil {
					apply()
				}
				s.store.fetches.finish(key, err)
			})
		})
	}
}

// endBurstOfFetches gives the agent back the connections that many reads at once have opened.
func (s *session) endBurstOfFetches() {
	if s.isInBurst && s.runningFetches == 0 {
		s.isInBurst = false
		s.client.Close()
	}
}

// prepareFetch returns nil if the fetch is no longer needed.
func (s *session) prepareFetch(key fetchKey) readFunc {
	switch key.detail {
	case allocDetails:
		return prepareRecordFetch(s.store.allocs, key.id, s.client.Alloc)
	case taskStates:
		if _, ok := s.store.allocsLackingTasks[key.id]; !ok {
			return nil
		}
		return prepareRecordFetch(s.store.allocs, key.id, s.client.Alloc)
	case serviceAlloc:
		return s.prepareServiceAllocFetch(key.id)
	case jobSpec:
		job := cluster.JobKey{Namespace: key.namespace, ID: key.id}
		if !s.store.isSpecNeeded(job) {
			return nil
		}
		return prepareRecordFetch(s.store.jobs, job, s.client.Job)
	case nodeDetails:
		return prepareRecordFetch(s.store.nodes, key.id, s.client.Node)
	default:
		return func(context.Context) (func(), error) {
			return nil, fmt.Errorf("drover has no way to read %s", key.detail)
		}
	}
}

// prepareRecordFetch reads a record again. It returns nil if the mirror no longer has it.
func prepareRecordFetch[K comparable, R any](t *table[K, R], key K, read func(context.Context, K) (*R, error)) readFunc {
	atStart := t.get(key)
	if atStart == nil {
		return nil
	}
	return func(ctx context.Context) (func(), error) {
		fetched, err := read(ctx, key)
		if err != nil && !nomad.IsGone(err) {
			return nil, err
		}
		return func() { t.applyFetch(atStart, fetched) }, nil
	}
}

// prepareServiceAllocFetch asks the server about the allocation of a registration,
// which the mirror lacks. It may just have been placed after the allocations were listed.
func (s *session) prepareServiceAllocFetch(serviceID string) readFunc {
	atStart := s.store.Service(serviceID)
	if atStart == nil || s.store.Alloc(atStart.AllocID) != nil {
		return nil
	}
	return func(ctx context.Context) (func(), error) {
		_, err := s.client.Alloc(ctx, atStart.AllocID)
		isGone := nomad.IsGone(err)
		if err != nil && !isGone {
			return nil, err
		}
		return func() {
			if isGone && s.store.Service(serviceID) == atStart {
				orphan := new(*atStart)
				orphan.AllocMissingAt = s.store.now()
				s.store.PutService(orphan)
			}
		}, nil
	}
}
