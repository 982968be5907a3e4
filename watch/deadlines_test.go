package watch

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"drover/cluster"
	"drover/rules"
)

// smallCluster has one row of every kind.
func smallCluster() *fakeNomad {
	f := newFakeNomad()
	for _, kind := range kinds {
		f.write(kind, "web", nil)
	}
	return f
}

func startMirror(t *testing.T, f *fakeNomad, options Options) *Mirror {
	t.Helper()
	m := Start(context.Background(), f.client(), options)
	t.Cleanup(m.Close)
	if _, err := m.Checked(t.Context()); err != nil {
		t.Fatal(err)
	}
	return m
}

// awaitWithin fails unless the mirror meets a condition in so much simulated time.
func awaitWithin(t *testing.T, limit time.Duration, m *Mirror, what string, holds func(*cluster.Snapshot) bool) *cluster.Snapshot {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	s := m.Latest()
	for !holds(s) {
		next, err := m.Next(ctx, s)
		if err != nil {
			t.Fatalf("not %s within %v: link %+v, incomplete %q, rows %q", what, limit, s.Connection, s.Incomplete(), stateOf(s))
		}
		s = next
	}
	return s
}

func (f *fakeNomad) isMirroredBy(s *cluster.Snapshot) bool {
	return len(s.Incomplete()) == 0 && slices.Equal(stateOf(s), f.state())
}

// atEveryPhase runs a test with its fault at different moments between probes.
func atEveryPhase(t *testing.T, options Options, test func(t *testing.T, f *fakeNomad, m *Mirror)) {
	for phase := 100 * time.Millisecond; phase < 2*probeInterval; phase += 1300 * time.Millisecond {
		synctest.Test(t, func(t *testing.T) {
			f := smallCluster()
			m := startMirror(t, f, options)
			time.Sleep(phase)
			test(t, f, m)
		})
	}
}

func TestOutageShowsAndEndsWithin15Seconds(t *testing.T) {
	for _, tc := range []struct {
		name, reason string
		fault        fakeFaults
	}{
		{"server killed", "", fakeFaults{down: true}},
		{"server frozen", "no answer", fakeFaults{frozen: true}},
		{"quorum lost while heartbeats go on", "no leader", fakeFaults{noLeader: true, mute: true}},
		{"429", "too many connections", fakeFaults{status: http.StatusTooManyRequests, mute: true}},
		{"502", "cannot reach Nomad", fakeFaults{status: http.StatusBadGateway, mute: true}},
		{"500", "try later", fakeFaults{status: http.StatusInternalServerError, mute: true}},
	} {
		for _, options := range []Options{{}, {Poll: true}} {
			t.Run(fmt.Sprintf("%s/poll=%t", tc.name, options.Poll), func(t *testing.T) {
				atEveryPhase(t, options, func(t *testing.T, f *fakeNomad, m *Mirror) {
					began := time.Now()
					f.set(func(faults *fakeFaults) { *faults = tc.fault })
					f.put(cluster.KindAlloc, "new", nil)
					f.remove(cluster.KindEval, "web")
					s := awaitWithin(t, 15*time.Second, m, "stale", func(s *cluster.Snapshot) bool { return s.Connection.State == cluster.Stale })
					if !strings.Contains(s.Connection.Reason, tc.reason) || s.Connection.LastHeard.After(began) || s.Alloc("web") == nil || len(s.Incomplete()) == 0 {
						t.Errorf("link %+v, want the old data, last heard by %v, and a reason with %q", s.Connection, began, tc.reason)
					}

					time.Sleep(3 * time.Minute)
					if m.Latest().Connection.State != cluster.Stale {
						t.Errorf("link %+v during the outage", m.Latest().Connection)
					}
					f.set(func(faults *fakeFaults) { *faults = fakeFaults{} })
					awaitWithin(t, 15*time.Second, m, "equal to the server", f.isMirroredBy)
				})
			})
		}
	}
}

