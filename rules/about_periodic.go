package rules

import (
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a job's time zone must not depend on the operator's machine

	"github.com/hashicorp/cronexpr"

	"drover/cluster"
	"drover/memo"
)

// launchesOnSchedule reports whether Nomad launches children of a job by the clock.
func launchesOnSchedule(job *cluster.Job) bool {
	if !job.Periodic || job.Parameterized || job.Stop || job.Spec == nil {
		return false
	}
	return job.Spec.Schedule != nil && job.Spec.Schedule.Enabled
}

// NextLaunchOf is when Nomad will next launch a job by the clock, in the job's time zone. It is zero if it will not.
func NextLaunchOf(job *cluster.Job, now time.Time) time.Time {
	if !launchesOnSchedule(job) {
		return time.Time{}
	}
	return nextLaunch(job.Spec.Schedule, now)
}

// periodicChild is one launch of a periodic job.
type periodicChild struct {
	*cluster.Job
	launchedAt time.Time
}

// periodicChildrenOf lists a periodic job's children, oldest first. A child's ID
// ends in its launch time.
func (d *diagnosis) periodicChildrenOf(parent *cluster.Job) []periodicChild {
	var children []periodicChild
	for _, job := range d.childrenOf(parent) {
		if at, ok := launchTimeOf(parent, job.ID); ok {
			children = append(children, periodicChild{Job: job, launchedAt: at})
		}
	}
	return children
}

func launchTimeOf(parent *cluster.Job, childID string) (time.Time, bool) {
	seconds, err := strconv.ParseInt(strings.TrimPrefix(childID, parent.ID+"/periodic-"), 10, 64)
	return time.Unix(seconds, 0), err == nil
}

// nextLaunchKey is the arguments of nextCronTime.
type nextLaunchKey struct {
	cron      string
	zone      string
	afterUnix int64
}

var (
	nextLaunchCache memo.Cache[nextLaunchKey, time.Time]
	locationCache   memo.Cache[string, *time.Location]
	cronCache       memo.Cache[string, *cronexpr.Expression]
)

// nextLaunch is zero for a schedule that has none, or cannot be read.
func nextLaunch(schedule *cluster.Schedule, after time.Time) time.Time {
	var next time.Time
	for _, cron := range schedule.Crons {
		key := nextLaunchKey{cron: cron, zone: schedule.TimeZone, afterUnix: after.Unix()}
		at := nextLaunchCache.Get(key, func() time.Time { return nextCronTime(cron, schedule.TimeZone, after) })
		next = earlier(next, at)
	}
	return next
}

// nextCronTime must be called under nextLaunchCache's lock, because a cached
// Expression changes as it is used.
func nextCronTime(cron, zone string, after time.Time) (next time.Time) {
	// cronexpr panics on some input; Nomad guards against that in the same way.
	defer func() {
		if recover() != nil {
			next = time.Time{}
		}
	}()
	location := locationCache.Get(zone, func() *time.Location {
		loaded, _ := time.LoadLocation(zone)
		return loaded
	})
	expression := cronCache.Get(cron, func() *cronexpr.Expression {
		parsed, _ := cronexpr.Parse(cron)
		return parsed
	})
	if location == nil || expression == nil {
		return time.Time{}
	}
	return expression.Next(after.In(location))
}
