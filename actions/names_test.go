package actions

import (
	"testing"
	"time"

	"drover/cluster"
)

// namesakeScene has a job web with the groups web and app.
func namesakeScene() (s *scene, own, app *cluster.Alloc) {
	s = newScene()
	node := s.node("n1", "c1")
	job := s.job(inDefault("web"), 1, func(j *cluster.Job) {
		namesake := new(*j.Spec.Groups[0])
		namesake.Name = "web"
		j.Spec.Groups = append(j.Spec.Groups, namesake)
	})
	own = s.alloc(job, 0, node, func(a *cluster.Alloc) {
		a.Name = "web.web[0]"
		a.Group = "web"
	})
	return s, own, s.alloc(job, 0, node)
}

func TestAnAllocationIsFoundByEitherName(t *testing.T) {
	s, own, app := namesakeScene()
	for typed, want := range map[string]*cluster.Alloc{"web[0]": own, "web[0]@default": own, "web.web[0]": own, "web.app[0]": app} {
		found, err := restartAction.Targets.Find(s.Snapshot(), typed)
		if err != nil || found != want.Subject() {
			t.Errorf("%s finds %v (%v), want %v", typed, found, err, want.Subject())
		}
	}
}

func TestAPlanShowsShortNamesAndExactSettings(t *testing.T) {
	s, own, _ := namesakeScene()
	plan := s.draft(Restart{Allocs: []string{own.ID}, Mode: InPlace, Settle: 100 * time.Millisecond})
	holds(t, "the title", plan.Title, "Restart web[0] ")
	holds(t, "the last step", plan.Steps[len(plan.Steps)-1].Summary, "stay up for 100ms")
	same(t, "the target's name", plan.Steps[0].Target.Name, "web.web[0]")
}

func TestScalingOneGroupDoesNotReadAsTheWholeJob(t *testing.T) {
	s, _, _ := namesakeScene()
	plan := s.draft(Scale{Job: inDefault("web"), Group: "web", Count: new(uint64(0))})
	same(t, "the title", plan.Title, "Scale group web of web from 1 to 0")
	holds(t, "the caution", plan.Caution, "every copy of group web of web")
}

func TestDroverDoesNotClaimADrainThatItJoins(t *testing.T) {
	step := &stepRun{Step: &Step{}, run: &Run{id: "r1", plan: &Plan{}}}
	node := &cluster.Node{LastDrain: cluster.LastDrain{Meta: cluster.Labels{cluster.DrainMessageKey: "disks"}}}
	begun := step.drainUpdateFor(node, "").Meta
	same(t, "the user of a new drain", begun[cluster.DrainUserKey], operatorName())
	same(t, "its mark", begun[cluster.DrainJoinedKey], "")

	node.Draining = true
	joined := step.drainUpdateFor(node, "").Meta
	same(t, "the user of a drain under way", joined[cluster.DrainUserKey], "")
	same(t, "who changed it", joined[cluster.DrainChangeUserKey], operatorName())
	same(t, "its mark", joined[cluster.DrainJoinedKey], "true")
}
