package rules

import (
	"strconv"
	"testing"
	"time"

	"drover/cluster"
)

func TestPeriodicFailingCountsCollectedLaunches(t *testing.T) {
	// launches adds one a minute, oldest first, and the last within this minute. F failed and
	// S succeeded; Nomad has collected f and s; and drover never saw a dot.
	launches := func(outcomes string) func(*world) {
		return func(w *world) {
			parent := w.job("backup", cluster.BatchJob, 1, 64)
			parent.Periodic = true
			parent.Spec.Schedule = &cluster.Schedule{Enabled: true, Crons: []string{"* * * * *"}}
			kept := &cluster.CollectedLaunches{Job: parent.Key()}
			w.extras = append(w.extras, func(b *cluster.Builder) { cluster.CollectedLaunchesTable.Put(b, kept) })
			for i, outcome := range outcomes {
				age := time.Duration(len(outcomes)-i) * minute
				id := "backup/periodic-" + strconv.FormatInt(ago(age).Unix(), 10)
				if outcome == 'f' || outcome == 's' {
					kept.Launches = append(kept.Launches, cluster.CollectedLaunch{
						JobID: id, CreateIndex: w.next(), EndedAt: ago(age), HasFailed: outcome == 'f', Failure: "exit 9",
					})
				} else if outcome != '.' {
					child := w.job(id, cluster.BatchJob, 1, 64)
					child.ParentID = parent.ID
					child.Status = cluster.JobDead
					if a := w.run(child, 0, w.c1); outcome == 'S' {
						end(a, age)
					} else {
						crash(a, age, 7)
					}
				}
			}
		}
	}
	runRuleCases(t, PeriodicFailing, []ruleCase{
		{name: "two of three", setup: launches("sffF"), want: Warning, contains: words("the last 3 launches failed: exit 7")},
		{name: "all", setup: launches("fff"), want: Warning, contains: words("the last 3 launches failed: exit 9", "has collected it")},
		{name: "not past one that was not seen", setup: launches("ff.F"), want: Info, contains: words("the last launch failed")},
		{name: "not when the latest was not seen", setup: launches("fff..")},
		{name: "not after a success", setup: launches("fffS")},
		{name: "not after a collected success", setup: launches("FFFs")},
		{name: "not once the job is changed", setup: func(w *world) {
			launches("fff")(w)
			w.jobs[len(w.jobs)-1].JobModifyIndex = w.next()
		}},
	})
}

func TestRestartLoopCountsEarlierReschedules(t *testing.T) {
	// The policy's interval is so short that Nomad has only the last reschedule.
	setup := func(ages ...time.Duration) func(*world) {
		return func(w *world) {
			crash(w.web0, 5*second, 3)
			w.web0.FollowupEvalID = "later"
			w.web0.Reschedules = []time.Time{ago(minute)}
			earlier := &cluster.EarlierReschedules{AllocID: w.web0.ID}
			for _, age := range ages {
				earlier.Times = append(earlier.Times, ago(age))
			}
			w.extras = append(w.extras, func(b *cluster.Builder) { cluster.EarlierReschedulesTable.Put(b, earlier) })
		}
	}
	runRuleCases(t, RestartLoop, []ruleCase{
		{name: "with history", setup: setup(day, 7*minute, 5*minute, 3*minute), want: Critical, contains: words("4 reschedules")},
		{name: "not without", setup: setup()},
		{name: "not those of yesterday", setup: setup(day, day-minute)},
	})
}
