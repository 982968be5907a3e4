package actions

import (
	"strings"
	"testing"
	"time"

	"drover/cluster"
)

var rollAll = Roll{Selector: NodeSelector{All: true}, Command: "reboot-it"}

// rolled gives a node the record that rollAll wrote on it some minutes ago.
func rolled(position int, stage cluster.RollStage, minutesAgo int, isEligible bool) func(*cluster.Node) {
	return func(n *cluster.Node) {
		n.Eligible = isEligible
		n.Roll = &cluster.RollRecord{
			ID: "first", Request: rollAll.hash(), Position: position, Total: 3, Stage: stage,
			Updated: testNow.Add(-time.Duration(minutesAgo) * time.Minute),
		}
	}
}

func TestARollGoesOnWhereItStopped(t *testing.T) {
	const day = 24 * 60
	other := Roll{Selector: NodeSelector{All: true}, Command: "something-else"}
	resume := other
	resume.Resume = true
	startOver := other
	startOver.StartOver = true
	for _, tc := range []struct {
		name     string
		second   func(*cluster.Node)
		request  Roll
		facts    rollFacts
		want     string // the nodes of the plan
		firstOps string
		refusal  string
	}{
		{name: "in a drain", second: rolled(2, cluster.RollDraining, 5, false), request: rollAll,
			want: "c2 c3", firstOps: "resume-roll-node await-power-off run-command"},
		{name: "in the command", second: rolled(2, cluster.RollCommand, 5, false), request: rollAll,
			want: "c2 c3", firstOps: "resume-roll-node run-command"},
		{name: "while the work comes back", second: rolled(2, cluster.RollReturned, 5, true), request: rollAll,
			want: "c2 c3", firstOps: "resume-roll-node reopen-node begin-roll-node"},
		{name: "reopened by hand", second: rolled(2, cluster.RollCommand, 5, true), request: rollAll,
			want: "c2 c3", firstOps: "begin-roll-node drain"},
		{name: "its drover still runs", second: rolled(2, cluster.RollCommand, 5, false), request: rollAll,
			facts: rollFacts{owner: ownerRuns}, refusal: "another drover"},
		{name: "another command", second: rolled(2, cluster.RollCommand, 500, false), request: other,
			facts: rollFacts{owner: ownerHasEnded}, refusal: "is unfinished"},
		{name: "another command, between nodes", second: rolled(2, cluster.RollReturned, 5, true), request: other,
			refusal: "is unfinished"},
		{name: "another command, after a roll was given up", second: rolled(2, cluster.RollCommand, 5, true), request: other,
			facts: rollFacts{owner: ownerHasEnded}, want: "c1 c2 c3", firstOps: "begin-roll-node"},
		{name: "-resume", second: rolled(2, cluster.RollCommand, 5, false), request: resume,
			want: "c2 c3", firstOps: "resume-roll-node"},
		{name: "-start-over", second: rolled(2, cluster.RollCommand, 5, false), request: startOver,
			want: "c1 c2 c3", firstOps: "begin-roll-node"},
		{name: "days later", second: rolled(2, cluster.RollCommand, 2*day, false), request: rollAll,
			want: "c1 c2 c3", firstOps: "begin-roll-node"},
		{name: "-resume days later", second: rolled(2, cluster.RollCommand, 2*day, false), request: resume,
			refusal: "no unfinished roll"},
		{name: "seen to end", second: rolled(3, cluster.RollReturned, 5, true), request: rollAll,
			facts: rollFacts{isFinished: true}, want: "c1 c2 c3", firstOps: "begin-roll-node"},
		{name: "ended long ago", second: rolled(3, cluster.RollReturned, 90, true), request: rollAll,
			want: "c1 c2 c3", firstOps: "begin-roll-node"},
	} {
		s := newScene()
		s.node("n1", "c1", rolled(1, cluster.RollReturned, 3*day, true))
		s.node("n2", "c2", tc.second)
		s.node("n3", "c3")
		plan := planRequest(s.Snapshot(), tc.request, testNow, &serverFacts{roll: tc.facts}).finish()
		holds(t, tc.name, refusal(plan), tc.refusal)
		if tc.refusal == "" {
			same(t, tc.name, targetNames(plan), tc.want)
			same(t, tc.name+": "+ops(plan), strings.HasPrefix(ops(plan), tc.firstOps), true)
		}
	}
}

