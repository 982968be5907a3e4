package cluster

import (
	"cmp"
	"time"
)

// readingTables hold what only nodes and Consul know.
type readingTables struct {
	checks tableData[string, CheckReading]
}

// CheckReading is what is known of the health checks of one allocation.
type CheckReading struct {
	AllocID string
	Job     JobKey
	Results []CheckResult // Nomad's and Consul's
	// WhyUnknown says why the results could not be read, if so.
	WhyUnknown string
}

// CheckReadingTable holds the readings by allocation ID.
var CheckReadingTable = &Table[string, CheckReading]{
	Key:     func(r *CheckReading) string { return r.AllocID },
	field:   func(s *Snapshot) *tableData[string, CheckReading] { return &s.readings.checks },
	compare: func(x, y *CheckReading) int { return cmp.Compare(x.AllocID, y.AllocID) },
	job:     func(r *CheckReading) JobKey { return r.Job },
}

// CheckStatus is how a health check last ended, in Nomad's words.
type CheckStatus string

// The check statuses. Consul's passing and warning are a success, and its critical a failure.
const (
	CheckSuccess CheckStatus = "success"
	CheckFailure CheckStatus = "failure"
	CheckPending CheckStatus = "pending"
)

// CheckResult is the last result of a health check.
type CheckResult struct {
	Service, Check string
	Mode           string
	Status         CheckStatus
	StatusCode     int    // of an HTTP check; 0 if there was no answer
	Output         string // the service's own words, so not to be trusted
	IsConsul       bool

	// FailingSince is when drover first saw it fail, on the servers' clock. Neither
	// Nomad nor Consul records when a failure began.
	FailingSince time.Time
	// PassingSince is when drover first saw it pass again, after a failure.
	PassingSince time.Time
	// HasPassed means that drover has seen it pass since its task last started. If
	// not, a failure may be much older than FailingSince.
	HasPassed bool
}
