package watch

import (
	"cmp"
	"context"
	"reflect"
	"time"

	"drover/nomad"
)

const (
	probeEvery = 4 * time.Second
	// A server without a leader takes five seconds to say so.
	probeTimeout = 7 * time.Second
)

// probe asks what the stream cannot tell. Heartbeats go on without a quorum, and
// a stream stays open and mute after a token is deleted or a snapshot restored;
// a consistent read of each table's index shows all of these.
func (s *session) probe() {
	for round := 1; s.pause(probeEvery); round++ {
		err := s.probeTables()
		if err == nil && round%2 == 0 {
			err = s.probeSettings()
		}
		if err != nil {
			s.fail(err)
		}
	}
}

func (s *session) probeTables() error {
	began := time.Now()
	indexes := make([]uint64, len(s.tables))
	for i, t := range s.tables {
		ctx, cancel := context.WithTimeout(s.ctx, probeTimeout)
		index, err := s.client.TableIndex(ctx, t.kind, s.anyNamespace(), 0)
		cancel()
		if err != nil {
			// The reason for a refusal is clearer from there.
			if nomad.IsDenied(err) {
				return cmp.Or(s.recheckAccess(), err)
			}
			return err
		}
		indexes[i] = index
	}
	s.post(func() {
		behind := false
		for i, t := range s.tables {
			s.noteIndex(t, indexes[i], began)
			behind = behind || !t.behindSince.IsZero() || s.streaming && indexes[i] > max(t.floor, s.heard)
		}
		if !behind {
			s.confirmed = began
		}
		if s.streaming && time.Since(s.began) > retryStalledStream {
			s.stalls = 0
		}
	})
	return nil
}

func (s *session) probeSettings() error {
	if err := s.recheckAccess(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(s.ctx, probeTimeout)
	defer cancel()
	paused, err := s.client.BrokerPaused(ctx)
	if err == nil {
		s.post(func() { s.store.Settings.BrokerPaused = paused })
	}
	return err
}

// recheckAccess fails if the token now sees more or less than it did. A stream
// never picks up a new namespace, and a list that lacks one looks like a list
// from which everything there was removed.
func (s *session) recheckAccess() error {
	ctx, cancel := context.WithTimeout(s.ctx, probeTimeout)
	defer cancel()
	access, err := s.client.Access(ctx)
	if err == nil && !reflect.DeepEqual(access, s.access) {
		return errAccessChanged
	}
	return err
}

// vouchForLists confirms that lists just read were not cut short by a change of policy.
func (s *session) vouchForLists() error {
	if !s.access.ACLs || s.access.Management {
		return nil
	}
	return s.recheckAccess()
}
