package actions

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"drover/cluster"
	"drover/nomad"
)

func TestJobCommandLines(t *testing.T) {
	s := newScene()
	web := s.job(inDefault("web"), 1).Key()
	for _, tc := range []struct {
		action *Action
		line   string
		want   Request
		err    string
	}{
		{action: scaleAction, line: "web 010", want: Scale{Job: web, Count: new(uint64(10))}},
		{action: scaleAction, line: "-group app web 0", want: Scale{Job: web, Group: "app", Count: new(uint64(0))}},
		{action: scaleAction, line: "web +2", err: "without a sign"},
		{action: scaleAction, line: "web 99999999999", err: "too large"},
		{action: scaleAction, line: "web", err: "takes one job, then COUNT"},
		{action: revertAction, line: "web", want: Revert{Job: web}},
		{action: revertAction, line: "web v0", want: Revert{Job: web, Version: new(uint64(0))}},
		{action: revertAction, line: "web last", err: `bad VERSION "last"`},
		{action: revertAction, err: "takes one job, then [VERSION]"},
	} {
		got, err := parseLine(tc.action, s.Snapshot(), tc.line)
		if tc.err != "" {
			holds(t, tc.line, fmt.Sprint(err), tc.err)
		} else if !reflect.DeepEqual(got, tc.want) {
			t.Errorf("%s: got %+v, %v; want %+v", tc.line, got, err, tc.want)
		}
	}
}

// storedVersions takes versions oldest first, each as "IMAGE COUNT" and then "stable" or "stopped".
func storedVersions(t *testing.T, history string) []*nomad.StoredJob {
	t.Helper()
	var versions []*nomad.StoredJob
	for i, text := range strings.Split(history, ", ") {
		words := strings.Fields(text)
		job, err := nomad.ParseStoredJob(fmt.Appendf(nil, `{"ID": "web", "Namespace": "default", "Type": "service",
			"Version": %d, "Stable": %t, "Stop": %t, "TaskGroups": [{"Name": "app", "Count": %s, "Update": {"MaxParallel": 1},
			"Tasks": [{"Name": "main", "Resources": {"CPU": 10, "MemoryMB": 10}, "Config": {"image": %q}}]}]}`,
			i, strings.Contains(text, "stable"), strings.Contains(text, "stopped"), words[1], words[0]))
		if err != nil {
			t.Fatal(err)
		}
		versions = append([]*nomad.StoredJob{job}, versions...)
	}
	return versions
}

func TestRevertChoosesItsVersion(t *testing.T) {
	for _, tc := range []struct {
		history string
		version *uint64
		want    string
	}{
		{history: "a 1 stable, b 1", want: "Revert web to version 0"},
		{history: "a 1 stable, b 1, c 1", want: "Revert web to version 0"},
		{history: "a 1 stable, b 1 stable, b 3 stable", want: "count of web.app goes back too, from 3 to 1"},
		{history: "a 1 stable, a 1 stable stopped, b 1", want: "Revert web to version 0"},
		{history: "a 1 stable, b 1 stable, a 1 stable", want: "this undoes a revert"},
		{history: "a 1 stable, b 1 stable, b 1 stopped", want: "web is stopped, and this starts it"},
		{history: "a 1 stable, a 2 stable", want: "no stable version of web differs in more than its counts"},
		{history: "a 1, b 1", want: "name one: it has v0"},
		{history: "a 1, b 1", version: new(uint64(0)), want: "never marked stable"},
		{history: "a 1 stable, b 1, a 1", version: new(uint64(0)), want: "the same as its current version"},
		{history: "a 1, a 1 stopped, b 1", version: new(uint64(1)), want: "would stop the job"},
	} {
		s := newScene()
		web := s.job(inDefault("web"), 1).Key()
		facts := &serverFacts{isRead: true, versions: storedVersions(t, tc.history)}
		plan := planRequest(s.Snapshot(), Revert{Job: web, Version: tc.version}, testNow, facts).finish()
		holds(t, tc.history, fmt.Sprint(plan.Title, plan.Warnings, refusal(plan)), tc.want)
	}
}

