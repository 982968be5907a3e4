package actions

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"drover/cluster"
)

// checkedJob adds the service web, whose one check, ready, runs every 10 seconds.
func (s *scene) checkedJob(count int, edits ...func(*cluster.Group)) *cluster.Job {
	return s.job(inDefault("web"), count, func(j *cluster.Job) {
		group := j.Group("app")
		group.Migrate = cluster.MigratePolicy{MaxParallel: 1, HealthyDeadline: 5 * time.Minute}
		check := cluster.CheckSpec{Name: "ready", Interval: 10 * time.Second, Timeout: time.Second}
		group.Services = []cluster.ServiceSpec{{Name: "web", Checks: []cluster.CheckSpec{check}}}
		for _, edit := range edits {
			edit(group)
		}
	})
}

func readyCheck(status cluster.CheckStatus) cluster.CheckResult {
	return cluster.CheckResult{Service: "web", Check: "ready", Mode: cluster.HealthinessMode, Status: status, RanAt: testNow}
}

func answering(results ...cluster.CheckResult) nodeAnswer { return nodeAnswer{results: results} }

var (
	wellCopy   = answering(readyCheck(cluster.CheckSuccess))
	sickCopy   = answering(readyCheck(cluster.CheckFailure))
	silentCopy = nodeAnswer{whyUnread: "its node does not answer", isSilent: true}
	deniedCopy = nodeAnswer{whyUnread: "permission denied"}
	webGroup   = groupKey{job: inDefault("web"), name: "app"}
)

// webScene has three nodes, and copies of web with what their nodes say of them.
type webScene struct {
	*scene
	web     *cluster.Job
	nodes   map[string]*cluster.Node
	copies  []*cluster.Alloc
	answers map[string]nodeAnswer
}

func newWebScene(count int, edits ...func(*cluster.Group)) *webScene {
	s := &webScene{scene: newScene(), nodes: map[string]*cluster.Node{}, answers: map[string]nodeAnswer{}}
	for _, name := range []string{"c1", "c2", "c3"} {
		s.nodes[name] = s.node(name, name)
	}
	s.web = s.checkedJob(count, edits...)
	return s
}

// webWith has one copy for each answer, on c1, c2 and c3.
func webWith(answers ...nodeAnswer) *webScene {
	s := newWebScene(len(answers))
	for i, answer := range answers {
		s.copyOn(fmt.Sprint("c", i+1), answer)
	}
	return s
}

func (s *webScene) copyOn(node string, answer nodeAnswer, edits ...func(*cluster.Alloc)) *cluster.Alloc {
	withSpec := func(a *cluster.Alloc) { a.Spec = s.web.Group("app") }
	a := s.alloc(s.web, len(s.copies), s.nodes[node], append(edits, withSpec)...)
	s.copies = append(s.copies, a)
	s.answers[a.ID] = answer
	return a
}

func (s *webScene) reading() *servingReading {
	return &servingReading{snap: s.Snapshot(), checksReadAt: testNow, nodeAnswers: s.answers, whyNoConsul: "no Consul address is set"}
}

// plan is what Prepare makes of a request.
func (s *webScene) plan(req Request) *Plan {
	return planRequest(s.Snapshot(), req, testNow, &serverFacts{serving: s.reading()}).finish()
}

func promisesOf(p *Plan) string {
	return strings.Join(mapSlice(p.Promises, Promise.String), "; ")
}

func warningsOf(p *Plan) string { return strings.Join(p.Warnings, "\n") }

