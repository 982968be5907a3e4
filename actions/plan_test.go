package actions

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"drover/cluster"
	"drover/rules"
)

func TestEveryFixHasAPlanThatRefusesAMissingTarget(t *testing.T) {
	same(t, "no remedy", ForFix(rules.Fix{}), nil)
	for kind := rules.MakeEligible; kind <= rules.SystemGC; kind++ {
		request := ForFix(rules.Fix{Remedy: rules.Remedy{Kind: kind, Job: inDefault("web"), NodeID: "n", AllocID: "a", KeepAllocID: "b", DeploymentID: "d", ServiceID: "s"}})
		if request == nil {
			t.Fatalf("remedy %d has no request", kind)
		}
		plan := newScene().draft(request)
		same(t, plan.Title+" is refused", plan.IsRefused(true), kind != rules.ResumeBroker && kind != rules.SystemGC)
	}
}

func TestPlansArePlainAndSafeToPrint(t *testing.T) {
	const hostile = "x\x1b]0;owned\a; rm -rf ~"
	s := newScene()
	node, job := s.node("n1", hostile), s.job(inDefault(hostile), 2)
	s.alloc(job, 0, node)
	stopping := s.alloc(job, 1, node, status("stop", "running"))
	s.alloc(job, 1, node, status("stop", "complete"))
	for _, request := range []Request{
		Restart{Job: job.Key()}, Restart{Job: job.Key(), Mode: InPlace}, Drain{Nodes: []string{"n1"}, Force: true},
		Kill{Allocs: []string{stopping.ID}}, Cleanup{}, Evaluate{Job: job.Key()}, Eligibility{Nodes: []string{"n1"}},
	} {
		plan := s.draft(request)
		text, err := json.Marshal(plan)
		var back Plan
		if err != nil || json.Unmarshal(text, &back) != nil || !reflect.DeepEqual(&back, plan) || len(plan.Steps) == 0 {
			t.Errorf("%s does not survive JSON: %s", plan.Title, text)
		}
		shown := fmt.Sprint(plan.Title, plan.Targets, plan.Consequences, plan.Warnings, plan.LeftOut, refusal(plan), plan.Confirm, plan.Caution, plan.Commands())
		for _, step := range plan.Steps {
			shown += step.Summary + step.Proof
			if step.Op.OnlyWaits() != (step.permission() == permission{}) {
				t.Errorf("%s needs %q", step.Op, step.permission().capability)
			}
		}
		if strings.ContainsAny(shown, "\x1b\a") {
			t.Errorf("a control character in %q", shown)
		}
	}
}

func TestOpeningANodePromisesRoomOnlyToWorkThatFits(t *testing.T) {
	s := newScene()
	s.node("n1", "c1", func(n *cluster.Node) { n.Eligible = false })
	for name, memoryMB := range map[string]int{"small": 4096, "huge": 4097} {
		s.job(inDefault(name), 1, func(j *cluster.Job) { j.Spec.Groups[0].Requested.MemoryMB = memoryMB })
		s.PutEval(&cluster.Eval{ID: name, Namespace: "default", JobID: name, Status: cluster.EvalBlocked})
	}
	said := strings.Join(s.draft(Eligibility{Nodes: []string{"n1"}, Eligible: true}).Consequences, " ")
	holds(t, "the consequences", said, "Waiting for room: small. Will not fit on c1 either: huge.")
}

func TestStaleDataPlansNothing(t *testing.T) {
	s := newScene()
	s.node("n1", "c1")
	s.Connection = cluster.Connection{State: cluster.Stale, Reason: "the cluster has no leader"}
	plan := s.draft(Drain{Nodes: []string{"n1"}})
	holds(t, "the refusal", refusal(plan), "the cluster has no leader")
	same(t, "refused regardless", plan.IsRefused(true), true)
}

func TestMoreThanTenTargetsNeedTheirCountTyped(t *testing.T) {
	s := newScene()
	node, job := s.node("n1", "c1"), s.job(inDefault("web"), 11)
	for i := range 10 {
		s.alloc(job, i, node)
	}
	same(t, "for ten", s.draft(Restart{Job: job.Key()}).Confirm, "")
	s.alloc(job, 10, node)
	plan := s.draft(Restart{Job: job.Key(), Batch: 4})
	same(t, "for eleven", plan.Confirm, "11")
	same(t, "the batches", plan.Steps[len(plan.Steps)-1].Batch, 3)
}

func TestRestartLeavesOutWhatDoesNotRun(t *testing.T) {
	s := newScene()
	node, job := s.node("n1", "c1"), s.job(inDefault("web"), 2)
	running, pending := s.alloc(job, 0, node), s.alloc(job, 1, node, status("run", "pending"))
	stopped := s.alloc(job, 1, node, status("stop", "running"))

	plan := s.draft(Restart{Allocs: []string{running.ID, running.ID, pending.ID, stopped.ID}})
	same(t, "the steps", ops(plan), "stop-alloc await-replacement")
	same(t, "left out", len(plan.LeftOut), 2)
	holds(t, "the gap", strings.Join(plan.Warnings, " "), "only one running copy")
	holds(t, "one that is stopping", refusal(s.draft(Restart{Allocs: []string{stopped.ID}, Mode: InPlace})), "already meant to stop")
}

