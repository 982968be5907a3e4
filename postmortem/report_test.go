package postmortem

import (
	"strings"
	"testing"
	"time"

	"drover/cluster"
	"drover/history"
	"drover/rules"
)

var testStart = time.Date(2026, 1, 5, 2, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return testStart.Add(time.Duration(n) * time.Minute) }

// recording writes a cluster of one node, minute by minute.
type recording struct {
	*cluster.Builder
	t      *testing.T
	dir    string
	writer *history.Writer
	since  int // the minute at which the report begins
}

func newRecording(t *testing.T) *recording {
	r := &recording{Builder: cluster.NewBuilder(), t: t, dir: t.TempDir()}
	r.writer = history.NewWriter(r.dir, history.DefaultLimits)
	r.Connection.Address = "nomad:4646"
	r.setNode(cluster.NodeReady, 0)
	return r
}

const oddName = "c1 | *x* <b> @all http://a.example"

func (r *recording) setNode(status cluster.NodeStatus, at int) {
	n := &cluster.Node{ID: "n1", Name: oddName, Status: status, Eligible: true, HasDetails: true, StatusSince: minute(at)}
	r.PutNode(n)
	r.AddEvent(cluster.Event{Time: minute(at), Subject: n.Subject(), NodeID: n.ID, Text: "is " + string(status)})
}

func (r *recording) record(from, to int) {
	for at := minute(from); at.Before(minute(to)); at = at.Add(10 * time.Second) {
		snap := r.Snapshot()
		if err := r.writer.Write(at, at.Sub(testStart), snap, history.FindingsOf(rules.Evaluate(snap, at, rules.Options{}))); err != nil {
			r.t.Fatal(err)
		}
	}
}

func (r *recording) report(until int, actions ...Action) (*Report, string) {
	if err := r.writer.Close(); err != nil {
		r.t.Fatal(err)
	}
	reader, err := history.Open(r.dir)
	if err != nil {
		r.t.Fatal(err)
	}
	report, err := Build(r.t.Context(), reader, Options{Span: history.Span{From: minute(r.since), To: minute(until)}, Actions: actions})
	if err != nil {
		r.t.Fatal(err)
	}
	return report, report.Markdown(time.UTC)
}

func expectText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func TestIncidentsHaveTheirStartsAndEnds(t *testing.T) {
	r := newRecording(t)
	r.record(0, 2)
	r.setNode(cluster.NodeDown, 2)
	r.record(2, 6)
	r.setNode(cluster.NodeReady, 6)
	r.record(6, 10)
	r.setNode(cluster.NodeDown, 10)
	r.record(10, 13)
	r.setNode(cluster.NodeReady, 15)
	r.record(20, 23)
	r.setNode(cluster.NodeDown, 23)
	r.record(23, 26)
	report, text := r.report(30,
		Action{Time: minute(5), User: "root", Title: "Restart web", Outcome: "verified", Cluster: "nomad:4646"},
		Action{Time: minute(5), Title: "On another cluster", Cluster: "other:4646"},
		Action{Time: minute(50), Title: "Later", Cluster: "nomad:4646"})
	if len(report.Incidents) != 3 || len(report.Actions) != 1 {
		t.Fatal(text)
	}
	expectText(t, text,
		"| 02:02:00 | 02:06:00 | 4m |",
		"| 02:10:00 | in a gap, between 02:12:50 and 02:20:00 | at least 2m",
		"| 02:23:00 | still open at 02:25:50 |",
		"| 02:05:00 | root | Restart web |",
		"- 02:12:50 to 02:20:00: nothing was recorded\n- 02:25:50 to 02:30:00: nothing was recorded",
		`| 02:06:00 | node c1 \| \*x\* \<b\> @`+"\u200b"+`all http:\//a.example | is ready |`)
}

func TestBlindnessIsNeitherAnEndNorAllClear(t *testing.T) {
	r := newRecording(t)
	r.record(0, 2)
	r.Connection.State = cluster.Stale
	r.Connection.Reason = "connection refused"
	r.record(2, 4)
	_, text := r.report(3)
	expectText(t, text, "not everything was recorded", "02:02:00 to 02:03:00: drover could not read the current state (connection refused)")
}

func TestAReportOfAGapHasItsActionsAndIsNotAllClear(t *testing.T) {
	r := newRecording(t)
	r.record(0, 2)
	r.record(10, 12)
	r.since = 4
	_, text := r.report(6, Action{Time: minute(5), User: "root", Title: "Restart web", Cluster: "nomad:4646"})
	expectText(t, text, "# Incidents on nomad:4646", "| 02:05:00 | root | Restart web |", "Cannot tell: the cluster was never in sight")
}

func TestAReportOfUnreadableHistoryHasAWholeTitle(t *testing.T) {
	if got := new(Report).Markdown(time.UTC); !strings.HasPrefix(got, "# Incidents on an unknown cluster\n") {
		t.Errorf("got %s", got)
	}
}
