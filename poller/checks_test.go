package poller

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"drover/cluster"
)

func TestFailureIsSeenAndItsTimesSurviveAReconnection(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addJob("web", 3, 2)
		w.start()
		w.await(time.Second, "web-1", cluster.Yes)
		w.change(func() { w.failing["web-1"] = true })
		failure := *w.await(3*time.Second, "web-1", cluster.No).FailingCheck
		if !strings.HasPrefix(failure.Output, "password="+cluster.Masked) {
			t.Errorf("a credential is not masked: %.40s", failure.Output)
		}
		if !failure.HasPassed || failure.FailingSince.IsZero() || len(failure.Output) > 2*maxOutputBytes {
			w.t.Errorf("the failure is %+v", failure)
		}

		w.stop()
		time.Sleep(time.Hour)
		w.start()
		time.Sleep(time.Second)
		if got := w.serving("web-1").FailingCheck; got == nil || *got != failure {
			w.t.Errorf("after a reconnection the failure is %+v, want %+v", got, failure)
		}

		w.change(func() { w.failing["web-1"] = false })
		w.await(3*time.Second, "web-1", cluster.Yes)
		result := cluster.CheckReadingTable.Get(w.snapshot(), "web-1").Results[0]
		if !result.FailingSince.Equal(failure.FailingSince) || !result.PassingSince.After(failure.FailingSince) {
			w.t.Errorf("after the cure the result is %+v", result)
		}
	})
}

func TestIdleClusterStaysIdle(t *testing.T) {
	inWorld(t, func(w *world) {
		w.checkInterval = 10 * time.Second
		w.addJob("web", 10, 2)
		w.start()
		time.Sleep(time.Minute)
		began := time.Now()
		revision := w.snapshot().Revision
		var reports int
		w.change(func() { reports = w.reports })
		time.Sleep(10 * time.Minute)
		w.stop()
		if w.snapshot().Revision != revision || w.reports != reports {
			w.t.Error("it wrote or reported, though nothing changed")
		}
		if calls := w.countCalls("checks", began); calls < 590 || calls > 610 {
			w.t.Errorf("it read checks %d times, want once for each of their 600 runs", calls)
		}
	})
}

func TestNoChecksNoCalls(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addJob("web", 3, 2).Services = nil
		w.start()
		time.Sleep(time.Minute)
		if calls := w.countCalls("checks", time.Time{}); calls > 0 {
			w.t.Errorf("it read checks %d times", calls)
		}
	})
}

func TestPassFromBeforeARestartDoesNotCount(t *testing.T) {
	inWorld(t, func(w *world) {
		w.checkInterval = 20 * time.Second
		w.addJob("web", 1, 1)
		w.start()
		time.Sleep(5 * time.Second)
		w.changeAlloc("web-0", func(a *cluster.Alloc) { a.Tasks[0].StartedAt = time.Now() })
		time.Sleep(10 * time.Second)
		w.await(0, "web-0", cluster.No)
		if cluster.CheckReadingTable.Get(w.snapshot(), "web-0").Results[0].HasPassed {
			w.t.Error("it has passed, though it has not run")
		}
		w.await(8*time.Second, "web-0", cluster.Yes)
	})
}

func TestFrozenNodesCostOneSlot(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addJob("web", 16, 8)
		w.start()
		time.Sleep(time.Second)
		w.change(func() {
			for i := range 6 {
				w.frozen[fmt.Sprint("n", i)] = true
			}
		})
		time.Sleep(10 * time.Second)
		if got := w.await(0, "web-8", cluster.CannotTell); got.Reason != "the node does not answer" {
			w.t.Errorf("the reason is %q", got.Reason)
		}
		w.expectUnchecked(someChecks, "n0, n1, n2 and 3 more", "does not answer")

		w.change(func() { w.failing["web-7"] = true })
		w.await(3*time.Second, "web-7", cluster.No)
		w.change(func() { clear(w.frozen) })
		time.Sleep(maxRetryDelay + 2*callTimeout)
		w.await(0, "web-8", cluster.Yes)
		w.expectUnchecked(someChecks)
	})
}