func TestAResumedRollLeavesTimeForTheEarlierCommand(t *testing.T) {
	for _, tc := range []struct {
		expect Expectation
		owner  ownerState
		want   string
	}{
		{expect: ExpectReboot, owner: ownerHasEnded, want: "It runs again in 1m, unless c1 has rebooted since."},
		{expect: ExpectNone, owner: ownerIsElsewhere, want: "It runs again in 1m."},
		{expect: ExpectNone, owner: ownerHasEnded, want: "It runs again."},
	} {
		s := newScene()
		s.node("n1", "c1", rolled(1, cluster.RollCommand, 0, false))
		request := Roll{Selector: NodeSelector{All: true}, Command: "patch-it", Expect: tc.expect, Resume: true}
		plan := planRequest(s.Snapshot(), request, testNow, &serverFacts{roll: rollFacts{owner: tc.owner}}).finish()
		holds(t, "the warnings", strings.Join(plan.Warnings, " "), tc.want)
	}
}

func TestARollReopensOnlyWhatItClosed(t *testing.T) {
	s := newScene()
	s.node("n1", "c1")
	s.node("n2", "c2", func(n *cluster.Node) { n.Eligible = false })
	s.node("n3", "c3", rolled(1, cluster.RollCommand, 48*60, false))
	var reopened []string
	for _, step := range s.draft(rollAll).Steps {
		if step.Op == OpReopenNode && step.Args.Eligible {
			reopened = append(reopened, step.Target.Name)
		}
	}
	same(t, "reopened", strings.Join(reopened, " "), "c1 c3")
}

func TestARollNoticesANodeThatIsClosedBeforeItsTurn(t *testing.T) {
	const lastMonth = 30 * 24 * 60
	s := newScene()
	nodes := map[*cluster.Node]bool{
		s.node("n1", "c1"): true,
		s.node("n2", "c2", rolled(2, cluster.RollReturned, lastMonth, true)): true,
		s.node("n3", "c3", rolled(3, cluster.RollCommand, lastMonth, false)): false,
	}
	roll := s.draft(rollAll).Roll
	for n, want := range nodes {
		same(t, n.Name+", as planned", roll.wasClosedMeanwhile(n), false)
		closed := *n
		closed.Eligible = false
		same(t, n.Name+", closed", roll.wasClosedMeanwhile(&closed), want)
	}
}

func TestARollNeedsRoomForOneNode(t *testing.T) {
	for copies, want := range map[int]string{2: "", 3: "without c1, web.app[0] has nowhere to go"} {
		s := newScene()
		nodes := []*cluster.Node{s.node("n1", "c1"), s.node("n2", "c2"), s.node("n3", "c3")}
		web := s.job(inDefault("web"), copies, func(j *cluster.Job) { j.Spec.Groups[0].Requested.MemoryMB = 3000 })
		for i := range copies {
			s.alloc(web, i, nodes[i])
		}
		holds(t, "the refusal", refusal(s.draft(rollAll)), want)
	}
}

func TestAResumedRollCountsOnTheWorkThatItWaitsFor(t *testing.T) {
	s := newScene()
	first := s.node("n1", "c1", rolled(1, cluster.RollCommand, 1, false))
	first.Roll.Groups = []cluster.RolledGroup{{Namespace: "default", Job: "web", Group: "app", Serving: 2}}
	web := s.job(inDefault("web"), 2)
	s.alloc(web, 0, s.node("n2", "c2"))
	s.alloc(web, 1, s.node("n3", "c3"), status(cluster.DesiredRun, cluster.ClientPending))
	plan := s.draft(rollAll)
	holds(t, "the refusal", refusal(plan), "")
	same(t, "copies promised", plan.Promises[0].AtLeast, 1)
}