func TestChangingADrainThatDoesNotFit(t *testing.T) {
	s := newScene()
	node := s.node("n1", "c1", drainingUntil(testNow.Add(30*time.Minute)))
	s.alloc(s.job(inDefault("web"), 1), 0, node)
	for _, tc := range []struct {
		drain   Drain
		title   string
		refused bool
	}{
		{Drain{}, "Follow the drain of c1", false},
		{Drain{Deadline: time.Hour}, "Extend the drain of c1", false},
		{Drain{NoDeadline: true}, "Extend the drain of c1", false},
		{Drain{Deadline: time.Minute}, "Shorten the drain of c1", true},
		{Drain{Force: true}, "Force the drain of c1", true},
	} {
		tc.drain.Nodes = []string{"n1"}
		plan := s.draft(tc.drain)
		same(t, "the title", plan.Title, tc.title)
		same(t, tc.title+": refused", plan.IsRefused(false), tc.refused)
		same(t, tc.title+": refused regardless", plan.IsRefused(true), false)
		same(t, tc.title+": fit", plan.Fit, WillNotFit)
	}
}

func TestFitCountsEveryNodeThatIsDraining(t *testing.T) {
	s := newScene()
	big := func(j *cluster.Job) { j.Group("app").Requested.MemoryMB = 3000 }
	s.alloc(s.job(inDefault("left"), 1, big), 0, s.node("n1", "c1"))
	s.alloc(s.job(inDefault("right"), 1, big), 0, s.node("n2", "c2"))
	s.node("n3", "c3")
	same(t, "one node", s.draft(Drain{Nodes: []string{"n1"}}).Fit, NoObstacle)
	same(t, "both", s.draft(Drain{Nodes: []string{"n1", "n2"}}).Fit, WillNotFit)

	s.Access.AllNamespaces = false
	same(t, "with a namespace hidden", s.draft(Drain{Nodes: []string{"n1"}}).Fit, NotChecked)

	s.node("n2", "c2", drainingUntil(time.Time{}))
	holds(t, "beside another drain", refusal(s.draft(Drain{Nodes: []string{"n1"}})), "left.app[0] has nowhere to go")
}

func TestANudgeNeverBringsTheDeadlineForward(t *testing.T) {
	for _, left := range []time.Duration{-time.Minute, time.Second, time.Hour, 90*time.Minute + 59*time.Second} {
		node := newScene().node("n1", "c1", drainingUntil(testNow.Add(left)))
		if got := nudgedSpec(node, testNow).Deadline; got <= max(left, 0) {
			t.Errorf("with %v left, the new deadline is %v", left, got)
		}
	}
}

func TestCleanupSparesWhatMayRunOrBeNeeded(t *testing.T) {
	for name, tc := range map[string]struct {
		stage func(*scene, *cluster.Job, *cluster.Node) *cluster.Alloc
		ops   string
		left  string
	}{
		"ended": {func(s *scene, j *cluster.Job, n *cluster.Node) *cluster.Alloc {
			return s.alloc(j, 0, n, status("stop", "complete"))
		}, "delete-service gc-alloc", ""},
		"in a task's delay": {func(s *scene, j *cluster.Job, n *cluster.Node) *cluster.Alloc {
			return s.alloc(j, 0, n, status("stop", "pending"))
		}, "", "may still have a process"},
		"lost": {func(s *scene, j *cluster.Job, n *cluster.Node) *cluster.Alloc {
			return s.alloc(j, 0, n, status("stop", "lost"))
		}, "", "may still serve"},
		"vanished alive": {func(s *scene, j *cluster.Job, n *cluster.Node) *cluster.Alloc {
			a := s.alloc(j, 0, n)
			s.RemoveAlloc(a.ID)
			s.AddGhostAlloc(cluster.GhostAlloc{Alloc: a, VanishedAt: testNow})
			return a
		}, "", "vanished while it ran"},
		"its replacement has not started": {func(s *scene, j *cluster.Job, n *cluster.Node) *cluster.Alloc {
			next := s.alloc(j, 0, n, status("run", "pending"), func(a *cluster.Alloc) { a.Tasks, a.Created = nil, testNow })
			return s.alloc(j, 0, n, status("stop", "complete"), func(a *cluster.Alloc) { a.NextID = next.ID })
		}, "delete-service", "may inherit its disk"},
	} {
		s := newScene()
		a := tc.stage(s, s.job(inDefault("web"), 0), s.node("n1", "c1"))
		s.PutService(&cluster.Service{ID: "s1", Name: "web", Namespace: "default", JobID: "web", AllocID: a.ID, NodeID: "n1"})
		plan := s.draft(Cleanup{})
		same(t, name, ops(plan), tc.ops)
		holds(t, name, strings.Trim(fmt.Sprint(plan.LeftOut), "[]"), tc.left)

		s.Scope = "prod"
		same(t, name+", out of scope", ops(s.draft(Cleanup{})), "")
	}
}

func TestSystemGCLooksBeyondTheScope(t *testing.T) {
	s := newScene()
	s.alloc(s.job(cluster.JobKey{Namespace: "prod", ID: "web"}, 1), 0, s.node("n1", "c1"), status("stop", "running"))
	s.Scope = "default"
	plan := s.draft(Cleanup{SystemGC: true})
	holds(t, "the refusal", refusal(plan), "still stopping: web.app[0]@prod")
	same(t, "refused regardless", plan.IsRefused(true), true)
}

func TestOrderVerdict(t *testing.T) {
	for events, want := range map[string]cluster.Answer{
		"a:told a:exited b:told b:exited": cluster.Yes,
		"a:told b:told a:exited b:exited": cluster.No,
		"a:told b:told b:exited":          cluster.CannotTell,
	} {
		var log taskEventLog
		for i, event := range strings.Fields(events) {
			task, what, _ := strings.Cut(event, ":")
			log.events = append(log.events, LifecycleEvent{Time: testNow.Add(time.Duration(i)), Task: task, Event: strings.Replace(what, "told", eventToldToStop, 1)})
		}
		got, _ := log.wasOrderKept("", [][]string{{"a"}, {"b"}})
		same(t, events, got, want)
	}
}