func TestWhatAPlanPromises(t *testing.T) {
	together := func(count int, edits ...func(*cluster.Group)) *webScene {
		s := newWebScene(count, edits...)
		for range count {
			s.copyOn("c1", wellCopy)
		}
		return s
	}
	inConsul := newWebScene(2, func(g *cluster.Group) { g.Services[0].IsConsul = true })
	inConsul.copyOn("c1", nodeAnswer{})
	inConsul.copyOn("c2", nodeAnswer{})
	withCanary := together(3, func(g *cluster.Group) { g.Count = 2 })
	byTaskStates := together(2, func(g *cluster.Group) { g.Migrate.HealthCheck = "task_states" })
	neverMigrated := together(2, func(g *cluster.Group) { g.Migrate = cluster.MigratePolicy{HealthCheck: "checks"} })
	restart := Restart{Job: inDefault("web")}
	c1 := []string{"c1"}
	for name, tc := range map[string]struct {
		scene            *webScene
		request          Request
		promise, warning string
	}{
		"one at a time":     {webWith(wellCopy, wellCopy, wellCopy), restart, "2 of 3 copies of web.app keep serving", ""},
		"two at a time":     {webWith(wellCopy, wellCopy, wellCopy), Restart{Job: restart.Job, Batch: 2}, "1 of 3", ""},
		"one copy":          {webWith(wellCopy), restart, "0 of 1", "only one running copy"},
		"a sick copy":       {webWith(wellCopy, sickCopy), restart, "1 of 2", "web.app[1]: check ready reports failure"},
		"checks are denied": {webWith(deniedCopy, deniedCopy), restart, "keeps running", "does not promise it: permission denied"},
		"Consul is unread":  {inConsul, restart, "keeps running", "does not promise it: no Consul address is set"},
		"a drain":           {webWith(wellCopy, wellCopy), Drain{Nodes: c1}, "1 of 2", ""},
		"copies together":   {together(3), Drain{Nodes: c1}, "2 of 3", "takes the next even if the replacement before it does not serve"},
		"at the deadline":   {together(3), Drain{Nodes: c1}, "2 of 3", "stops every copy that is still on c1, even if none then serves"},
		"beside a canary":   {withCanary, Drain{Nodes: c1}, "1 of 3", ""},
		"by task states":    {byTaskStates, Drain{Nodes: c1}, "0 of 2", "without waiting for any check"},
		"max_parallel = 0":  {neverMigrated, Drain{Nodes: c1}, "0 of 2", "moves no copy before a deadline"},
		"a forced drain":    {together(3), Drain{Nodes: c1, Force: true}, "0 of 3", "There may be a gap"},
		"a short deadline":  {together(3), Drain{Nodes: c1, Deadline: time.Minute}, "0 of 3", "There may be a gap"},
		"forced in turn":    {webWith(wellCopy, wellCopy), Drain{Nodes: []string{"c1", "c2"}, Force: true}, "0 of 2", "There may be a gap"},
	} {
		plan := tc.scene.plan(tc.request)
		same(t, name+": the refusal", refusal(plan), "")
		holds(t, name, promisesOf(plan), tc.promise)
		if tc.warning != "" {
			holds(t, name, warningsOf(plan), tc.warning)
		}
	}
}

func TestCopiesThatDoNotServeArePlannedFirst(t *testing.T) {
	plan := webWith(wellCopy, silentCopy, sickCopy).plan(Restart{Job: inDefault("web"), Batch: 3})
	stops := filter(plan.Steps, func(s Step) bool { return s.Op == OpStopAlloc })
	order := mapSlice(stops, func(s Step) string { return fmt.Sprint(s.Target.Name, " in ", s.Batch) })
	same(t, "the order", strings.Join(order, ", "), "web.app[2] in 1, web.app[1] in 2, web.app[0] in 3")
}

func TestStoppingTheLastServingCopyIsRefused(t *testing.T) {
	starting := webWith(wellCopy)
	starting.copyOn("c2", wellCopy, func(a *cluster.Alloc) { a.Tasks[0].State = cluster.TaskPending })
	for why, s := range map[string]*webScene{
		"check ready reports failure": webWith(wellCopy, sickCopy),
		"its node does not answer":    webWith(wellCopy, silentCopy),
		"task main is pending":        starting,
	} {
		for _, request := range []Request{Restart{Allocs: []string{s.copies[0].ID}}, Drain{Nodes: []string{"c1"}}} {
			plan := s.plan(request)
			holds(t, plan.Title, refusal(plan), "it stops the last serving copy of web.app (web.app[1]: "+why)
			same(t, "refused with -anyway", plan.IsRefused(true), false)
		}
	}
	same(t, "the sick copy's own node", refusal(webWith(wellCopy, sickCopy).plan(Drain{Nodes: []string{"c2"}})), "")
}

