package webhook

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"drover/cluster"
	"drover/monitor"
	"drover/rules"
)

var testStart = time.Date(2026, 1, 5, 2, 0, 0, 0, time.UTC)

func finding(name string, severity rules.Severity) *rules.Finding {
	job := cluster.JobKey{Namespace: "default", ID: name}
	return &rules.Finding{ID: "below-count/" + name, Rule: rules.BelowCount, Severity: severity, Subject: job.Subject(), Job: job, Since: testStart}
}

// report has one change for each finding, and lists those that have not cleared.
func report(minute int, kind rules.ChangeKind, findings ...*rules.Finding) monitor.Report {
	r := monitor.Report{Snapshot: cluster.NewBuilder().Snapshot(), Now: testStart.Add(time.Duration(minute) * time.Minute)}
	for _, f := range findings {
		r.Changes = append(r.Changes, rules.Change{Kind: kind, Finding: f})
	}
	if kind != rules.Cleared {
		r.Result.Findings = findings
	}
	return r
}

func blindReport(minute int) monitor.Report {
	r := report(minute, rules.Opened)
	r.Snapshot.Connection.State = cluster.Stale
	r.Result.Incomplete = r.Snapshot.Incomplete()
	r.IncompleteChanged = true
	return r
}

func expectMessages(t *testing.T, a *announcer, r monitor.Report, want ...string) {
	t.Helper()
	var got []string
	for _, m := range a.update(r) {
		text := string(m.Event)
		if m.alert != nil {
			text += " " + m.Subject.Name
		}
		got = append(got, text)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("at %v: got %q, want %q", r.Now, got, want)
	}
}

func TestOneSpellOfTroubleOpensWorsensAndClearsOnce(t *testing.T) {
	a := newAnnouncer("prod", announced{Alerts: map[string]alert{}})
	expectMessages(t, a, report(0, rules.Opened, finding("web", rules.Info)))
	expectMessages(t, a, report(1, rules.Changed, finding("web", rules.Warning)), "opened web")
	expectMessages(t, a, report(2, rules.Changed, finding("web", rules.Critical)), "worsened web")
	expectMessages(t, a, report(3, rules.Changed, finding("web", rules.Warning)))
	expectMessages(t, a, report(4, rules.Changed, finding("web", rules.Info)), "cleared web")
	expectMessages(t, a, report(5, rules.Cleared, finding("web", rules.Info)))
}

func TestARestartAnnouncesOnlyWhatChanged(t *testing.T) {
	a := newAnnouncer("prod", announced{Alerts: map[string]alert{}})
	warning := func(name string) *rules.Finding { return finding(name, rules.Warning) }
	a.update(report(0, rules.Opened, warning("same"), warning("worse"), warning("cured"), warning("slow")))
	expectMessages(t, a, blindReport(1), "blind")

	a = newAnnouncer("prod", a.clone())
	expectMessages(t, a, blindReport(2))
	expectMessages(t, a, blindReport(9))
	slow := finding("slow", rules.Info)
	slow.IsWithinWait = true
	back := report(10, rules.Opened, warning("same"), finding("worse", rules.Critical), warning("new"), slow)
	back.IncompleteChanged = true
	expectMessages(t, a, back, "seeing", "worsened worse", "opened new")
	expectMessages(t, a, report(12, rules.Updated, slow), "cleared cured")
	expectMessages(t, a, report(13, rules.Changed, warning("slow")))
	expectMessages(t, a, report(14, rules.Cleared, warning("same")), "cleared same")
}

func TestTextFromTheClusterStaysTextInChat(t *testing.T) {
	got := asChatText("web@prod ```\n<!channel> @here <http://x|y> & \x1b[31m")
	for _, unwanted := range []string{"`", "\n", "<", ">", "@here", "\x1b", " & "} {
		if strings.Contains(got, unwanted) {
			t.Errorf("%q holds %q", got, unwanted)
		}
	}
	if !strings.HasPrefix(got, "web@prod") {
		t.Errorf("%q changes a name", got)
	}
}

func TestAFailingReceiverGetsEveryMessageInOrderAndItsURLIsNeverShown(t *testing.T) {
	statuses := []int{503, 302, 400, 200, 400, 400, 400, 200}
	posted := make(chan string, len(statuses))
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Subject cluster.Subject }
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			t.Error(err)
		}
		w.WriteHeader(statuses[0])
		statuses = statuses[1:]
		posted <- body.Subject.Name
	}))
	u, err := ParseURL(" " + receiver.URL + "/hooks/SECRET\n")
	if err != nil {
		t.Fatal(err)
	}
	warnings := make(chan error, 100)
	s := Start(Options{URL: u, StateDir: t.TempDir(), Warn: func(err error) { warnings <- err }, firstRetryDelay: time.Millisecond})
	s.Update(report(0, rules.Opened, finding("a", rules.Warning), finding("b", rules.Warning), finding("c", rules.Warning)))
	for _, want := range strings.Fields("a a a a b b b c") {
		if got := <-posted; got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	receiver.Close()
	s.Update(report(1, rules.Cleared, finding("a", rules.Warning)))
	for err := range warnings {
		if text := fmt.Sprint(err); strings.Contains(text, "SECRET") {
			t.Error(text)
		} else if strings.Contains(text, "refused") {
			break
		}
	}
	s.stop()
	s.Close()
}

func TestTroubleLastsUntilItEndedAndNotUntilThatWasReported(t *testing.T) {
	a := newAnnouncer("prod", announced{Alerts: map[string]alert{}})
	a.update(report(0, rules.Opened, finding("web", rules.Warning)))

	a = newAnnouncer("prod", a.clone())
	foundAgain := finding("web", rules.Warning)
	foundAgain.Since = testStart.Add(2 * time.Minute)
	a.update(report(2, rules.Opened, foundAgain))
	over := report(9, rules.Cleared, foundAgain)
	over.Changes[0].Duration = time.Minute
	if got := *a.update(over)[0].LastedSeconds; got != 180 {
		t.Errorf("it lasted %d s, want 180", got)
	}
}
