package rules

import (
	"testing"
	"time"

	"drover/cluster"
)

// withVersions gives a job a history, newest first.
func (w *world) withVersions(job *cluster.Job, versions ...cluster.JobVersion) {
	for i := range versions {
		versions[i].JobModifyIndex = w.next()
	}
	w.extras = append(w.extras, func(b *cluster.Builder) {
		cluster.JobHistoryTable.Put(b, &cluster.JobHistory{Job: job.Key(), Versions: versions})
	})
}

func TestRecentChanges(t *testing.T) {
	// blockedAfter blocks a job at 02:55, after its versions.
	blockedAfter := func(versions ...cluster.JobVersion) func(*world) {
		return func(w *world) { w.withVersions(w.blockedJob("big", 9000), versions...) }
	}
	version := func(number uint64, before time.Duration, changes ...cluster.FieldChange) cluster.JobVersion {
		return cluster.JobVersion{Version: number, Submitted: ago(5*minute + before), Changes: changes}
	}
	pool := cluster.FieldChange{Field: "app.main.Env[DB_POOL]", ShortField: "Env[DB_POOL]"}
	count := cluster.FieldChange{Field: "app.Count", Old: "1", New: "4"}
	fields := func(names ...string) []cluster.FieldChange {
		var changes []cluster.FieldChange
		for _, name := range names {
			changes = append(changes, cluster.FieldChange{Field: "app.main." + name, ShortField: name})
		}
		return changes
	}
	signed := version(12, 0, cluster.FieldChange{Field: "MemoryMB", Old: "64", New: "9000"})
	signed.TokenName = "ci"
	for name, c := range map[string]struct {
		setup func(*world)
		want  string
	}{
		"a version":   {blockedAfter(version(12, 40*second, pool), version(11, minute, pool)), "since 02:55, 40s after v12 changed Env[DB_POOL]"},
		"a submitter": {blockedAfter(signed), `since 02:55, when v12 (by token "ci") changed MemoryMB from 64 to 9000`},
		"a scaling after a version": {
			blockedAfter(version(13, second, count), version(12, minute, pool)),
			"since 02:55, 1s after v13 scaled app from 1 to 4; 1m after v12 changed Env[DB_POOL]",
		},
		"the telling fields first": {
			blockedAfter(version(12, 0, fields("Meta[a]", "Meta[b]", "Env[A]", "Env[B]", "Env[C]", "Resources.CPU", "Config.args[1]", "Config.image")...)),
			"since 02:55, when v12 changed Config.image, Config.args[1], Env[A], Resources.CPU and 4 more",
		},
		"never one more": {
			blockedAfter(version(12, 0, fields("Meta[a]", "KillTimeout", "Env[A]", "Env[B]", "Config.command")...)),
			"since 02:55, when v12 changed Config.command, Env[A], KillTimeout, Env[B] and Meta[a]",
		},
		"long before": {blockedAfter(version(12, hour, pool)), ""},
		"afterwards":  {blockedAfter(version(12, -minute, pool)), ""},
		"a node's loss": {func(w *world) {
			w.run(w.blockedJob("big", 9000), 0, w.c2)
			w.down(w.c2, 5*minute+2*second)
		}, "since 02:55, 2s after node c2 went down"},
		"another node's loss": {func(w *world) {
			w.blockedJob("big", 9000)
			w.down(w.c2, 6*minute)
		}, ""},
		"a drain": {func(w *world) {
			end(stop(w.run(w.blockedJob("big", 9000), 0, w.c2), 5*minute), 5*minute).ShouldMigrate = true
			drain(w.c2, 5*minute+3*second)
		}, "since 02:55, 3s after the drain of c2 began"},
	} {
		w := newWorld()
		c.setup(w)
		got := ""
		for _, cause := range firstOf(w.evaluate(), PlacementBlocked).Causes {
			if cause.NamesChange() {
				got = cause.Text
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
