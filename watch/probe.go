package watch

import (
	"cmp"
	"context"
	"reflect"
	"time"

	"drover/clock"
	"drover/nomad"
)

const (
	probeInterval = 4 * time.Second
	// A server without a leader takes five seconds to say so.
	probeTimeout = 7 * time.Second
	// The token's access and the scheduler's settings are read less often than the indexes.
	probesPerSettingsProbe = 2
)

// runProbes asks what the stream cannot tell. Heartbeats go on without a quorum,
// and a stream stays open and silent after a token is deleted or a snapshot
// restored; a consistent read of each table's index shows all of these.
func (s *session) runProbes() {
	for round := 1; clock.Sleep(s.ctx, probeInterval) == nil; round++ {
		err := s.probeIndexes()
		if err == nil && round%probesPerSettingsProbe == 0 {
			err = s.probeSettings()
		}
		if err != nil {
			s.end(err)
		}
	}
}

func (s *session) probeIndexes() error {
	probedAt := time.Now()
	indexes := make([]uint64, len(s.tables))
	for i, t := range s.tables {
		ctx, cancel := context.WithTimeout(s.ctx, probeTimeout)
		index, err := t.kind.TableIndex(ctx, s.client, s.anyReadableNamespace(), 0)
		cancel()
		if nomad.IsDenied(err) {
			// That check gives a clearer reason for a refusal.
			return cmp.Or(s.checkAccessUnchanged(), err)
		}
		if err != nil {
			return err
		}
		indexes[i] = index
	}
	s.post(func() { s.applyProbe(indexes, probedAt) })
	return nil
}

// applyProbe takes in the index of each of the session's tables.
func (s *session) applyProbe(indexes []uint64, probedAt time.Time) {
	isUpToDate := true
	for i, t := range s.tables {
		s.applyServerIndex(t, indexes[i], probedAt)
		awaitsEvent := t.isStreamed && t.serverIndex > s.receivedIndex(t)
		if t.isBehind() || awaitsEvent {
			isUpToDate = false
		}
	}
	if isUpToDate {
		s.confirmedAt = probedAt
	}
	if s.isStreaming && time.Since(s.connectedAt) > stalledStreamRetryInterval {
		s.stalledStreams = 0
	}
}

func (s *session) applyServerIndex(t *tableSync, index uint64, probedAt time.Time) {
	if index < t.minServerIndex {
		s.end(errIndexFell)
	}
	t.minServerIndex = max(index, t.table.state().appliedIndex())
	t.previousServerIndex = t.serverIndex
	t.serverIndex = index
	if t.previousServerIndex <= s.receivedIndex(t) {
		t.behindSince = time.Time{}
	} else if !t.isBehind() {
		t.behindSince = probedAt
	}
}

// receivedIndex is the index up to which the session has been told of a table's writes.
func (s *session) receivedIndex(t *tableSync) uint64 {
	if t.isStreamed {
		return max(t.listIndex, s.streamIndex)
	}
	return t.listIndex
}

func (s *session) probeSettings() error {
	if err := s.checkAccessUnchanged(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(s.ctx, probeTimeout)
	defer cancel()
	scheduler, err := s.client.SchedulerConfigIfAllowed(ctx)
	if err != nil {
		return err
	}
	s.post(func() {
		s.store.Settings.BrokerPaused = scheduler.IsBrokerPaused()
		s.store.Settings.Preemption = scheduler.Preemption()
	})
	return nil
}

// checkAccessUnchanged fails if the token now sees more or less than it did. A
// stream never picks up a new namespace, and a list that lacks one looks like a
// list from which everything there was removed.
func (s *session) checkAccessUnchanged() error {
	ctx, cancel := context.WithTimeout(s.ctx, probeTimeout)
	defer cancel()
	access, err := s.client.Access(ctx)
	if err == nil && !reflect.DeepEqual(access, s.access) {
		return errAccessChanged
	}
	return err
}

// checkListsComplete confirms that lists just read were not cut short by a change of policy.
func (s *session) checkListsComplete() error {
	if !s.access.ACLsEnabled || s.access.IsManagement {
		return nil
	}
	return s.checkAccessUnchanged()
}
