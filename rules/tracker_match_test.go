package rules

import (
	"slices"
	"strings"
	"testing"

	"drover/cluster"
)

func TestNodesThatWentDownTogetherPageOnce(t *testing.T) {
	p := newPager(t)
	p.jobs = nil
	p.allocs = nil
	p.down(p.c1, 3*minute)
	p.down(p.c2, 2*minute)
	p.pass(10 * second)
	p.c1.Status = cluster.NodeReady
	p.pass(minute)
	p.expect("opened warning")
	if !slices.Equal(p.updates, []string{"node-down: "}) {
		t.Errorf("the updates are %q, want one for the node that is left", p.updates)
	}
	p.c2.Status = cluster.NodeReady
	p.pass(minute)
	p.expect("opened warning, cleared warning")
}

func TestAMachineThatConsulMissesFirstPagesOnce(t *testing.T) {
	p := &pager{world: newWorld(), t: t}
	addReadyCheck(p.web)
	*p.readPassing(p.web0) = cluster.CheckResult{
		Check: serfCheckName, Status: cluster.CheckFailure, IsConsul: true, IsImplicit: true, FailingSince: p.now,
	}
	row := p.evaluate().Findings[0]
	if row.Rule != DependencyDown || !row.IsSinceFirstLook || !strings.HasPrefix(row.Fix.Summary, "see that c1 is up") {
		t.Errorf("the row is %+v", row)
	}
	p.pass(2 * minute)
	p.down(p.c1, p.present())
	p.pass(5 * minute)
	p.expect("opened critical")
	if !slices.Equal(p.updates, []string{"node-down: "}) {
		t.Errorf("the updates are %q, want one for the node", p.updates)
	}
}

func TestAGroupThatIsFoldedUnderItsDeploymentHasNotCleared(t *testing.T) {
	job := cluster.JobKey{Namespace: "default", ID: "web"}
	pending := &Finding{ID: "stuck-pending/a", Rule: StuckPending, Job: job, group: "api"}
	for group, want := range map[string]bool{"api": true, "cache": false} {
		short := &Finding{ID: "below-count/" + group, Rule: BelowCount, Job: job, group: group}
		rows := []*Finding{{ID: "deployment-stuck/web", Rule: DeploymentStuck, Severity: Critical, Job: job, Related: []*Finding{short}}}
		r := Result{Findings: rows, symptomsByJob: symptomsByJob(rows, nil)}
		if got := r.hasTroubleOf(pending); got != want {
			t.Errorf("with %s below its count, api's trouble goes on: %v", group, got)
		}
	}
}
