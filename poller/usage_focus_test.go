package poller

import (
	"fmt"
	"testing"
	"time"

	"drover/cluster"
)

func (w *world) usageOf(allocID string) (cluster.AllocUsage, string) {
	s := w.snapshot()
	return s.AllocUsage(s.Alloc(allocID), time.Now())
}

func (w *world) expectUsageUnknown(allocID, want string) {
	w.t.Helper()
	if usage, why := w.usageOf(allocID); why != want || usage != (cluster.AllocUsage{}) {
		w.t.Errorf("%s uses %+v and is unknown as %q, want %q", allocID, usage, why, want)
	}
}

// addMeasuredJob adds copies that use 10 MB each, and returns their IDs.
func (w *world) addMeasuredJob(copies, nodes int) []string {
	w.addJob("web", copies, nodes).Services = nil
	ids := make([]string, copies)
	for i := range ids {
		ids[i] = fmt.Sprint("web-", i)
		w.setRSS(ids[i], 10)
	}
	return ids
}

func TestUsageOnScreenIsReadFirstAndChangesNoRecord(t *testing.T) {
	inWorld(t, func(w *world) {
		ids := w.addMeasuredJob(2000, 20)
		w.poller.SetFocus(cluster.Focus{UsageOf: []string{"web-1999"}, Sweep: ids})
		w.start()
		time.Sleep(2 * time.Second)
		if usage, why := w.usageOf("web-1999"); usage.MemoryMB != 10 || usage.FullestTask.Limit != 100 {
			w.t.Fatalf("it uses %+v, or is unknown as %q", usage, why)
		}
		w.expectUsageUnknown("web-1998", cluster.UsageNotRead)

		before := w.snapshot()
		w.setRSS("web-1999", 60)
		time.Sleep(minFocusPeriod + 2*usagePublishPeriod)
		if usage, _ := w.usageOf("web-1999"); usage.MemoryMB != 60 {
			w.t.Errorf("after it grew it uses %+v", usage)
		}
		if old, _ := before.LastAllocUsage(before.Alloc("web-1999")); old.MemoryMB != 10 {
			w.t.Errorf("an earlier snapshot now says %+v", old)
		}
		if after := w.snapshot(); after.Revision != before.Revision {
			w.t.Errorf("readings took the revision from %d to %d", before.Revision, after.Revision)
		}
	})
}

func TestSweepReachesEveryRowWithinTheBudget(t *testing.T) {
	inWorld(t, func(w *world) {
		ids := w.addMeasuredJob(2000, 20)
		w.frozen["n0"] = true
		w.poller.SetFocus(cluster.Focus{Sweep: ids})
		w.start()
		const seconds = 60
		time.Sleep(seconds * time.Second)
		if calls := w.countCalls("", time.Time{}); calls > (seconds+1)*DefaultCallsPerSecond {
			w.t.Errorf("it made %d calls", calls)
		}
		for i, id := range ids {
			if i%20 == 0 {
				w.expectUsageUnknown(id, "the node does not answer")
			} else if _, why := w.usageOf(id); why != "" {
				w.t.Fatalf("%s is unknown: %s", id, why)
			}
		}

		w.poller.SetFocus(cluster.Focus{})
		time.Sleep(time.Second)
		since := time.Now()
		time.Sleep(10 * time.Second)
		if calls := w.countCalls("", since); calls > 2*DefaultCallsPerSecond {
			w.t.Errorf("after the sweep it made %d calls in 10 s", calls)
		}
	})
}

func TestUsageThatNoLongerHoldsIsUnknown(t *testing.T) {
	inWorld(t, func(w *world) {
		ids := w.addMeasuredJob(3, 1)
		w.poller.SetFocus(cluster.Focus{UsageOf: ids})
		w.start()
		time.Sleep(2 * time.Second)
		w.stop()
		time.Sleep(time.Second)
		w.changeAlloc("web-0", func(a *cluster.Alloc) { a.Tasks[0].StartedAt = time.Now() })
		w.changeAlloc("web-1", func(a *cluster.Alloc) { a.ClientStatus = cluster.ClientFailed })
		w.expectUsageUnknown("web-0", cluster.UsageNotRead)
		w.expectUsageUnknown("web-1", cluster.UsageNotRunning)
		time.Sleep(cluster.MaxUsageAge)
		w.expectUsageUnknown("web-2", "not read lately")
	})
}

func TestSweepSparesNodesThatPublishNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		ids := w.addMeasuredJob(300, 3)
		clear(w.memory)
		w.poller.SetFocus(cluster.Focus{UsageOf: ids[:20], Sweep: ids})
		w.start()
		time.Sleep(50 * time.Second)
		w.expectUsageUnknown("web-299", cluster.UsageNotPublished)
		if calls := w.countCalls("", time.Time{}); calls > 6 {
			w.t.Errorf("it made %d calls", calls)
		}
	})
}

func TestUsageIsKeptOnlyForADashboard(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addMeasuredJob(3, 1)
		w.start()
		time.Sleep(5 * time.Second)
		if revision := w.snapshot().Usage.Revision; revision != 0 {
			w.t.Errorf("usage was written %d times", revision)
		}
	})
}
