package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"drover/cluster"
	"drover/rules"
)

func TestWhyFitsOneScreen(t *testing.T) {
	r := emptyWhyReport()
	r.Status = rules.StatusCritical
	r.Subject = new(cluster.JobKey{ID: "orders"}.Subject())
	r.onset = "02:04, 40s after v12 changed Env[DB_POOL]"
	r.Log = &whyLog{Task: "main", Lines: []string{strings.Repeat("界", 200), "panic: no pool"}}
	f := &rules.Finding{Rule: rules.RestartLoop, Summary: "exit 2", Fix: rules.Fix{
		Summary: "read the log",
		Command: rules.LogsCommand("default", "0c5e1a52-7d1f-4c5e-9d57-3b1b0c1f2a3e", "main", cluster.Stderr),
	}}
	r.Findings = []*rules.Finding{f}
	for i := range 40 {
		r.Copies = append(r.Copies, whyCopy{Name: fmt.Sprintf("orders.app[%d]", i), Serving: cluster.No, Reason: "pending"})
		f.Causes = append(f.Causes, rules.Cause{Depth: 1, Text: strings.Repeat("x", 90)})
		f.Related = append(f.Related, &rules.Finding{Rule: rules.BelowCount})
	}

	text := r.text()

	if strings.Count(text, "\n") > whyHeight {
		t.Errorf("it is too long:\n%s", text)
	}
	for line := range strings.Lines(text) {
		if ansi.StringWidth(line) > whyWidth {
			t.Errorf("this line is too wide: %s", line)
		}
	}
	for _, want := range []string{"CRITICAL: job orders", "v12", "panic: no pool", "-namespace default 0c5e1a52 main", "more, which -json has"} {
		if !strings.Contains(text, want) {
			t.Errorf("it lacks %q:\n%s", want, text)
		}
	}
}

func TestWhyClaimsNoMoreThanIsKnown(t *testing.T) {
	for name, c := range map[string]struct {
		finding     *rules.Finding
		want, lacks string
	}{
		"at the first look":   {&rules.Finding{Rule: rules.CheckFailing, IsSinceFirstLook: true}, "start unknown", "since"},
		"after a cure":        {&rules.Finding{Rule: rules.RestartLoop, IsRecovering: true}, "1 of 1 serving; recovering", "; restart loop"},
		"between two crashes": {&rules.Finding{Rule: rules.RestartLoop}, "1 of 1 serving; restart loop", "recovering"},
		"healthy":             {nil, "no findings", "memory use"},
	} {
		r := emptyWhyReport()
		r.snap = cluster.NewBuilder().Snapshot()
		r.Status = rules.StatusOK
		r.Subject = new(cluster.JobKey{ID: "orders"}.Subject())
		r.State = "1 of 1 serving"
		r.Copies = []whyCopy{{Serving: cluster.Yes}}
		r.Unchecked = []cluster.Unchecked{{What: "memory use", IsOffByDefault: true}}
		if c.finding != nil {
			r.Status = rules.StatusCritical
			r.Findings = []*rules.Finding{c.finding}
		}
		if text := r.text(); !strings.Contains(text, c.want) || strings.Contains(text, c.lacks) {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func TestWhyDoesNotCountUnreadCopiesAsDown(t *testing.T) {
	r := emptyWhyReport()
	r.Copies = []whyCopy{{Serving: cluster.CannotTell}, {Serving: cluster.CannotTell}}
	if got, want := r.servingShare(2), "cannot tell whether 2 of 2 serve"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	r.Copies[0].Serving = cluster.Yes
	if got, want := r.servingShare(2), "1 of 2 serving, cannot tell for 1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
