package cluster

import (
	"testing"
	"time"
)

func TestWhichEvaluationsArePurges(t *testing.T) {
	web := func(createIndex uint64) *Job {
		return &Job{Namespace: DefaultNamespace, ID: "web", CreateIndex: createIndex}
	}
	for name, tc := range map[string]struct {
		change func(*Builder)
		want   int
	}{
		"purged":                     {func(*Builder) {}, 1},
		"purged and submitted again": {func(b *Builder) { b.PutJob(web(30)) }, 1},
		"stopped":                    {func(b *Builder) { b.PutJob(web(10)) }, 0},
		"collected":                  {func(b *Builder) { EvalTable.Remove(b, "first") }, 0},
		"its allocations were kept":  {func(b *Builder) { b.PutAlloc(&Alloc{ID: "a", Namespace: DefaultNamespace, JobID: "web"}) }, 0},
	} {
		b := NewBuilder()
		b.PutEval(&Eval{ID: "first", Namespace: DefaultNamespace, JobID: "web", CreateIndex: 10})
		b.PutEval(&Eval{ID: "last", Namespace: DefaultNamespace, JobID: "web", CreateIndex: 20, TriggeredBy: "job-deregister"})
		tc.change(b)
		if got := b.Snapshot().Purges(); len(got) != tc.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestWhichPurgesMayHaveLeftProcesses(t *testing.T) {
	for name, tc := range map[string]struct {
		age  time.Duration
		list string
		want bool
	}{
		"just now":                   {age: time.Second, want: true},
		"long before the drain":      {age: 7 * time.Minute},
		"during somebody's drain":    {age: 3 * time.Minute, want: true},
		"during a drain with a list": {age: 30 * time.Second, list: "old:5s"},
	} {
		d := newDrainedNode()
		d.node.LastDrain.StartedAt = d.now.Add(-5 * time.Minute)
		d.lists(tc.list)
		if got := (Purge{At: d.now.Add(-tc.age)}).MayStillRunOn(d.node, d.now); got != tc.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestOnlyWhatRanOnTheNodeVanishesFromIt(t *testing.T) {
	d := newDrainedNode()
	purged := PurgedJob{Job: &Job{Spec: &JobSpec{Groups: []*Group{d.spec}}}, Allocs: []*Alloc{d.old, d.next}}
	if got := purged.VanishedFrom("c1", d.now); len(got) > 0 {
		t.Errorf("one that had ended: got %v", got)
	}
	want := VanishedAlloc{ShortID: "next", Name: "db.app[0]", EndsBy: d.now.Add(time.Minute + vanishedMargin)}
	if got := purged.VanishedFrom("c2", d.now); len(got) != 1 || got[0] != want {
		t.Errorf("one that ran: got %v, want %v", got, want)
	}
}
