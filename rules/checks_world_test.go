package rules

import (
	"time"

	"drover/cluster"
)

// addReadyCheck gives a job's group a service with the check "ready".
func addReadyCheck(j *cluster.Job) *cluster.CheckSpec {
	group(j).Update.HealthyDeadline = 5 * minute
	group(j).Migrate.HealthyDeadline = 5 * minute
	group(j).Services = []cluster.ServiceSpec{{
		Name: j.ID, PortLabel: "http",
		Checks: []cluster.CheckSpec{{Name: "ready", Type: "http", PortLabel: "http", Interval: 10 * second}},
	}}
	return &group(j).Services[0].Checks[0]
}

// readPassing adds a reading in which the check "ready" passes. The test may change the result.
func (w *world) readPassing(a *cluster.Alloc) *cluster.CheckResult {
	reading := &cluster.CheckReading{AllocID: a.ID, Job: a.JobKey(), Results: []cluster.CheckResult{
		{Service: a.JobID, Check: "ready", Status: cluster.CheckSuccess, StatusCode: 200, HasPassed: true},
	}}
	w.extras = append(w.extras, func(b *cluster.Builder) { cluster.CheckReadingTable.Put(b, reading) })
	return &reading.Results[0]
}

// readFailing adds a reading in which the check, which had passed, has answered 503 for some time.
func (w *world) readFailing(a *cluster.Alloc, age time.Duration) *cluster.CheckResult {
	result := w.readPassing(a)
	result.Status = cluster.CheckFailure
	result.StatusCode = 503
	result.Output = "pool\nexhausted"
	result.FailingSince = w.now.Add(-age)
	return result
}

// readRefused adds a reading in which the check has never been seen to reach its port.
func (w *world) readRefused(a *cluster.Alloc) *cluster.CheckResult {
	result := w.readFailing(a, 0)
	result.StatusCode = 0
	result.Output = "dial tcp 10.0.0.1:2000: connect: connection refused"
	result.HasPassed = false
	return result
}

// rollOut replaces web's copy with one of a new version that has no verdict yet.
func (w *world) rollOut(status cluster.DeploymentStatus, age time.Duration) *cluster.Deployment {
	w.deploy(w.web, cluster.DeploymentSuccessful, day, 1)
	w.update(w.web, age)
	end(stop(w.web0, age), age)
	w.web0 = start(w.place(w.web, 0, w.c2, age))
	w.web0.Health = cluster.HealthUnset
	return w.deploy(w.web, status, age, 0)
}

func judgeUnhealthy(a *cluster.Alloc, age time.Duration) {
	a.Health = cluster.Unhealthy
	a.HealthAt = ago(age)
	message := "Task not running for min_healthy_time of 10s by healthy_deadline of 5m0s"
	addEvents(&a.Tasks[0], cluster.TaskEvent{Type: cluster.TaskUnhealthy, Time: ago(age), Message: message})
}
