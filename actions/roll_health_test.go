package actions

import (
	"testing"
	"time"

	"drover/cluster"
	"drover/rules"
)

func asSystemJob(j *cluster.Job) { j.Type = cluster.SystemJob }

func TestASystemJobIsBackOnceItHasServedForLongEnough(t *testing.T) {
	for _, tc := range []struct {
		name           string
		minHealthyTime time.Duration
		restarts       int
		want           time.Duration
	}{
		{name: "no update block", want: 10 * time.Second},
		{name: "its own time", minHealthyTime: 2 * time.Second, want: 2 * time.Second},
		{name: "a very long time", minHealthyTime: time.Hour, want: time.Minute},
		{name: "after a restart", minHealthyTime: 2 * time.Second, restarts: 1, want: time.Minute},
	} {
		s := newScene()
		job := s.job(inDefault("shipper"), 1, asSystemJob)
		a := s.alloc(job, 0, s.node("n1", "c1"))
		a.Spec = &cluster.Group{Update: cluster.UpdatePolicy{MinHealthyTime: tc.minHealthyTime}}
		a.Tasks[0].Restarts = tc.restarts
		serving := copyState{Alloc: a, Serving: cluster.Serving{Answer: cluster.Yes}}
		failing := copyState{Alloc: a, Serving: cluster.Serving{Answer: cluster.No, Reason: "a check fails"}}
		state := &rollState{servingSince: map[allocStart]time.Time{}}
		after := testNow.Add

		holds(t, tc.name+", at first", state.whyNotBack(serving, testNow), "has yet to serve")
		holds(t, tc.name+", just before", state.whyNotBack(serving, after(tc.want-time.Millisecond)), "has yet to serve")
		holds(t, tc.name, state.whyNotBack(serving, after(tc.want)), "")

		holds(t, tc.name+", failing", state.whyNotBack(failing, after(time.Hour)), "a check fails")
		holds(t, tc.name+", serving again", state.whyNotBack(serving, after(time.Hour)), "has yet to serve")

		a.Tasks[0].StartedAt = testNow
		holds(t, tc.name+", started again unseen", state.whyNotBack(serving, after(2*time.Hour)), "has yet to serve")
	}
}

func TestASystemJobThatFailsOnARolledNodeHoldsTheRoll(t *testing.T) {
	const held = "has a system job that fails"
	for _, tc := range []struct {
		name string
		edit func(*rules.Finding, *cluster.RollRecord)
		want string
	}{
		{name: "a restart loop", edit: func(*rules.Finding, *cluster.RollRecord) {}, want: held},
		{name: "a check that has just begun to fail", want: held, edit: func(f *rules.Finding, _ *cluster.RollRecord) {
			f.Rule = rules.CheckFailing
			f.Severity = rules.Info
			f.IsWithinWait = true
		}},
		{name: "a copy that is missing", want: held, edit: func(f *rules.Finding, _ *cluster.RollRecord) {
			f.Rule = rules.SystemJobMissing
			f.NodeID = "n1"
			f.AllocIDs = nil
		}},
		{name: "on a node yet to come", edit: func(f *rules.Finding, _ *cluster.RollRecord) {
			f.NodeID = "n2"
			f.AllocIDs = nil
		}},
		{name: "recovering", edit: func(f *rules.Finding, _ *cluster.RollRecord) { f.IsRecovering = true }},
		{name: "other trouble", edit: func(f *rules.Finding, _ *cluster.RollRecord) { f.Rule = rules.NearLimit }},
		{name: "broken before", edit: func(_ *rules.Finding, r *cluster.RollRecord) { r.Groups[0].Serving = 0 }},
		{name: "another roll's node", edit: func(_ *rules.Finding, r *cluster.RollRecord) { r.ID = "older" }},
	} {
		s := newScene()
		done := s.node("n1", "c1", rolled(1, cluster.RollReturned, 1, true))
		done.Roll.Groups = []cluster.RolledGroup{{Namespace: "default", Job: "shipper", Group: "app", IsSystem: true, Serving: 1}}
		s.node("n2", "c2")
		job := s.job(inDefault("shipper"), 1, asSystemJob)
		finding := &rules.Finding{Rule: rules.RestartLoop, Severity: rules.Warning, Job: job.Key(), AllocIDs: []string{s.alloc(job, 0, done).ID}}
		tc.edit(finding, done.Roll)
		node, problem := findFailingSystemJob(s.Snapshot(), "first", []*rules.Finding{finding})
		holds(t, tc.name, problem, tc.want)
		same(t, tc.name+", the node", node == done, tc.want != "")
	}
}

func TestANodeInTroubleAgainIsNoLongerCalledBack(t *testing.T) {
	s := newScene()
	s.node("n1", "c1")
	run := (&Executor{timing: defaultTiming}).newRun(&Plan{Steps: s.draft(rollAll).Steps})
	run.roll = &rollState{withdrawnVerdicts: map[string]Verdict{}}
	step := firstStepOf(run)
	step.setVerdict(BackInService, cluster.Yes, "it has rebooted")

	step.withdrawReturn(step.Target, "does not answer")
	same(t, "the obstacle", step.withdrawReturn(step.Target, "is down"), "c1, which the roll has done, is down")
	holds(t, "meanwhile", run.Latest().Verdicts[0].String(), "done and back: no, it is down")
	step.restoreReturns()
	holds(t, "afterwards", run.Latest().Verdicts[0].String(), "done and back: yes, it has rebooted")
}
