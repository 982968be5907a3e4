package tui

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/exp/golden"

	"drover/actions"
	"drover/cluster"
	"drover/history"
	"drover/theme"
)

// ledgerVersions stands in for Nomad's answer, which e2e/investigate gets from a real agent.
type ledgerVersions struct {
	Fetcher
	err error
}

func (l *ledgerVersions) ComparedVersions(context.Context, cluster.JobKey, bool) ([]cluster.ComparedVersion, error) {
	edit := func(field, before, after string) cluster.FieldChange {
		return cluster.FieldChange{Field: field, Type: "edited", Old: before, New: after}
	}
	const template = "Templates[local/db.conf].EmbeddedTmpl"
	pool := edit("Env[DB_POOL]", "20", "2")
	count := []cluster.FieldChange{edit("app.Count", "1", "2")}
	scaled := time.Now().Add(-3 * time.Hour)
	return []cluster.ComparedVersion{
		{
			JobVersion: cluster.JobVersion{
				Version: 3, Submitted: time.Now().Add(-time.Hour), TokenName: "ci",
				Changes: []cluster.FieldChange{edit("Env[DB_POOL]", "", ""), edit("Template.EmbeddedTmpl", "", "")},
			},
			Diff: cluster.JobDiff{
				Masked:   []cluster.FieldChange{pool, edit(template, cluster.Masked, cluster.Masked)},
				Revealed: []cluster.FieldChange{pool, edit(template, "[db]\npassword = before\n", "[db]\npassword = after\n")},
			},
		},
		{
			JobVersion: cluster.JobVersion{Version: 2, Submitted: scaled, Stable: true, Changes: count},
			Diff:       cluster.JobDiff{Masked: count, Revealed: count},
		},
		{JobVersion: cluster.JobVersion{Version: 1, Submitted: scaled, Stable: true}},
	}, l.err
}

func TestVersionAndFileScreens(t *testing.T) {
	for _, size := range [][2]int{{60, 16}, {80, 24}} {
		t.Run(fmt.Sprintf("%dx%d", size[0], size[1]), func(t *testing.T) {
			var out strings.Builder
			synctest.Test(t, func(t *testing.T) {
				opts := offline(t, troubled(time.Now()).Snapshot())
				opts.Fetcher = &ledgerFiles{Fetcher: &ledgerVersions{Fetcher: opts.Fetcher}}
				opts.Terminal = theme.Terminal{Colours: theme.NoColour, IsASCIIOnly: true}
				d := drive(t, opts, size[0], size[1])
				for _, script := range []string{"4 /ledger enter V", "u", "enter", "esc j", "f", "enter", "enter"} {
					d.press(script)
					fmt.Fprintf(&out, "== %s\n", script)
					for line := range strings.Lines(d.screen()) {
						out.WriteString(strings.TrimRight(line, " \n") + "\n")
					}
				}
			})
			golden.RequireEqual(t, out.String())
		})
	}
}

func TestRevertIsToTheSelectedVersion(t *testing.T) {
	story(t, func(t *testing.T, d *driver, _ *cluster.Builder) {
		d.m.fetcher = &ledgerVersions{Fetcher: d.m.fetcher}
		d.press("2 /ledger enter V")
		d.press("r")
		d.shows("at version 3 already")
		d.press("j r")
		req := d.m.topPane().(*planPane).request.(actions.Revert)
		if req.Job.ID != "ledger" || *req.Version != 2 || *req.From != 3 {
			t.Errorf("it would revert %s from %d to %d", req.Job, *req.From, *req.Version)
		}
		d.m.readOnly = true
		d.press("esc r")
		d.shows("read-only")
	})
}

func TestVersionsAreReadAgainAfterAFailure(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, _ *cluster.Builder) {
		fetcher := &ledgerVersions{Fetcher: d.m.fetcher, err: errors.New("no leader")}
		d.m.fetcher = fetcher
		d.press("4 /ledger enter V")
		d.shows("Cannot read the versions: no leader")
		fetcher.err = nil
		d.wait(lookupRetryInterval + time.Second)
		d.shows("+ Env[DB_POOL]: 2")
	})
}

func TestThePastHasNoValuesAndNoFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := troubled(time.Now())
		opts := offline(t, b.Snapshot())
		fetcher := &ledgerVersions{Fetcher: opts.Fetcher}
		opts.Fetcher = &ledgerFiles{Fetcher: fetcher}
		ledger := cluster.JobKey{Namespace: "default", ID: "ledger"}
		versions, _ := fetcher.ComparedVersions(t.Context(), ledger, true)
		cluster.JobHistoryTable.Put(b, &cluster.JobHistory{
			Job: ledger, Versions: []cluster.JobVersion{versions[0].JobVersion, versions[1].JobVersion},
		})
		opts.HistoryDir = t.TempDir()
		writer := history.NewWriter(opts.HistoryDir, history.DefaultLimits)
		for since := time.Duration(0); since < 2*time.Minute; since += 10 * time.Second {
			if err := writer.Write(time.Now(), since, b.Snapshot(), nil); err != nil {
				t.Fatal(err)
			}
			time.Sleep(10 * time.Second)
		}
		if err := writer.Close(); err != nil {
			t.Fatal(err)
		}
		d := drive(t, opts, 80, 24)
		d.press("4 /ledger enter V")
		d.press("u enter")
		d.shows("password = after")
		d.press("<")
		d.shows("~ Env[DB_POOL]: edited", "History has no values")
		d.lacks("password", "secrets shown")
		d.press("L")
		d.shows("+ Env[DB_POOL]: 2", "[hidden]")

		d.press("f enter")
		d.press("enter")
		d.shows("pool = 2")
		d.press("<")
		d.shows("Files are not recorded")

		d.press("4 esc /gateway enter V")
		d.shows("Its versions were not recorded")
		d.send(tea.WindowSizeMsg{Width: 60, Height: 16})
		d.staysInBounds()
	})
}