func TestEndedCopyLosesItsReading(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addJob("web", 1, 1)
		w.start()
		w.await(time.Second, "web-0", cluster.Yes)
		w.changeAlloc("web-0", func(a *cluster.Alloc) { a.ClientStatus = cluster.ClientFailed })
		time.Sleep(time.Second)
		if reading := cluster.CheckReadingTable.Get(w.snapshot(), "web-0"); reading != nil {
			w.t.Errorf("its reading is %+v", reading)
		}
	})
}

func TestOldReadingExpires(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addJob("web", 1, 1)
		w.start()
		w.await(time.Second, "web-0", cluster.Yes)
		w.stop()
		time.Sleep(minReadingAge + time.Second)
		w.frozen["n0"] = true
		w.start()
		w.await(time.Second, "web-0", cluster.CannotTell)
	})
}

func TestBudgetIsSpentInOrder(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addJob("big", 2000, 50)
		for i := range 40 {
			w.addJob(fmt.Sprint("small", i), 30, 30)
		}
		for i := range 30 {
			w.failing[fmt.Sprint("small3-", i)] = true
		}
		w.poller.SetFocus(cluster.Focus{ChecksOf: []string{"big-1999"}})
		w.start()
		w.await(100*time.Millisecond, "big-1999", cluster.Yes)
		w.await(3*time.Second, "small3-29", cluster.No)
		time.Sleep(3 * time.Second)
		count := w.snapshot().CountServing(w.snapshot().Alloc("small9-0").JobKey(), "")
		if count.Yes == 0 || count.CannotTell == 0 {
			w.t.Errorf("of a healthy group it should have read some copies, and it has %+v", count)
		}

		began := time.Now()
		time.Sleep(20 * time.Second)
		w.expectUnchecked(someChecks, "not every copy", "-node-calls")
		w.stop()
		if calls := w.countCalls("", began); calls > 21*DefaultCallsPerSecond || w.peak > 4 {
			w.t.Errorf("it made %d calls in 20 s, up to %d at once", calls, w.peak)
		}
	})
}

func TestSinglePass(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addJob("web", 20, 3)
		took := w.readOnce()
		if got := w.snapshot().CountServing(cluster.JobKey{Namespace: "default", ID: "web"}, ""); got.Yes != 20 || took > 200*time.Millisecond {
			w.t.Errorf("a small cluster has %+v after %v", got, took)
		}
		w.expectUnchecked(someChecks)
	})
	inWorld(t, func(w *world) {
		for i := range 20 {
			w.addJob(fmt.Sprint("web", i), 100, 50)
		}
		if took := w.readOnce(); took > firstPassLimit+time.Second {
			w.t.Errorf("a large cluster took %v", took)
		}
		w.expectUnchecked(someChecks, "of 2000 copies", "20 of 20 groups")
	})
	inWorld(t, func(w *world) {
		w.addJob("web", 4, 2)
		w.frozen["n1"] = true
		w.readOnce()
		w.await(0, "web-2", cluster.Yes)
		w.await(0, "web-3", cluster.CannotTell)
		w.expectUnchecked(someChecks, "on n1: the node does not answer")
	})
}

func TestSinglePassCatchesUpOnTheTimeThatLoadingTook(t *testing.T) {
	for loadTime, wantEnd := range map[time.Duration]time.Duration{
		0:               4200 * time.Millisecond,
		2 * time.Second: 2200 * time.Millisecond,
		time.Minute:     time.Second,
	} {
		inWorld(t, func(w *world) {
			w.loadTime = loadTime
			for i := range 20 {
				w.addJob(fmt.Sprint("web", i), 100, 50)
			}
			began := time.Now()
			took := w.readOnce()
			if calls := w.countCalls("", began); calls < 245 || calls > 250 || w.peak > 4 || took > wantEnd {
				w.t.Errorf("after loading for %v it made %d calls in %v, up to %d at once", loadTime, calls, took, w.peak)
			}
			w.expectUnchecked(someChecks, "of 2000 copies", "20 of 20 groups")
		})
	}
}

func TestSinglePassThatHasSpentItsCallsStillNamesAFrozenNode(t *testing.T) {
	inWorld(t, func(w *world) {
		w.loadTime = time.Minute
		w.addJob("web", 1000, 50)
		w.frozen["n1"] = true
		w.readOnce()
		if got := w.serving("web-1"); !strings.Contains(got.Reason, "the node does not answer") {
			w.t.Errorf("a copy on the frozen node is %+v", got)
		}
	})
}

