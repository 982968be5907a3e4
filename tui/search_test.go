package tui

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"drover/cluster"
)

// addNotes gives the fixture a row for most things that a cell can say.
func addNotes(b *cluster.Builder, now time.Time) {
	old := now.Add(-3 * time.Hour)
	api := addJob(b, "prod", "api", 5, 64, old)
	addJob(b, "default", "api", 0, 64, old)
	addAlloc(b, api, 0, "c2", func(a *cluster.Alloc) { a.Canary = true })
	addAlloc(b, api, 1, "c2", func(a *cluster.Alloc) { a.Tasks[0].Restarts = 12 })
	addAlloc(b, api, 2, "c2", exited(now.Add(-time.Minute), 3))
	addAlloc(b, api, 3, "c2", func(a *cluster.Alloc) {
		a.ClientStatus = cluster.ClientPending
		a.Tasks = nil
	})
	exporter := addAlloc(b, addJob(b, "prod", "exporter", 1, 64, old), 0, "c2", func(a *cluster.Alloc) {
		a.Name = "exporter.exporter[0]"
	})
	b.AddEvent(cluster.Event{Time: old, Subject: exporter.Subject(), Job: exporter.JobKey(), Text: "failed: exit 3", IsProblem: true})
	b.PutEval(&cluster.Eval{
		ID: idOf("later"), Namespace: "prod", JobID: "api", TriggeredBy: "alloc-failure",
		Status: cluster.EvalPending, Created: now, WaitUntil: now.Add(time.Hour),
	})
	addRun(b, addPeriodicJob(b, "backup", "Europe/Berlin", "0 3 * * *"), now.Add(-2*time.Hour), 1)

	drained := addNode(b, "worker-17.eu-west.internal")
	drained.Eligible = false
	drained.LastDrain = cluster.LastDrain{
		Status: cluster.DrainComplete, StartedAt: old, UpdatedAt: old,
		Meta: cluster.Labels{cluster.DrainRunKey: "1", cluster.DrainUserKey: "ops", cluster.DrainMessageKey: "kernel 6.12"},
	}
}

func TestTheTextOfEveryCellFindsItsRow(t *testing.T) {
	story(t, func(t *testing.T, d *driver, b *cluster.Builder) {
		addNotes(b, time.Now())
		d.show(b.Snapshot())
		d.wait(5 * time.Second)
		expectCellsFindRows(t, d, problemList())
		expectCellsFindRows(t, d, allocList(allocsTab, allAllocs))
		expectCellsFindRows(t, d, nodeList())
		expectCellsFindRows(t, d, jobList())
		expectCellsFindRows(t, d, evalList())
		expectCellsFindRows(t, d, eventList())
	})
}

// expectCellsFindRows searches for each word of each cell, and for all of its words at once.
func expectCellsFindRows[T comparable](t *testing.T, d *driver, l *list[T]) {
	t.Helper()
	l.showHidden = true
	find := func(text string) []T {
		l.setSearch(text)
		if build := l.refresh(d.m, false); build != nil {
			l.update(d.m, build())
		}
		return l.rows
	}
	isGlyph := func(word string) bool {
		return !strings.ContainsFunc(word, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
	}
	rows := find("")
	for _, column := range l.listing.Columns {
		isProven := column.IsMeasure
		for _, row := range rows {
			words := slices.DeleteFunc(strings.Fields(column.Cell(d.m.screenFrame(), row).String()), isGlyph)
			if column.IsMeasure || len(words) == 0 {
				continue
			}
			isProven = true
			for _, text := range append(words, strings.Join(words, " ")) {
				if !slices.Contains(find(text), row) {
					t.Errorf("%s: %q, from the column %s, does not find its row", l.name, text, column.Title)
				}
			}
		}
		if !isProven {
			t.Errorf("%s: no row has text in the column %s; add one to addNotes, or set IsMeasure", l.name, column.Title)
		}
	}
}

func TestSearchTakesNamesInEveryForm(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, b *cluster.Builder) {
		addNotes(b, time.Now())
		d.show(b.Snapshot())
		for _, text := range []string{"^exporter[0]", "'exporter.exporter[0]", "exporter.exporter[0]@prod", "xprt@pr"} {
			d.press("2 /" + text + " enter")
			d.shows(" exporter[0]@prod", "1 of 1")
			d.press("esc")
		}
		d.lacks("exporter.exporter")
		d.press("4 /api@prod enter")
		d.shows("api@prod", "1 of 1")
	})
}

func TestSearchFollowsANoteThatChangesWithTime(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, b *cluster.Builder) {
		addAlloc(b, addJob(b, "default", "queue", 0, 64, time.Now().Add(-2*time.Hour)), 0, "c2", stopping(time.Now().Add(-time.Hour+10*time.Second)))
		d.show(b.Snapshot())
		d.press("2 /'overdue enter")
		d.shows("No allocation matches 'overdue")
		d.wait(2 * time.Minute)
		d.selects("queue.app[0]")
	})
}

func TestSearchKeepsEventsInTimeOrder(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, b *cluster.Builder) {
		for age, id := range []string{"cobweb", "web-api", "web"} {
			job := cluster.JobKey{Namespace: "default", ID: id}
			b.AddEvent(cluster.Event{Time: time.Now().Add(-time.Duration(age) * time.Minute), Subject: job.Subject(), Job: job, Text: "registered"})
		}
		d.show(b.Snapshot())
		d.press("6 /'web enter")
		for _, name := range []string{"cobweb", "web-api", "web"} {
			d.selects(name)
			d.press("j")
		}
	})
}