func TestWhenAVersionIsRolledOut(t *testing.T) {
	for want, edit := range map[string]func(*scene, *cluster.Job, *cluster.Node){
		"": func(s *scene, job *cluster.Job, _ *cluster.Node) {
			s.alloc(job, 1, s.node("n2", "c2", down), status(cluster.DesiredStop, cluster.ClientRunning))
		},
		"still at an older version": func(s *scene, job *cluster.Job, node *cluster.Node) {
			s.alloc(job, 1, node)
		},
		"still stopping": func(s *scene, job *cluster.Job, node *cluster.Node) {
			s.alloc(job, 1, node, status(cluster.DesiredStop, cluster.ClientRunning))
		},
		"1 of 2 copies": func(_ *scene, job *cluster.Job, _ *cluster.Node) { job.Spec.Groups[0].Count = 2 },
		"its deployment is paused": func(s *scene, job *cluster.Job, _ *cluster.Node) {
			s.PutDeployment(&cluster.Deployment{ID: "d", Namespace: job.Namespace, JobID: job.ID, JobVersion: 1, Status: cluster.DeploymentPaused})
		},
	} {
		s := newScene()
		node := s.node("n1", "c1")
		job := s.job(inDefault("web"), 1)
		s.alloc(job, 0, node, func(a *cluster.Alloc) { a.JobVersion = 1 })
		edit(s, job, node)
		holds(t, "what is left", whyNotRolledOut(s.Snapshot(), job, 1), want)
	}
}

func TestAScalingDoesNotVerifyTheEndOfACopyOnASilentNode(t *testing.T) {
	s := newScene()
	job := s.job(inDefault("web"), 1)
	lost := s.alloc(job, 1, s.node("n2", "c2", down), status(cluster.DesiredStop, cluster.ClientLost))
	check := func(plan *Plan) error {
		step := &stepRun{run: &Run{plan: plan}}
		return step.checkStoppedCopiesEnded(s.Snapshot(), job)
	}
	const want = "Nomad has lost touch with web.app[1] on c2"
	holds(t, "a copy that the plan stops", fmt.Sprint(check(&Plan{Affected: []Target{Target(lost.Subject())}})), want)
	scaling := &Plan{Steps: []Step{{Args: Args{Group: "app"}}}}
	same(t, "one that was lost before", scaling.ends(job, lost), false)
	job.Spec.Groups[0].Count = 0
	holds(t, "a scaling to 0", fmt.Sprint(check(scaling)), want)
}

func TestACopyThatIsCollectedWhileItStopsHasNotEnded(t *testing.T) {
	afterCollection := func(client cluster.ClientStatus) error {
		s := newScene()
		job := s.job(inDefault("web"), 0)
		collected := s.Snapshot()
		s.alloc(job, 0, s.node("n1", "c1"), status(cluster.DesiredStop, client))
		step := &stepRun{}
		same(t, "the first read", step.checkNoneVanished(s.Snapshot(), job.Key()), nil)
		return step.checkNoneVanished(collected, job.Key())
	}
	holds(t, "in its shutdown_delay", fmt.Sprint(afterCollection(cluster.ClientPending)), "web.app[0] vanished from Nomad")
	same(t, "seen to end", afterCollection(cluster.ClientComplete), nil)
}

func TestOnlyThisRunsCompletedCopiesCount(t *testing.T) {
	s := newScene()
	node := s.node("n1", "c1")
	job := s.job(inDefault("report"), 1, func(j *cluster.Job) {
		j.Type = cluster.BatchJob
		j.JobModifyIndex = 2
	})
	s.alloc(job, 0, node, status(cluster.DesiredRun, cluster.ClientComplete))
	s.alloc(job, 0, node, status(cluster.DesiredStop, cluster.ClientComplete), func(a *cluster.Alloc) {
		a.Tasks[0].Events = []cluster.TaskEvent{{Type: cluster.TaskKilling}}
	})
	same(t, "a copy that was cut short", judgeRun(s.Snapshot(), job, false).hasFailed, true)

	s.PutEval(&cluster.Eval{ID: "e", Namespace: job.Namespace, JobID: job.ID, Status: cluster.EvalPending, WaitUntil: testNow})
	same(t, "a reschedule is to come", judgeRun(s.Snapshot(), job, false).hasFailed, false)

	s.alloc(job, 0, node, status(cluster.DesiredRun, cluster.ClientComplete))
	same(t, "its replacement", judgeRun(s.Snapshot(), job, false).isDone, true)
}