func TestSinglePassFromFarAwayMakesMoreCallsAtOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		w.roundTrip = 100 * time.Millisecond
		w.addJob("web", 200, 100)
		w.readOnce()
		if w.peak != 10 {
			w.t.Errorf("it made up to %d calls at once, want 10", w.peak)
		}
	})
}

func TestNeverCallsNodes(t *testing.T) {
	inWorld(t, func(w *world) {
		w.poller = New(Options{NeverCallsNodes: true})
		w.addJob("web", 2, 2)
		if took := w.readOnce(); took > 0 || len(w.calls) > 0 {
			w.t.Errorf("it made %d calls in %v", len(w.calls), took)
		}
		w.expectUnchecked("Nomad's checks", "-node-calls is 0")
	})
}

func TestConsulChecksWithoutAnAddressAreUnchecked(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addJob("web", 1, 1).Services[0].IsConsul = true
		w.readOnce()
		w.await(0, "web-0", cluster.CannotTell)
		w.expectUnchecked(consulChecks, "set CONSUL_HTTP_ADDR")
		if calls := w.countCalls("checks", time.Time{}); calls > 0 {
			w.t.Errorf("it asked the node %d times", calls)
		}
	})
}

func TestConsulPassCountsOnceItMustBeFromAfterARestart(t *testing.T) {
	now := time.Now()
	spec := &cluster.Group{Services: []cluster.ServiceSpec{{Checks: []cluster.CheckSpec{{Interval: 10 * time.Second}}}}}
	const pass, fail = cluster.CheckSuccess, cluster.CheckFailure
	for _, c := range []struct {
		name     string
		restarts int
		age      time.Duration
		seen     []cluster.CheckStatus
		counts   bool
	}{
		{"first run", 0, time.Second, []cluster.CheckStatus{pass}, true},
		{"just restarted", 1, time.Second, []cluster.CheckStatus{pass, pass}, false},
		{"restarted an interval ago", 1, 20 * time.Second, []cluster.CheckStatus{pass}, true},
		{"seen to recover", 1, time.Second, []cluster.CheckStatus{fail, pass, pass}, true},
	} {
		task := cluster.Task{Name: "main", Restarts: c.restarts, StartedAt: now.Add(-c.age)}
		checked := &checkedCopy{spec: spec, alloc: &cluster.Alloc{Tasks: []cluster.Task{task}}}
		var result cluster.CheckResult
		for _, status := range c.seen {
			result = cluster.CheckResult{ID: "id", Status: status, Output: "words"}
			checked.dateConsulResult(&result, now)
			checked.addHistory(&result, now)
		}
		if result.IsSince(task.StartedAt) != c.counts {
			t.Errorf("%s: the pass counts: %t, want %t", c.name, !c.counts, c.counts)
		}
	}
}

func TestConsulCheckThatNeverPassedFailsBeforeItHasOutput(t *testing.T) {
	now := time.Now()
	spec := &cluster.Group{Services: []cluster.ServiceSpec{{Checks: []cluster.CheckSpec{{Interval: 10 * time.Second}}}}}
	const pass, pending = cluster.CheckSuccess, cluster.CheckPending
	for _, c := range []struct {
		name string
		age  time.Duration
		seen []cluster.CheckStatus
		want cluster.CheckStatus
	}{
		{"it may not have run", 5 * time.Second, []cluster.CheckStatus{pending}, pending},
		{"it must have run", time.Minute, []cluster.CheckStatus{pending}, cluster.CheckFailure},
		{"registered again after a pass", time.Minute, []cluster.CheckStatus{pass, pending, pending}, pending},
		{"registered again long after the start", time.Hour, []cluster.CheckStatus{pending}, pending},
	} {
		task := cluster.Task{Name: "main", StartedAt: now.Add(-c.age)}
		checked := &checkedCopy{spec: spec, alloc: &cluster.Alloc{Tasks: []cluster.Task{task}}}
		var result cluster.CheckResult
		for _, status := range c.seen {
			result = cluster.CheckResult{ID: "id", Status: status}
			checked.dateConsulResult(&result, now)
			checked.addHistory(&result, now)
		}
		if result.Status != c.want {
			t.Errorf("%s: the status is %s, want %s", c.name, result.Status, c.want)
		}
	}
}
