package tui

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"drover/cluster"
)

// setCheck gives an allocation's group a check called ready, and the allocation a result.
func setCheck(b *cluster.Builder, a *cluster.Alloc, result cluster.CheckResult) {
	addCheckSpec(b.Job(a.JobKey()))
	result.Service = "web"
	result.Check = "ready"
	cluster.CheckReadingTable.Put(b, &cluster.CheckReading{AllocID: a.ID, Job: a.JobKey(), Results: []cluster.CheckResult{result}})
}

func addCheckSpec(job *cluster.Job) {
	job.Spec.Groups[0].Services = []cluster.ServiceSpec{{Name: "web", Checks: []cluster.CheckSpec{{Name: "ready", Type: "http"}}}}
}

func failCheck(b *cluster.Builder, a *cluster.Alloc, now time.Time) {
	setCheck(b, a, cluster.CheckResult{Status: cluster.CheckFailure, Output: "503 warming up", FailingSince: now})
}

func passCheck(b *cluster.Builder, a *cluster.Alloc) {
	setCheck(b, a, cluster.CheckResult{Status: cluster.CheckSuccess, HasPassed: true})
}

func TestJobsAndAllocsShowWhoIsServing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := healthy(time.Now())
		job := addJob(b, "default", "zoo", 2, 64, time.Now().Add(-time.Hour))
		addCheckSpec(job)
		first := addAlloc(b, job, 0, "c2")
		second := addAlloc(b, job, 1, "c2")
		d := drive(t, offline(t, b.Snapshot()), 80, 24)
		var focus cluster.Focus
		d.m.setFocus = func(f cluster.Focus) { focus = f }
		d.press("4 /zoo enter")
		d.shows("0-2/2 ?")
		d.wait(time.Second)
		if !slices.Equal(focus.ChecksOf, []string{first.ID, second.ID}) {
			t.Errorf("the poller's focus is %q", focus.ChecksOf)
		}
		d.press("2 /zoo enter")
		d.shows("health unknown", "cannot tell: ")
		d.lacks("healthy")

		passCheck(b, first)
		passCheck(b, second)
		d.show(b.Snapshot())
		d.shows("healthy")
		d.press("esc /is:unhealthy enter")
		d.shows("No allocation matches")

		// Nomad's record of the allocation stays as it was.
		failCheck(b, second, time.Now())
		d.show(b.Snapshot())
		d.selects("zoo.app[1]")
		d.shows("1 of 1", "not serving", "ready fails: 503 warming up")
		d.lacks("· healthy")
		d.press("4 esc /is:unhealthy enter")
		d.selects("zoo")
		d.shows("1 of 1", "1/2")
	})
}

func TestAllClearWaitsForChecksAndSaysWhatItLeavesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := healthy(time.Now())
		b.Unchecked = []cluster.Unchecked{{What: "health checks", Why: "still reading", IsPending: true}}
		d := drive(t, offline(t, b.Snapshot()), 80, 24)
		d.shows("Checking", "Problems ?")
		d.lacks("No problems")

		b.Unchecked = []cluster.Unchecked{{What: "Consul's checks", Why: "no address", Cure: "set CONSUL_HTTP_ADDR"}}
		b.Servers = cluster.Servers{Expected: 3, Alive: 3}
		d.show(b.Snapshot())
		d.shows("No problems found", "Not checked: Consul's checks (no address): set CONSUL_HTTP_ADDR", "servers 3/3")
	})
}