func TestADrainAnnouncesTheLastServingCopyOfASystemJob(t *testing.T) {
	c1 := []string{"c1"}
	for name, tc := range map[string]struct {
		answers []nodeAnswer
		request Request
		warns   bool
	}{
		"the only copy":           {[]nodeAnswer{wellCopy}, Drain{Nodes: c1}, true},
		"beside a sick copy":      {[]nodeAnswer{wellCopy, sickCopy}, Drain{Nodes: c1}, true},
		"every node in turn":      {[]nodeAnswer{wellCopy, wellCopy}, Drain{Nodes: []string{"c1", "c2"}}, true},
		"beside a serving copy":   {[]nodeAnswer{wellCopy, wellCopy}, Drain{Nodes: c1}, false},
		"a copy that is sick too": {[]nodeAnswer{sickCopy, sickCopy}, Drain{Nodes: c1}, false},
		"left running":            {[]nodeAnswer{wellCopy}, Drain{Nodes: c1, IgnoreSystem: true}, false},
		"nodes that come back":    {[]nodeAnswer{wellCopy, wellCopy}, Roll{Nodes: []string{"c1", "c2"}, Command: "true"}, false},
	} {
		s := newWebScene(1)
		s.web.Type = cluster.SystemJob
		for i, answer := range tc.answers {
			s.copyOn(fmt.Sprint("c", i+1), answer)
		}
		plan := s.plan(tc.request)
		same(t, name+": the refusal", refusal(plan), "")
		same(t, name, strings.Contains(warningsOf(plan), "no copy of it serves on another node"), tc.warns)
	}
}

func TestOnlyASoonerDeadlineCountsAsAStop(t *testing.T) {
	s := webWith(wellCopy, sickCopy)
	s.node("c1", "c1", drainingUntil(testNow.Add(time.Hour)))
	change := func(deadline time.Duration) *Plan { return s.plan(Drain{Nodes: []string{"c1"}, Deadline: deadline}) }
	holds(t, "sooner", refusal(change(time.Second)), "the last serving copy")
	same(t, "later", refusal(change(2*time.Hour)), "")
}

func TestPromotingACanaryThatDoesNotServeIsRefused(t *testing.T) {
	promote := func(canary nodeAnswer) *Plan {
		s := webWith(wellCopy)
		id := s.copyOn("c2", canary, func(a *cluster.Alloc) { a.JobVersion = 1 }).ID
		s.PutDeployment(&cluster.Deployment{
			ID: "d1", Namespace: "default", JobID: "web", JobVersion: 1, Status: cluster.DeploymentRunning,
			Groups: []cluster.DeploymentGroup{{Name: "app", DesiredCanaries: 1, Healthy: 1, Canaries: []string{id}}},
		})
		return s.plan(PromoteDeployment{ID: "d1"})
	}
	same(t, "a canary that serves", refusal(promote(wellCopy)), "")
	holds(t, "one that Nomad still calls healthy", refusal(promote(sickCopy)), "is not serving: check ready reports failure")
}

func TestAKillSaysWhenNoOtherCopyServes(t *testing.T) {
	const warning = "No other copy of web.app is serving"
	warns := func(other nodeAnswer) bool {
		s := webWith(other)
		stopping := s.copyOn("c2", nodeAnswer{}, status(cluster.DesiredStop, cluster.ClientRunning))
		plan := s.plan(Kill{Allocs: []string{stopping.ID}})
		same(t, "the refusal", refusal(plan), "")
		return strings.Contains(warningsOf(plan), warning)
	}
	same(t, "beside a sick copy", warns(sickCopy), true)
	same(t, "beside a serving one", warns(wellCopy), false)
}
