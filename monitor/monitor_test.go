package monitor

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"drover/cluster"
	"drover/monitor/monitortest"
	"drover/rules"
)

// addUnplacedJob adds a service that has wanted a copy since a time, and has none.
func addUnplacedJob(b *cluster.Builder, namespace string, since time.Time) {
	b.PutJob(&cluster.Job{
		Namespace: namespace, ID: "web", Type: cluster.ServiceJob, Status: cluster.JobRunning, Submitted: since,
		Spec: &cluster.JobSpec{Groups: []*cluster.Group{{Name: "app", Count: 1}}},
	})
}

func nextReport(t *testing.T, m *Monitor) Report {
	t.Helper()
	report, err := m.Next(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// reportWithoutDelay makes a change while Next waits, and wants a report before any time passes.
func reportWithoutDelay(t *testing.T, m *Monitor, change func()) Report {
	t.Helper()
	go func() {
		synctest.Wait()
		change()
	}()
	began := time.Now()
	report := nextReport(t, m)
	if waited := time.Since(began); waited != 0 {
		t.Errorf("the report came after %s", waited)
	}
	return report
}

func TestANewSnapshotOrSettingIsEvaluatedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := cluster.NewBuilder()
		source := monitortest.NewSource(b.Snapshot())
		m := New(source, time.Now, rules.Options{}, Background)
		if report := nextReport(t, m); len(report.Changes) != 0 || report.IncompleteChanged {
			t.Fatalf("a healthy cluster gave %+v", report)
		}

		addUnplacedJob(b, "prod", time.Now().Add(-time.Hour))
		report := reportWithoutDelay(t, m, func() { source.Publish(b.Snapshot()) })
		if len(report.Changes) != 1 || report.Changes[0].Kind != rules.Opened || report.Snapshot != source.Latest() {
			t.Fatalf("changes: %+v", report.Changes)
		}
		finding := report.Changes[0].Finding

		report = reportWithoutDelay(t, m, func() { m.SetNamespace("dev") })
		if len(report.Result.Findings) != 0 || report.Snapshot.Scope != "dev" || len(report.Changes) != 0 {
			t.Errorf("in another namespace: %+v", report)
		}

		report = reportWithoutDelay(t, m, func() { m.SetNamespace("") })
		if len(report.Result.Findings) != 1 {
			t.Errorf("in all namespaces: %+v", report.Result.Findings)
		}

		var muted rules.Options
		muted.Muted = muted.Muted.With(finding)
		report = reportWithoutDelay(t, m, func() { m.SetOptions(muted) })
		if len(report.Result.Findings) != 0 || len(report.Result.Hidden) != 1 {
			t.Errorf("muted: %+v", report.Result)
		}
	})
}

func TestAFindingWorsensThoughNothingChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := cluster.NewBuilder()
		began := time.Now()
		addUnplacedJob(b, "default", began)
		const grace = 30 * time.Second
		m := New(monitortest.NewSource(b.Snapshot()), time.Now, rules.Options{Grace: rules.GraceOf(grace)}, Alerting)
		reports := 0
		for nextReport(t, m).Result.Count(rules.Critical) == 0 {
			reports++
			if reports > 100 {
				t.Fatal("it never became critical")
			}
		}
		if time.Since(began) != grace || reports != 30 {
			t.Errorf("critical after %s and %d reports", time.Since(began), reports)
		}
	})
}

func TestFindingsAreJudgedByTheClockPassedIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := cluster.NewBuilder()
		past := time.Now().Add(-24 * time.Hour)
		addUnplacedJob(b, "default", past.Add(-20*time.Second))
		m := New(monitortest.NewSource(b.Snapshot()), func() time.Time { return past }, rules.Options{}, Foreground)
		for range 3 {
			report := nextReport(t, m)
			if !report.Now.Equal(past) || report.Result.Status() != rules.StatusOK || len(report.Result.Findings) != 1 {
				t.Fatalf("at %s: %s, with %d findings", report.Now, report.Result.Status(), len(report.Result.Findings))
			}
		}
	})
}

func TestNextEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := New(monitortest.NewSource(cluster.NewBuilder().Snapshot()), time.Now, rules.Options{}, Foreground)
		nextReport(t, m)
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := m.Next(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestSlowEvaluationsAreSpacedOut(t *testing.T) {
	b := cluster.NewBuilder()
	same := b.Snapshot()
	addUnplacedJob(b, "default", time.Time{})
	changed := b.Snapshot()
	b.Loading = []string{"task states"}
	incomplete := b.Snapshot()

	ended := time.Unix(1000, 0)
	last := &evaluation{status: same.Status, revision: same.Revision, ended: ended, took: 20 * time.Millisecond}
	for name, tc := range map[string]struct {
		snap *cluster.Snapshot
		pace Pace
		want time.Time
	}{
		"changed, in view":     {changed, Foreground, ended.Add(240 * time.Millisecond)},
		"changed, out of view": {changed, Background, ended.Add(time.Second)},
		"idle, in view":        {same, Foreground, ended.Add(6 * time.Second)},
		"idle, out of view":    {same, Background, ended.Add(10 * time.Second)},
		"idle, for a pager":    {same, Alerting, ended.Add(time.Second)},
		"less can be read":     {incomplete, Background, time.Time{}},
	} {
		if got := last.nextDue(tc.snap, settings{pace: tc.pace}); !got.Equal(tc.want) {
			t.Errorf("%s: due at %s, want %s", name, got, tc.want)
		}
	}
}

func TestIncompleteIsAnnouncedUnlessBrief(t *testing.T) {
	var tracker incompleteTracker
	began := time.Unix(1000, 0)
	for _, step := range []struct {
		second   int
		gaps     []string
		announce bool
	}{
		{0, []string{"nodes (403)"}, true}, // at once, in the first report
		{1, nil, true},
		{2, []string{"the current state (EOF)"}, false},
		{3, nil, false},
		{10, []string{"the current state (EOF)"}, false},
		{15, []string{"the current state (refused)"}, true},
		{30, []string{"the current state (timeout)"}, false},
		{31, nil, true},
	} {
		now := began.Add(time.Duration(step.second) * time.Second)
		if got := tracker.update(step.gaps, now); got != step.announce {
			t.Errorf("at %d s, with %q: announced is %t", step.second, step.gaps, got)
		}
	}
}
