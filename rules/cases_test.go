package rules

import (
	"slices"
	"strings"
	"testing"
)

// ownText is all that a finding says, without those related to it.
func ownText(f *Finding) string {
	lines := []string{f.Name(), f.Summary}
	for _, c := range f.Causes {
		lines = append(lines, strings.Repeat("  ", c.Depth)+c.Text)
	}
	return strings.Join(append(lines, f.Fix.Summary, f.Fix.Command), "\n")
}

// outline writes rows as "rule name (related, related)".
func outline(rows []*Finding) string {
	var lines []string
	for _, f := range rows {
		line := string(f.Rule) + " " + f.Name()
		var related []string
		for _, r := range f.Related {
			related = append(related, string(r.Rule)+" "+r.Name())
		}
		slices.Sort(related)
		if len(related) > 0 {
			line += " (" + strings.Join(related, ", ") + ")"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// ruleCase is one row of a rule's table.
type ruleCase struct {
	name  string
	setup func(*world)
	// want is the rule's own severity, or zero if it must not fire.
	want            Severity
	contains, lacks []string
	remedy          RemedyKind
	rows            string       // the whole outline, where it matters
	cure            func(*world) // after which the rule is silent
}

func words(list ...string) []string { return list }

func runRuleCases(t *testing.T, rule Rule, cases []ruleCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld()
			c.setup(w)
			result := w.evaluate()
			if got := outline(result.Findings); c.rows != "" && got != c.rows {
				t.Errorf("the rows are\n%s\nwant\n%s", got, c.rows)
			}
			checkWording(t, result)
			c.check(t, firstOf(result, rule), result)
			renamed := newWorld()
			c.setup(renamed)
			renamed.nameGroupsAfterJobs()
			checkWording(t, renamed.evaluate())
			if c.cure != nil {
				c.cure(w)
				if f := firstOf(w.evaluate(), rule); f != nil {
					t.Errorf("it does not clear:\n%s", ownText(f))
				}
			}
		})
	}
}

func (c ruleCase) check(t *testing.T, f *Finding, result Result) {
	t.Helper()
	switch {
	case f == nil && c.want == 0:
		return
	case f == nil:
		t.Fatalf("it does not fire; the rows are\n%s", outline(result.Findings))
	case f.ownSeverity != c.want:
		t.Fatalf("it is %s, want %s:\n%s", f.ownSeverity, c.want, ownText(f))
	}
	text := ownText(f)
	for _, word := range c.contains {
		if !strings.Contains(text, word) {
			t.Errorf("it does not say %q:\n%s", word, text)
		}
	}
	for _, word := range c.lacks {
		if strings.Contains(text, word) {
			t.Errorf("it says %q:\n%s", word, text)
		}
	}
	if f.Fix.Remedy.Kind != c.remedy {
		t.Errorf("its remedy is %+v, want kind %d:\n%s", f.Fix.Remedy, c.remedy, text)
	}
	if f.Summary == "" || len(f.Causes) == 0 || f.Fix.Summary == "" {
		t.Errorf("it lacks a summary, a cause or a fix:\n%s", text)
	}
}

func firstOf(result Result, rule Rule) *Finding {
	for f := range result.All() {
		if f.Rule == rule {
			return f
		}
	}
	return nil
}