func TestScalingDownAllowsForAFailedCopyThatNomadKeeps(t *testing.T) {
	s := newScene()
	node := s.node("n1", "c1")
	web := s.job(inDefault("web"), 3)
	s.alloc(web, 0, node)
	s.alloc(web, 1, node)
	s.alloc(web, 2, node, status(cluster.DesiredRun, cluster.ClientFailed))
	plan := s.draft(Scale{Job: web.Key(), Count: new(uint64(1))})
	holds(t, "the refusal", refusal(plan), "would keep what has failed (web.app[2])")
	same(t, "copies promised", plan.Promises[0].AtLeast, 0)
}

func TestAWaitEndsAtAFailedCopyThatNomadDoesNotReplace(t *testing.T) {
	const stuck = "web.app has 1 of 2 copies, since Nomad does not replace what has failed (web.app[0])"
	deploying := func(placed int) func(*scene, *cluster.Job) {
		return func(s *scene, job *cluster.Job) {
			s.PutDeployment(&cluster.Deployment{
				ID: "d", Namespace: job.Namespace, JobID: job.ID, Status: cluster.DeploymentRunning,
				Groups: []cluster.DeploymentGroup{{Name: "app", Desired: 2, Placed: placed}},
			})
		}
	}
	for _, tc := range []struct {
		name string
		edit func(*scene, *cluster.Job)
		want string
	}{
		{name: "nothing is to come", edit: func(*scene, *cluster.Job) {}, want: stuck},
		{name: "the deployment has placed all that it will", edit: deploying(2), want: stuck},
		{name: "a later batch replaces it", edit: deploying(1)},
		{name: "the count is met without it", edit: func(_ *scene, job *cluster.Job) { job.Spec.Groups[0].Count = 1 }},
		{name: "a reschedule is to come", edit: func(s *scene, job *cluster.Job) {
			s.PutEval(&cluster.Eval{ID: "e", Namespace: job.Namespace, JobID: job.ID, Status: cluster.EvalPending, WaitUntil: testNow})
		}},
	} {
		s := newScene()
		node := s.node("n1", "c1")
		web := s.job(inDefault("web"), 2)
		s.alloc(web, 0, node, status(cluster.DesiredRun, cluster.ClientFailed))
		s.alloc(web, 1, node)
		tc.edit(s, web)
		holds(t, tc.name, whyNotReplaced(s.Snapshot(), web), tc.want)
	}
}

func TestARevertAnnouncesAGapAndIsNotRefusedForIt(t *testing.T) {
	for sibling, wantsGap := range map[cluster.ClientStatus]bool{cluster.ClientRunning: false, cluster.ClientPending: true} {
		s := newScene()
		node := s.node("n1", "c1")
		web := s.job(inDefault("web"), 2)
		atVersion1 := func(a *cluster.Alloc) { a.JobVersion = 1 }
		s.alloc(web, 0, node, atVersion1)
		s.alloc(web, 1, node, atVersion1, status(cluster.DesiredRun, sibling))
		facts := &serverFacts{isRead: true, versions: storedVersions(t, "a 2 stable, b 2")}
		plan := planRequest(s.Snapshot(), Revert{Job: web.Key()}, testNow, facts).finish()
		same(t, "a gap beside a copy that is "+string(sibling), strings.Contains(fmt.Sprint(plan.Warnings), "gap"), wantsGap)
		same(t, "the refusal", refusal(plan), "")
	}
}
