package rules

import (
	"slices"
	"testing"
	"time"

	"drover/cluster"
)

// reschedule replaces web's copy at each age, each replacement but the last
// crashing within seconds.
func reschedule(w *world, ages ...time.Duration) {
	for _, age := range ages {
		old := crash(w.web0, min(age+5*second, now.Sub(w.web0.Created)-10*second), 78)
		if len(old.Reschedules) > 0 {
			crash(old, now.Sub(old.Created)-10*second, 78)
		}
		w.web0 = start(w.place(w.web, 0, w.c1, age))
		old.NextID, w.web0.Reschedules = w.web0.ID, append(slices.Clone(old.Reschedules), ago(age))
	}
}

func TestBelowCount(t *testing.T) {
	runRuleCases(t, BelowCount, []ruleCase{
		{
			name: "its attempts are used up", want: Critical, remedy: ForceReschedule, rows: "below-count web",
			setup: func(w *world) {
				group(w.web).Reschedule, w.web.Status = cluster.ReschedulePolicy{Attempts: 1, Interval: day}, cluster.JobDead
				reschedule(w, hour)
				crash(w.web0, 30*minute, 78)
			},
			contains: words("0 of 1 run", "exit 78", "attempts are used up (1 in 24h)", "nomad job eval -force-reschedule -namespace default web"),
			cure:     func(w *world) { w.run(w.web, 0, w.c2) },
		},
		{
			name: "its reschedule is delayed", want: Warning, remedy: ForceReschedule, contains: words("1 of 2 run: reschedule in 20m"),
			setup: func(w *world) {
				group(w.web).Count = 2
				followup := w.eval(w.web, cluster.EvalPending, 5*minute)
				followup.WaitUntil, crash(w.run(w.web, 1, w.c2), 5*minute, 1).FollowupEvalID = now.Add(20*minute), followup.ID
			},
			rows: "below-count web",
		},
		{
			name: "a retry that dies at once does not restart the clock", want: Critical, remedy: ForceReschedule,
			setup: func(w *world) {
				reschedule(w, hour, 30*second)
				crash(w.web0, 20*second, 78)
			},
		},
		{
			name: "rescheduling is off", want: Critical, contains: words("rescheduling is off", "out of memory", "memory = 256", "more memory"),
			setup: func(w *world) {
				group(w.web).Reschedule = cluster.ReschedulePolicy{}
				crash(w.web0, hour, 137).Tasks[0].Events[1].OOM = true
			},
		},
		{
			name: "nothing is left to say why", want: Critical, remedy: EvaluateJob,
			setup: func(w *world) { w.allocs = nil },
		},
		{
			name: "a fresh failure with no grace", want: Critical, remedy: ForceReschedule,
			setup: func(w *world) {
				crash(w.web0, 0, 1)
				w.opts.Grace = GraceOf(0)
			},
		},
		{name: "info within its wait", setup: func(w *world) { crash(w.web0, 29*second, 1) }, want: Info, remedy: ForceReschedule},
		{name: "critical after 30s at zero", setup: func(w *world) { crash(w.web0, 30*second, 1) }, want: Critical, remedy: ForceReschedule},
		{
			name: "rescheduling is off, and no task failed", want: Critical, contains: words("nomad alloc status"), lacks: words("''"),
			setup: func(w *world) {
				group(w.web).Reschedule = cluster.ReschedulePolicy{}
				end(w.web0, hour).ClientStatus = cluster.ClientFailed
			},
		},
		{
			name: "a one-shot task is marked as a sidecar", want: Critical, contains: words("sidecar warmup exits 0", "set sidecar = false"),
			setup: func(w *world) {
				group(w.web).Tasks = append(group(w.web).Tasks, cluster.TaskSpec{Name: "warmup", Role: cluster.RoleSidecar})
				crash(w.web0, hour, 0).Tasks[0].Name = "warmup"
			},
		},
		{
			name: "a container is killed", want: Critical, contains: words("exit 137 is a SIGKILL", "memory = 256"),
			setup: func(w *world) {
				group(w.web).Tasks[0].Image = "web:1"
				crash(w.web0, hour, 137)
			},
		},
		{
			name: "a disconnect block forbids a replacement", want: Critical, contains: words("out of reach", "replace = false"), lacks: words("was lost"),
			setup: func(w *world) {
				group(w.web).Disconnect = cluster.DisconnectPolicy{LostAfter: hour, IsNeverReplaced: true}
				w.web0.ClientStatus = cluster.ClientUnknown
				w.web0.Modified = ago(minute)
			},
		},
		{
			name: "a symptom names its cause", want: Critical, contains: words("placement blocked", "9000 MB"),
			setup: func(w *world) { w.blockedJob("db", 9000) },
		},
		{
			name: "a job started again is timed from then", want: Info, remedy: EvaluateJob,
			setup: func(w *world) {
				end(stop(w.web0, 10*hour), 10*hour)
				w.update(w.web, 10*second)
			},
		},
		{name: "not a failure since replaced", setup: func(w *world) { reschedule(w, minute) }},
		{name: "not a scale-up under way", setup: func(w *world) {
			group(w.web).Count = 3
			w.place(w.web, 1, w.c1, 30*second)
			w.place(w.web, 2, w.c2, 30*second)
		}},
		{name: "not a new count whose evaluation is on its way", setup: func(w *world) {
			group(w.web).Count, w.web.JobModifyIndex = 3, w.next()
			w.events = []cluster.Event{{Time: now, Subject: w.web.Key().Subject()}}
		}},
		{name: "not a stopped job", setup: func(w *world) { w.web.Stop, w.allocs = true, nil }},
		{name: "not a count of zero", setup: func(w *world) { group(w.web).Count, w.allocs = 0, nil }},
		{name: "not finished batch work", setup: func(w *world) { end(w.run(w.job("etl", cluster.BatchJob, 1, 64), 0, w.c1), hour) }},
		{name: "not before its spec is read", setup: func(w *world) { w.web.Spec, w.allocs = nil, nil }},
		{name: "not before its tasks are read", setup: func(w *world) {
			w.web0.ClientStatus, w.web0.Tasks, w.web0.TasksKnown = cluster.ClientPending, nil, false
		}},
	})
}
