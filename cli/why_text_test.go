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
