package poller

import (
	"errors"
	"slices"
	"time"

	"drover/clock"
	"drover/cluster"
	"drover/consul"
)

const (
	// Each answer lists every check, so both the pause between two queries and the
	// wait of one grow with their number: to 10 s and 110 s at 20,000 checks.
	minConsulPause      = 500 * time.Millisecond
	consulPausePerCheck = 500 * time.Microsecond
	minConsulWait       = 10 * time.Second
	consulWaitPerCheck  = 5 * time.Millisecond
	// consulDelay allows for a check's run, and for its agent to tell Consul's servers.
	consulDelay = 5 * time.Second
	// consulOutputDelay is how long an agent may keep a check's output to itself while the
	// status stays the same: one and a half times the default check_update_interval, and a margin.
	consulOutputDelay = 10 * time.Minute
)

const whyNoConsul = "no Consul address is set"

// consulWatch is the outcome of the latest query to Consul.
type consulWatch struct {
	isStarted bool
	health    *consul.Health
	err       error
	written   *cluster.ConsulState
}

func (w *consulWatch) isAwaited() bool { return w.isStarted && w.health == nil && w.err == nil }

func (r *run) startConsulIfNeeded() {
	if r.consul.isStarted || r.options.ConsulAddress == "" || r.checks.consulCopies == 0 {
		return
	}
	r.consul.isStarted = true
	r.spawn(r.followConsul)
}

// followConsul has a goroutine of its own.
func (r *run) followConsul() {
	client, err := consul.New(r.options.ConsulAddress, r.options.ConsulSettings)
	if err != nil {
		r.post(func() { r.applyConsul(nil, err) })
		return
	}
	defer client.Close()
	var index uint64
	var wait, pause, retryDelay time.Duration
	for clock.Sleep(r.ctx, pause) == nil {
		health, err := client.Health(r.ctx, index, wait)
		r.Client.Log().Debug("consul", "after", index, "error", err)
		r.post(func() { r.applyConsul(health, err) })
		switch {
		case r.ReadsOnce:
			return
		case err != nil:
			index = 0
			wait = 0
			retryDelay = min(max(firstRetryDelay, 2*retryDelay), maxRetryDelay)
			pause = retryDelay
		default:
			index = max(1, health.Index) // A query for index 0 would not block.
			wait = minConsulWait + time.Duration(health.CheckCount)*consulWaitPerCheck
			retryDelay = 0
			pause = minConsulPause + time.Duration(health.CheckCount)*consulPausePerCheck
		}
	}
}

func (r *run) applyConsul(health *consul.Health, err error) {
	r.consul.health = health
	r.consul.err = err
	for _, c := range r.copies {
		if c.hasConsulChecks {
			r.writeReading(c)
		}
	}
	state := &cluster.ConsulState{}
	if errors.Is(err, consul.ErrDown) {
		state.WhyDown = err.Error()
	}
	if health != nil {
		state.FailedNodes = health.FailedNodes
	}
	old := r.consul.written
	if old == nil || old.WhyDown != state.WhyDown || !slices.Equal(old.FailedNodes, state.FailedNodes) {
		r.consul.written = state
		r.write(func(b *cluster.Builder) { b.SetConsul(state) })
	}
}

// whyConsulIsUnknown is empty while Consul's latest answer can be used.
func (r *run) whyConsulIsUnknown() string {
	switch {
	case r.options.ConsulAddress == "":
		return whyNoConsul
	case r.consul.err != nil:
		return r.consul.err.Error()
	case r.consul.health == nil:
		return "Consul has not answered yet"
	}
	return ""
}

// consulResults gives a copy's checks in Consul, and says why if any are missing.
func (r *run) consulResults(c *checkedCopy) (results []cluster.CheckResult, whyUnknown string) {
	if why := r.whyConsulIsUnknown(); why != "" {
		return nil, why
	}
	results = r.consul.health.Results(c.alloc, c.spec)
	declared := 0
	for i := range results {
		c.dateConsulResult(&results[i], r.serverNow())
		if !results[i].IsImplicit {
			declared++
		}
	}
	c.isMissingInConsul = declared < c.spec.ConsulCheckCount(c.alloc)
	if c.isMissingInConsul {
		return results, "Consul does not list its checks"
	}
	return results, ""
}

// dateConsulResult sets RanAt to the task's start if the result must be from after
// that, and to just before it otherwise. Consul does not say when a check ran.
func (c *checkedCopy) dateConsulResult(result *cluster.CheckResult, now time.Time) {
	start := c.alloc.CheckedTaskStart(c.spec, result.Task)
	_, interval := c.spec.CheckIntervals()
	mustHaveRun := now.Sub(start) > interval+consulDelay
	if result.Status == cluster.CheckFailure && result.Output == "" && !mustHaveRun {
		result.Status = cluster.CheckPending // A script check is critical until its first run.
	}
	isFirstRun := !slices.ContainsFunc(c.alloc.Tasks, func(t cluster.Task) bool { return t.Restarts > 0 })
	history := c.historyOf(result.ID)
	// A check begins as critical, so one that fails from its first run on has no output for
	// minutes. At any other time, no output means that it has been registered again.
	hasPassed := history.taskStart.Equal(start) && history.result.HasPassed
	isOutputHeldBack := mustHaveRun && !hasPassed && now.Sub(start) < interval+consulOutputDelay
	if result.Status == cluster.CheckPending && !result.IsImplicit && isOutputHeldBack {
		result.Status = cluster.CheckFailure
	}
	hasChanged := history.taskStart.Equal(start) && history.result.Status != result.Status
	wasSinceStart := history.taskStart.Equal(start) && history.result.IsSince(start)
	hasRun := result.Status != cluster.CheckPending && (isFirstRun || hasChanged || wasSinceStart)
	result.RanAt = start
	if !mustHaveRun && !hasRun {
		result.RanAt = start.Add(-time.Second)
	}
}
