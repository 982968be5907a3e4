package logs

import (
	"strings"
	"testing"

	"drover/cluster"
)

func TestWhoseLogsAreRead(t *testing.T) {
	b := cluster.NewBuilder()
	var index uint64
	add := func(id, job, slot string, status cluster.ClientStatus, next string) {
		index++
		a := &cluster.Alloc{ID: id, JobID: job, Name: job + ".app[" + slot + "]", NodeID: "n-" + slot, ClientStatus: status, NextID: next, CreateIndex: index}
		if status == cluster.ClientFailed {
			a.Tasks = []cluster.Task{{Events: []cluster.TaskEvent{{Type: cluster.TaskTerminated, ExitCode: 1}}}}
		}
		b.PutAlloc(a)
	}
	add("gave-up", "web", "3", cluster.ClientFailed, "")
	add("replaced", "web", "0", cluster.ClientFailed, "runs")
	add("runs", "web", "0", cluster.ClientRunning, "")
	add("crashed", "web", "1", cluster.ClientFailed, "waits")
	add("waits", "web", "1", cluster.ClientPending, "")
	add("scaled-down", "web", "2", cluster.ClientComplete, "")
	b.PutJob(&cluster.Job{ID: "cron", Periodic: true})
	for _, launch := range []struct {
		id     string
		status cluster.ClientStatus
	}{{"old", cluster.ClientComplete}, {"hung", cluster.ClientRunning}, {"latest", cluster.ClientComplete}} {
		add(launch.id, "cron/"+launch.id, "9", launch.status, "")
		b.PutJob(&cluster.Job{ID: "cron/" + launch.id, ParentID: "cron", CreateIndex: index})
	}
	snap := b.Snapshot()

	job := func(id string) cluster.Subject { return cluster.Subject{Kind: cluster.KindJob, ID: id} }
	alloc := func(id string) cluster.Subject { return cluster.Subject{Kind: cluster.KindAlloc, ID: id} }
	for want, subjects := range map[string][]cluster.Subject{
		"gave-up waits crashed runs": {job("web")},
		"old":                        {job("cron/old")},
		"latest hung":                {job("cron")},
		"replaced":                   {alloc("replaced")},
		"scaled-down runs replaced":  {alloc("replaced"), alloc("runs"), alloc("scaled-down")},
		"runs":                       {{Kind: cluster.KindNode, ID: "n-0"}},
		"":                           {alloc("collected")},
	} {
		var got []string
		for _, a := range (Choice{Subjects: subjects}).Allocs(snap) {
			got = append(got, a.ID)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("for %v: %q, want %q", subjects, got, want)
		}
	}
}