func TestOpeningWithoutALeaderShowsTheLastStateAsStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := smallCluster()
		written := time.Now()
		time.Sleep(time.Minute)
		f.noLeader = true
		m := Start(t.Context(), f.client(), Options{})
		defer m.Close()
		s, err := m.First(t.Context())
		if err != nil || s.Connection.State != cluster.Stale || !s.Connection.LastHeard.Equal(written) || s.Alloc("web") == nil {
			t.Fatalf("got %+v, %v", s, err)
		}
		if _, err := m.Ready(t.Context()); err == nil || !strings.Contains(err.Error(), "no leader") {
			t.Errorf("Ready gave %v", err)
		}
		time.Sleep(time.Minute)
		if s = m.Latest(); s.Connection.State != cluster.Stale || s.Jobs()[0].Spec == nil {
			t.Errorf("link %+v, job %+v", s.Connection, s.Jobs()[0])
		}
		f.set(func(faults *fakeFaults) { faults.noLeader = false })
		awaitWithin(t, 15*time.Second, m, "live", f.isMirroredBy)
	})
}

func TestASingleReadWaitsForAnElection(t *testing.T) {
	for election, isRead := range map[time.Duration]bool{3 * time.Second: true, time.Hour: false} {
		synctest.Test(t, func(t *testing.T) {
			f := smallCluster()
			f.leaderDied = true
			elected := time.AfterFunc(election, func() { f.set(func(faults *fakeFaults) { faults.leaderDied = false }) })
			defer elected.Stop()
			began := time.Now()
			_, err := Once(t.Context(), f.client(), Options{})
			if (err == nil) != isRead || time.Since(began) > 2*electionTimeout {
				t.Errorf("with an election of %v, the read ended after %v with %v", election, time.Since(began), err)
			}
		})
	}
}

func TestStalledStreamIsNoticedWithin15SecondsAndGivenUp(t *testing.T) {
	atEveryPhase(t, Options{}, func(t *testing.T, f *fakeNomad, m *Mirror) {
		f.set(func(faults *fakeFaults) { faults.mute = true })
		for i := range 4 {
			f.put(cluster.KindAlloc, fmt.Sprint("new", i), nil)
			awaitWithin(t, 15*time.Second, m, "right again", f.isMirroredBy)
		}
		if link := m.Latest().Connection; link.State != cluster.Polling || !strings.Contains(link.Reason, "buffering") {
			t.Errorf("link %+v, want polling", link)
		}

		f.set(func(faults *fakeFaults) { faults.mute = false })
		awaitWithin(t, 11*time.Minute, m, "live", func(s *cluster.Snapshot) bool { return s.Connection.State == cluster.Live })
	})
}

func TestSilentRemovalsShowWithin60Seconds(t *testing.T) {
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			atEveryPhase(t, Options{}, func(t *testing.T, f *fakeNomad, m *Mirror) {
				f.remove(kind, "web")
				// A later write to the same table hides the removal from its index.
				f.put(kind, "other", nil)
				awaitWithin(t, time.Minute, m, "equal to the server", func(s *cluster.Snapshot) bool {
					if s.Connection.State != cluster.Live {
						t.Errorf("link %+v", s.Connection)
					}
					return f.isMirroredBy(s)
				})
			})
		})
	}
}

func TestRestoredSnapshotReplacesTheMirrorWithin15Seconds(t *testing.T) {
	atEveryPhase(t, Options{}, func(t *testing.T, f *fakeNomad, m *Mirror) {
		restore := f.save()
		for _, kind := range kinds {
			f.put(kind, "web", nil)
			f.put(kind, "later", nil)
		}
		awaitWithin(t, time.Second, m, "equal to the server", f.isMirroredBy)
		restore()
		awaitWithin(t, 15*time.Second, m, "back at the saved state", f.isMirroredBy)
	})
}

func TestRefusedStreamFallsBackToBlockingQueries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := smallCluster()
		f.noStream = true
		m := startMirror(t, f, Options{})
		time.Sleep(9 * time.Second)
		f.write(cluster.KindAlloc, "new", nil)
		s := awaitWithin(t, time.Second, m, "shown with its tasks", func(s *cluster.Snapshot) bool { return s.Alloc("new") != nil && s.Alloc("new").TasksKnown })
		if s.Connection.State != cluster.Polling || s.Connection.Reason != "the event stream was refused" {
			t.Errorf("link %+v", s.Connection)
		}
		f.set(func(faults *fakeFaults) { faults.noStream = false })
		awaitWithin(t, time.Minute, m, "live", func(s *cluster.Snapshot) bool { return s.Connection.State == cluster.Live })
	})
}

