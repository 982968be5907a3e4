package actions

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"drover/cluster"
)

func TestChangingOneSettingOfADrainKeepsTheOthers(t *testing.T) {
	for want, tc := range map[string]struct {
		before  cluster.Drain
		request Drain
	}{
		"-deadline 5h0m1s -ignore-system": {cluster.Drain{Deadline: 6 * time.Hour, ForceAt: testNow.Add(5 * time.Hour)}, Drain{IgnoreSystem: true}},
		"-no-deadline -ignore-system":     {cluster.Drain{}, Drain{IgnoreSystem: true}},
		"-deadline 5m -ignore-system":     {cluster.Drain{IgnoreSystemJobs: true}, Drain{Deadline: 5 * time.Minute}},
	} {
		s := newScene()
		s.node("n1", "c1", drainingUntil(time.Time{}), func(n *cluster.Node) { n.Drain = &tc.before })
		tc.request.Nodes = []string{"n1"}
		holds(t, "the command", s.draft(tc.request).Steps[0].Command, want)
	}
}

func TestANudgeDoesNotWaitForAnyGroupOfAPluginJob(t *testing.T) {
	s := newScene()
	node := s.node("n1", "c1", drainingUntil(time.Time{}))
	s.alloc(s.job(inDefault("csi"), 1, func(j *cluster.Job) {
		j.Spec.Groups = append(j.Spec.Groups, &cluster.Group{Name: "controller", Tasks: []cluster.TaskSpec{{CSIPlugin: true}}})
	}), 0, node)
	plan := s.draft(NudgeDrain{Nodes: []string{"n1"}})
	same(t, "the steps", ops(plan), "nudge-drain")
	holds(t, "a drain without a deadline", plan.Steps[0].Command, "-deadline 8760h")
}

func TestTheLastStepOfADrainAnswersForEveryNode(t *testing.T) {
	s := newScene()
	first := s.node("n1", "c1")
	s.node("n2", "c2")
	steps := s.draft(Drain{Nodes: []string{"n1", "n2"}}).Steps
	same(t, "the earlier nodes", fmt.Sprint(steps[len(steps)-1].Args.Nodes), fmt.Sprint([]Target{Target(first.Subject())}))
}

func TestDrainNamesDataThatStays(t *testing.T) {
	s := newScene()
	s.alloc(s.job(inDefault("db"), 1, func(j *cluster.Job) { j.Group("app").HasStickyDisk = true }), 0, s.node("n1", "c1"))
	holds(t, "the warnings", strings.Join(s.draft(Drain{Nodes: []string{"n1"}}).Warnings, "\n"), "the sticky disk of db.app[0]")
}

func TestNothingCollectsADiskThatIsYetToBeCopied(t *testing.T) {
	s := newScene()
	job := s.job(inDefault("db"), 1, func(j *cluster.Job) {
		j.Group("app").HasStickyDisk = true
		j.Group("app").MigratesDisk = true
	})
	next := s.alloc(job, 0, s.node("n2", "c2"), status("run", "pending"), func(a *cluster.Alloc) { a.Tasks = nil })
	s.alloc(job, 0, s.node("n1", "c1", down), status("stop", "complete"), func(a *cluster.Alloc) { a.NextID = next.ID })
	holds(t, "system GC", refusal(s.draft(SystemGC{})), "has yet to copy its disk")
	holds(t, "a node purge", refusal(s.draft(PurgeNode{Node: "n1"})), "has yet to copy its disk")
}

func TestARunThatTimedOutHasNotFinished(t *testing.T) {
	s := newScene()
	job := s.job(inDefault("etl"), 1, func(j *cluster.Job) { j.Type = cluster.BatchJob })
	a := s.alloc(job, 0, s.node("n1", "c1"), status("run", "complete"))
	same(t, "finished", moveOf(s.Snapshot(), a).state, moveDone)
	a.ClientDescription = "allocation exceeded max_run_duration"
	same(t, "timed out", moveOf(s.Snapshot(), a).state, moveFailed)
	same(t, "completed, for rerun", hasCompleted(a), false)
}
