package rules

import (
	"strings"
	"testing"
	"time"

	"drover/cluster"
)

// trackChanges returns a function that lets time pass and checks what is reported.
func trackChanges(t *testing.T, w *world) func(after time.Duration, want string) {
	var tracker Tracker
	return func(after time.Duration, want string) {
		t.Helper()
		w.now = w.now.Add(after)
		var got []string
		for _, change := range tracker.Update(w.evaluate()) {
			text, _, _ := strings.Cut(change.Text(), ":")
			if change.BecameCritical() {
				text += "!"
			}
			got = append(got, text)
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTrackerFollowsAFindingWithoutFlapping(t *testing.T) {
	w := newWorld()
	step := trackChanges(t, w)
	step(0, "")
	db := w.job("db", cluster.ServiceJob, 1, 9000)
	db.Submitted = now
	w.block(db, 0)
	step(0, "placement blocked opened as info")
	step(minute, "placement blocked is now critical, was info!")
	db.Stop = true
	step(second, "")
	db.Stop = false
	step(second, "")
	w.opts.Grace = GraceOf(hour)
	step(second, "")
	step(RecoveryDelay, "placement blocked is now info, was critical")
	db.Stop = true
	step(second, "")
	step(RecoveryDelay, "placement blocked cleared after 1m9s")
	step(hour, "")
}

func TestTrackerClearsOnlyWhatItCanSeeToBeOver(t *testing.T) {
	for name, blind := range map[string]func(*world){
		"stale":          func(w *world) { w.jobs, w.Connection.State = nil, cluster.Stale },
		"loading":        func(w *world) { w.jobs, w.Loading = nil, []string{"job specs"} },
		"unread":         func(w *world) { w.jobs, w.FailedReads = nil, []string{"evaluations"} },
		"denied":         func(w *world) { w.jobs, w.Access = nil, cluster.Access{Namespaces: []string{"staging"}} },
		"muted":          func(w *world) { w.opts.Muted = Muted{}.With(w.evaluate().Findings[0]) },
		"in other scope": func(w *world) { w.opts.Scope = "staging" },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			w.blockedJob("db", 9000)
			step := trackChanges(t, w)
			step(0, "placement blocked opened as critical!")
			blind(w)
			step(second, "")
			step(hour, "")
		})
	}
}

func TestTrackerWaitsForTheFirstLoad(t *testing.T) {
	w := newWorld()
	w.blockedJob("db", 9000)
	w.Loading = []string{"node details"}
	step := trackChanges(t, w)
	step(0, "")
	w.Loading = nil
	step(second, "placement blocked opened as critical!")
}

func TestTrackerClearsAJobForATokenThatNeverSeesNodes(t *testing.T) {
	w := newWorld()
	w.nodes, w.Access.CanReadNodes = nil, false
	db, step := w.blockedJob("db", 9000), trackChanges(t, w)
	step(0, "placement blocked opened as critical!")
	db.Stop = true
	step(0, "")
	step(RecoveryDelay, "placement blocked cleared after 5m")
}