func TestRetriesBackOffWithJitter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := smallCluster()
		f.down = true
		m := Start(t.Context(), f.client(), Options{})
		defer m.Close()
		if _, err := m.First(t.Context()); err == nil {
			t.Error("First gave no error")
		}
		time.Sleep(3 * time.Minute)
		tries := f.requestTimes("/v1/namespaces")
		late := map[time.Duration]bool{}
		for i := 5; i < len(tries); i++ {
			gap := tries[i].Sub(tries[i-1])
			if late[gap] = true; gap < 4*time.Second || gap > 8*time.Second {
				t.Errorf("try %d came after %v, want 4s to 8s", i, gap)
			}
		}
		if first := tries[1].Sub(tries[0]); first > 500*time.Millisecond || len(late) < 10 {
			t.Errorf("first retry after %v and %d different later gaps, want a quick one and jitter", first, len(late))
		}
	})
}

func TestFirstChangeShowsAtOnceAndThenFourASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := smallCluster()
		m := startMirror(t, f, Options{})
		time.Sleep(2500 * time.Millisecond)
		f.put(cluster.KindEval, "first", nil)
		awaitWithin(t, 20*time.Millisecond, m, "shown", f.isMirroredBy)

		seen := map[*cluster.Snapshot]bool{m.Latest(): true}
		for i := range 5000 {
			f.put(cluster.KindEval, fmt.Sprint(i%50), nil)
			time.Sleep(time.Millisecond)
			seen[m.Latest()] = true
		}
		if len(seen) < 19 || len(seen) > 22 {
			t.Errorf("%d snapshots in 5 s, want about 20", len(seen))
		}
		awaitWithin(t, 300*time.Millisecond, m, "caught up", f.isMirroredBy)
	})
}

func TestIdleClusterIsNeitherListedNorPublishedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := smallCluster()
		m := startMirror(t, f, Options{})
		before := m.Latest()
		time.Sleep(time.Hour)
		if lists := f.requestTimes("/v1/allocations?namespace=%2A&task_states=false"); len(lists) != 1 || m.Latest() != before {
			t.Errorf("%d lists, and a new snapshot: %t", len(lists), m.Latest() != before)
		}
	})
}

func TestReportsOfClientsNeitherListNodesNorHideAPurge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := smallCluster()
		f.write(cluster.KindNode, "retired", nil)
		m := startMirror(t, f, Options{})
		report := func(span time.Duration) {
			for range span / time.Second {
				f.sendUnchangedNode("web")
				time.Sleep(time.Second)
			}
		}
		report(10 * minReconcileInterval)
		if lists := len(f.requestTimes("/v1/nodes?resources=true")); lists < 10 || lists > 11 {
			t.Errorf("%d lists of nodes, want one in each %v", lists, minReconcileInterval)
		}
		f.remove(cluster.KindNode, "retired")
		if report(time.Minute); !f.isMirroredBy(m.Latest()) {
			t.Errorf("a minute after a purge the mirror has %q", stateOf(m.Latest()))
		}
	})
}

func TestSkewedClockIsCorrected(t *testing.T) {
	for _, skew := range []time.Duration{5 * time.Minute, -5 * time.Minute, 0} {
		synctest.Test(t, func(t *testing.T) {
			f := smallCluster()
			f.clock = skew
			f.write(cluster.KindAlloc, "web", func(r *fakeRow) { r.DesiredStatus, r.ModifyTime = "stop", time.Now().Add(skew).UnixNano() })
			s := startMirror(t, f, Options{}).Latest()
			// The stop has only just been asked for, whatever the local clock says.
			found := rules.Evaluate(s, s.ServerTime(time.Now()), rules.Options{}).Findings
			if len(found) != 1 || found[0].Rule != rules.Stopping {
				t.Errorf("with a skew of %v, found %+v; want only the stop", skew, found)
			}
			if off := s.ServerTime(time.Now()).Sub(time.Now().Add(skew)); off.Abs() > time.Second {
				t.Errorf("with a skew of %v, the servers' time is off by %v", skew, off)
			}
		})
	}
}
