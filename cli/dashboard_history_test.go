package cli

import (
	"testing"
	"testing/synctest"
	"time"

	"drover/cluster"
	"drover/history"
	"drover/monitor"
	"drover/monitor/monitortest"
	"drover/nomad"
	"drover/rules"
	"drover/tui"
)

func TestFindingsAreRecordedThoughTheDashboardReportsOnOneNamespace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := cluster.NewBuilder()
		b.Scope = "default"
		source := monitortest.NewSource(b.Snapshot())
		dashboard := tui.Options{Source: source, Rules: rules.Options{Grace: rules.GraceOf(0)}}
		flags := historyFlags{root: t.TempDir(), limits: history.DefaultLimits}
		stop := flags.recordFor(t.Context(), &connection{config: nomad.Config{Address: "http://nomad.example:4646"}}, &dashboard)

		b.PutJob(&cluster.Job{
			Namespace: "prod", ID: "web", Type: cluster.ServiceJob, Status: cluster.JobPending, Submitted: time.Now().Add(-time.Hour),
			Spec: &cluster.JobSpec{Groups: []*cluster.Group{{Name: "app", Count: 1}}},
		})
		source.Publish(b.Snapshot())
		for range 5 {
			dashboard.OnReport(monitor.Report{Snapshot: source.Latest()})
			time.Sleep(time.Second)
		}
		stop()

		reader, err := history.Open(dashboard.HistoryDir)
		if err != nil {
			t.Fatal(err)
		}
		if found := reader.Overview().Findings; len(found) != 1 || found[0].Subject.Namespace != "prod" {
			t.Errorf("history has the findings %+v", found)
		}
	})
}
