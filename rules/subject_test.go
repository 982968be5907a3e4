package rules

import (
	"testing"

	"drover/cluster"
)

func TestAboutNarrowsAResult(t *testing.T) {
	w := newWorld()
	parent := w.parameterized("render")
	child := w.dispatch(parent)
	failed := w.failLastTry(child, 0, minute)
	lost := w.job("lost", cluster.ServiceJob, 1, 64)
	w.run(lost, 0, w.c2)
	w.down(w.c2, 10*minute)
	snap := w.snapshot()
	result := w.evaluate()
	for subject, want := range map[cluster.Subject]string{
		w.web.Key().Subject():  "",
		w.web0.Subject():       "",
		parent.Key().Subject(): "batch-failed render",
		child.Key().Subject():  "batch-failed render",
		failed.Subject():       "batch-failed render",
		w.c1.Subject():         "batch-failed render",
		lost.Key().Subject():   "node-down c2 (below-count lost)",
		w.c2.Subject():         "node-down c2 (below-count lost)",
	} {
		about := result.About(snap, subject)
		if got := outline(about.Findings); got != want || (about.Status() == StatusOK) != (want == "") {
			t.Errorf("%s %s is %s with %q, want %q", subject.Kind, subject.Name, about.Status(), got, want)
		}
	}
}
