package rules

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"drover/cluster"
)

// checkWording runs on the result of every case in every rule's table.
func checkWording(t *testing.T, result Result) {
	t.Helper()
	for f := range result.All() {
		known := wordsIn(f.Name() + " " + f.Summary + " a an the it its is are has have of on")
		for _, cause := range f.Causes {
			isNew := func(word string) bool { return !slices.Contains(known, word) }
			if strings.Contains(cause.Text, f.Summary) || !slices.ContainsFunc(wordsIn(cause.Text), isNew) {
				t.Errorf("the cause %q repeats the summary:\n%s", cause.Text, ownText(f))
			}
		}
		for _, word := range wordsIn(ownText(f)) {
			if cluster.ShortenName(word) != word {
				t.Errorf("%s stutters:\n%s", word, ownText(f))
			}
		}
	}
}

var wordPattern = regexp.MustCompile(`\w[\w./-]*\w|\w`)

func wordsIn(text string) []string { return wordPattern.FindAllString(text, -1) }

// nameGroupsAfterJobs renames what a world calls app, so that its names would stutter.
func (w *world) nameGroupsAfterJobs() {
	for _, a := range w.allocs {
		a.Name = strings.Replace(a.Name, ".app[", "."+a.JobID+"[", 1)
		if a.Group == "app" {
			a.Group = a.JobID
		}
	}
	for _, j := range w.jobs {
		if g := j.Group("app"); g != nil {
			g.Name = j.ID
		}
	}
	for _, e := range w.evals {
		for i := range e.Failures {
			e.Failures[i].Group = e.JobID
		}
	}
	for _, d := range w.deployments {
		for i := range d.Groups {
			d.Groups[i].Name = d.JobID
		}
	}
}

func TestARepeatedCauseGivesWayToWhatExplainsIt(t *testing.T) {
	f := Finding{Summary: "c3 is full", Causes: []Cause{{0, "it is blocked"}, {1, "c3 is full"}, {2, "db holds it"}, {1, "c3 is full of logs"}}}
	f.dropRepeatsOfSummary()
	if want := []Cause{{0, "it is blocked"}, {1, "db holds it"}, {1, "c3 is full of logs"}}; !slices.Equal(f.Causes, want) {
		t.Errorf("the causes are %v, want %v", f.Causes, want)
	}
}
