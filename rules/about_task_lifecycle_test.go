package rules

import (
	"testing"

	"drover/cluster"
)

func addOneShotLeader(job *cluster.Job) {
	group(job).Tasks = append(group(job).Tasks, cluster.TaskSpec{Name: "init", Role: cluster.RolePoststart, Leader: true})
}

func TestAServiceThatEndsByItself(t *testing.T) {
	runRuleCases(t, BelowCount, []ruleCase{
		{
			name: "is an outage", setup: func(w *world) { end(w.web0, 40*second) }, want: Critical, remedy: EvaluateJob,
			contains: words("a copy ended by itself", "next evaluation"),
			cure: func(w *world) {
				start(w.place(w.web, 0, w.c1, 0))
				w.now = now.Add(2 * minute)
			},
		},
		{name: "its leader runs once", want: Critical, contains: words("its leader init finished", "remove leader = true"), setup: func(w *world) {
			addOneShotLeader(w.web)
			end(w.web0, 40*second)
		}},
		{name: "its poststart task fails", want: Critical, remedy: ForceReschedule, contains: words("only a poststart task"), setup: func(w *world) {
			group(w.web).Tasks[0].Role = cluster.RolePoststart
			crash(w.web0, hour, 1)
		}},
	})
}

func TestASystemJobGetsAdviceOnItsSettings(t *testing.T) {
	onC2 := func(w *world) *cluster.Alloc {
		agent := w.job("agent", cluster.SystemJob, 1, 64)
		w.run(agent, 0, w.c1)
		return w.run(agent, 0, w.c2)
	}
	runRuleCases(t, SystemJobMissing, []ruleCase{
		{name: "a template's signal", want: Warning, contains: words("its template could not signal it", "change_mode"), setup: func(w *world) {
			task := &crash(onC2(w), hour, 1).Tasks[0]
			addEvents(task, cluster.TaskEvent{Type: cluster.TaskKilling, Time: ago(hour), Message: "Template failed to send signals", FailsTask: true})
		}},
		{name: "its leader runs once", want: Warning, contains: words("remove leader = true"), setup: func(w *world) {
			end(onC2(w), hour)
			addOneShotLeader(w.jobs[1])
		}},
	})
}
