package poller

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"drover/cluster"
)

func (w *world) nearLimit(id string) *cluster.LimitReading {
	return cluster.LimitReadingTable.Get(w.snapshot(), id)
}

func (w *world) setRSS(allocID string, mb int64) {
	w.change(func() { w.memory[allocID] = map[string]int64{"RSS": mb * bytesPerMB} })
}

func TestWhatMemoryIsNearTheLimit(t *testing.T) {
	for _, c := range []struct {
		name   string
		stats  map[string]int64
		isNear bool
	}{
		{"RSS", map[string]int64{"RSS": 95 * bytesPerMB}, true},
		{"RSS and cache", map[string]int64{"RSS": 20 * bytesPerMB, "Cache": 79 * bytesPerMB, "Usage": 99 * bytesPerMB}, false},
		{"cgroups v2", map[string]int64{"Cache": 2 * bytesPerMB, "Usage": 99 * bytesPerMB}, true},
		{"cgroups v2 and cache", map[string]int64{"Cache": 79 * bytesPerMB, "Usage": 99 * bytesPerMB}, false},
		{"cache not told apart", map[string]int64{"Usage": 99 * bytesPerMB}, false},
	} {
		inWorld(t, func(w *world) {
			w.addJob("web", 1, 1)
			w.memory["web-0"] = c.stats
			w.readOnce()
			if got := w.nearLimit("web-0"); (got != nil) != c.isNear {
				w.t.Errorf("%s: the reading is %+v", c.name, got)
			}
		})
	}
}

func TestSinglePassThatHasSpentItsCallsStillConfirmsHighUsage(t *testing.T) {
	inWorld(t, func(w *world) {
		w.loadTime = time.Minute
		w.addJob("api", 1, 1)
		w.addJob("web", 1000, 10)
		w.setRSS("api-0", 99)
		w.readOnce()
		if w.nearLimit("api-0") == nil {
			w.t.Error("the use near its limit has no reading")
		}
	})
}

func TestFinishedAllocationsDoNotMakeASinglePassSample(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addJob("done", 1000, 1)
		for i := range 1000 {
			w.changeAlloc(fmt.Sprint("done-", i), func(a *cluster.Alloc) { a.ClientStatus = cluster.ClientComplete })
		}
		w.addJob("web", 150, 1).Services = nil
		for i := range 150 {
			w.setRSS(fmt.Sprint("web-", i), 20)
		}
		w.readOnce()
		w.expectUnchecked(memoryUse)
		if calls := w.countCalls("", time.Time{}); calls != 151 {
			w.t.Errorf("it made %d calls, want one for the node and one for each running allocation", calls)
		}
	})
}

func TestSinglePassReadsTheUsageInFocusOnALargeCluster(t *testing.T) {
	inWorld(t, func(w *world) {
		w.poller = New(Options{CallsPerSecond: 10})
		w.addJob("api", 1000, 1).Services = nil
		for i := range 1000 {
			w.setRSS(fmt.Sprint("api-", i), 20)
		}
		w.addJob("web", 25, 1).Services = nil
		var focus cluster.Focus
		for i := range 25 {
			focus.UsageOf = append(focus.UsageOf, fmt.Sprint("web-", i))
			w.setRSS(fmt.Sprint("web-", i), 20)
		}
		w.poller.SetFocus(focus)
		w.setRSS("web-9", 99)
		w.readOnce()
		if w.nearLimit("web-9") == nil {
			w.t.Error("the use near its limit has no reading")
		}
		if !slices.ContainsFunc(w.calls, func(c fakeCall) bool { return c.allocID == "web-24" }) {
			w.t.Error("the last allocation in focus was not read")
		}
	})
}

func TestSinglePassConfirmsHighUsageBeforeItReadsMoreChecks(t *testing.T) {
	inWorld(t, func(w *world) {
		w.poller = New(Options{CallsPerSecond: 1})
		w.addJob("api", 1, 1).Services = nil
		w.addJob("web", 20, 2)
		w.poller.SetFocus(cluster.Focus{UsageOf: []string{"api-0"}})
		w.setRSS("api-0", 99)
		w.readOnce()
		if w.nearLimit("api-0") == nil {
			w.t.Error("the use near its limit has no reading")
		}
	})
}

func TestOneMeasurementIsNotEnough(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addJob("web", 1, 1)
		w.statsInterval = time.Minute
		w.setRSS("web-0", 99)
		w.start()
		time.Sleep(59 * time.Second)
		if got := w.nearLimit("web-0"); got != nil {
			w.t.Errorf("the reading is %+v", got)
		}
	})
}

func TestHighUsageStaysUntilItIsSeenToFall(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addJob("web", 1, 1)
		w.setRSS("web-0", 91)
		w.start()
		time.Sleep(5 * time.Second)
		first := w.nearLimit("web-0")
		w.setRSS("web-0", 90)
		time.Sleep(time.Minute)
		if got := w.nearLimit("web-0"); first == nil || got != first {
			w.t.Fatalf("a small change turned %+v into %+v", first, got)
		}

		w.change(func() { w.frozen["n0"] = true })
		time.Sleep(time.Minute)
		if got := w.nearLimit("web-0"); got == nil || got.WhyUnknown == "" {
			w.t.Errorf("on a frozen node the reading is %+v", got)
		}

		w.change(func() { clear(w.frozen) })
		w.setRSS("web-0", 88)
		time.Sleep(time.Minute)
		if got := w.nearLimit("web-0"); got == nil || !got.Uses[0].Since.Equal(first.Uses[0].Since) {
			w.t.Errorf("just under the threshold the reading is %+v", got)
		}

		w.setRSS("web-0", 50)
		time.Sleep(highUsagePeriod + time.Second)
		if got := w.nearLimit("web-0"); got != nil {
			w.t.Errorf("at half the limit the reading is %+v", got)
		}
	})
}

func TestNodesThatPublishNothingCostOneLineAndFewCalls(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addJob("web", 30, 3).Services = nil
		w.diskUsedMB = 990
		w.readOnce()
		w.expectUnchecked(memoryUse, "publish_allocation_metrics")
		if calls := w.countCalls("", time.Time{}); len(w.unchecked) != 1 || calls != 9 {
			w.t.Errorf("after %d calls it says %+v", calls, w.unchecked)
		}
		if got := w.nearLimit("n2"); got == nil || got.Uses[0].Resource != cluster.NodeDisk {
			w.t.Errorf("the reading of a full disk is %+v", got)
		}
	})
}
