package actions

import (
	"testing"
	"time"

	"drover/cluster"
)

func TestOnlyAResultNewerThanTheRestartCounts(t *testing.T) {
	const ago = -time.Second
	for name, tc := range map[string]struct {
		started, restarted, ran time.Duration // from now
		want                    cluster.Answer
	}{
		"it ran after the restart":            {5 * ago, 4 * ago, 2 * ago, cluster.Yes},
		"it ran before the task started":      {5 * ago, 4 * ago, 8 * ago, cluster.No},
		"it ran before a sidecar's restart":   {9 * ago, 4 * ago, 6 * ago, cluster.No},
		"it is overdue, and from before both": {30 * ago, 29 * ago, 40 * ago, cluster.No},
	} {
		result := readyCheck(cluster.CheckSuccess)
		result.RanAt = testNow.Add(tc.ran)
		s := newWebScene(1)
		s.copyOn("c1", answering(result), func(a *cluster.Alloc) { a.Tasks[0].StartedAt = testNow.Add(tc.started) })
		same(t, name, s.reading().judge(webGroup, UnseenHealth{}, testNow.Add(tc.restarted))[0].Answer, tc.want)
	}
}

func TestAConsulResultCountsOnceItsCheckMustHaveRunAgain(t *testing.T) {
	for name, tc := range map[string]struct {
		check    cluster.CheckSpec
		restarts int
		age      time.Duration
		want     bool
	}{
		"a new copy begins as critical": {cluster.CheckSpec{}, 0, time.Second, true},
		"unless it is told not to":      {cluster.CheckSpec{StartsPassing: true}, 0, time.Second, false},
		"within an interval":            {cluster.CheckSpec{}, 1, 9 * time.Second, false},
		"after one":                     {cluster.CheckSpec{}, 1, 13 * time.Second, true},
		"while failures are tolerated":  {cluster.CheckSpec{FailuresBeforeCritical: 3}, 1, 25 * time.Second, false},
	} {
		tc.check.Interval = 10 * time.Second
		s := newWebScene(1, func(g *cluster.Group) {
			g.Services = []cluster.ServiceSpec{{IsConsul: true, Checks: []cluster.CheckSpec{tc.check}}}
		})
		a := s.copyOn("c1", nodeAnswer{}, func(a *cluster.Alloc) { a.Tasks[0].Restarts = tc.restarts })
		reading := s.reading()
		reading.sinceStart = map[string]time.Duration{a.ID: tc.age}
		same(t, name, reading.isNewEnough(a, &cluster.CheckResult{IsConsul: true}, noSince), tc.want)
	}
}

func TestOnlyHealthThatThePlanCouldNotSeeIsExcused(t *testing.T) {
	reading := webWith(deniedCopy, sickCopy).reading()
	same(t, "unseen, where one node answers", reading.unseenHealth(webGroup), UnseenHealth{})
	same(t, "not excused", reading.judge(webGroup, UnseenHealth{}, noSince)[0].Answer, cluster.CannotTell)

	excused := reading.judge(webGroup, UnseenHealth{Nodes: "permission denied"}, noSince)
	same(t, "excused", excused[0].Answer, cluster.Yes)
	same(t, "what the answer leaves out", excused[0].unseen.String(), "permission denied")
	same(t, "a failure that can be seen", excused[1].Answer, cluster.No)
}
