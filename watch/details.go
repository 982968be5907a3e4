package watch

import (
	"context"

	"drover/cluster"
	"drover/nomad"
)

// maxReads keeps drover well under an agent's limit on connections from one address.
const maxReads = 4

// startReads fills in, by ID, what lists and events leave out.
func (s *session) startReads() {
	for s.reading < maxReads {
		w, ok := s.store.wanted.next()
		if !ok {
			return
		}
		read := s.prepareRead(w)
		if read == nil {
			s.store.wanted.finish(w, nil)
			continue
		}
		s.reading++
		s.spawn(func() {
			apply, err := read(s.ctx)
			s.post(func() {
				s.reading--
				if err == nil {
					apply()
				}
				s.store.wanted.finish(w, err)
			})
		})
	}
}

// fetcher reads on any goroutine, and returns what applies the result on the mirror's.
type fetcher func(context.Context) (apply func(), err error)

// prepareRead returns nil if the read is no longer needed.
func (s *session) prepareRead(w want) fetcher {
	if _, lacks := s.store.lacksTasks[w.id]; w.kind == wantTasks && !lacks {
		return nil
	}
	switch w.kind {
	case wantAlloc, wantTasks:
		return rereader(s.store.allocs, w.id, s.client.Alloc)
	case wantJob:
		return rereader(s.store.jobs, cluster.JobKey{Namespace: w.namespace, ID: w.id}, s.client.Job)
	case wantNode:
		return rereader(s.store.nodes, w.id, s.client.Node)
	default:
		return s.ownerChecker(w.id)
	}
}

func rereader[K comparable, R any](t *table[K, R], key K, read func(context.Context, K) (*R, error)) fetcher {
	asked := t.get(key)
	if asked == nil {
		return nil
	}
	return func(ctx context.Context) (func(), error) {
		row, err := read(ctx, key)
		if err != nil && !nomad.IsGone(err) {
			return nil, err
		}
		return func() { t.reread(asked, row) }, nil
	}
}

// ownerChecker asks the server about the allocation of a registration, which
// the mirror lacks. It may just have been placed after the allocations were listed.
func (s *session) ownerChecker(id string) fetcher {
	asked := s.store.Service(id)
	if asked == nil || s.store.Alloc(asked.AllocID) != nil {
		return nil
	}
	return func(ctx context.Context) (func(), error) {
		_, err := s.client.Alloc(ctx, asked.AllocID)
		if err != nil && !nomad.IsGone(err) {
			return nil, err
		}
		return func() {
			if err != nil && s.store.Service(id) == asked {
				orphan := new(*asked)
				orphan.AllocMissing = s.store.now()
				s.store.PutService(orphan)
			}
		}, nil
	}
}
