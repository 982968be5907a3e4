package cluster

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

// readingTables hold what only nodes and Consul know.
type readingTables struct {
	checks   tableData[string, CheckReading]
	limits   tableData[string, LimitReading]
	powerOff tableData[string, PowerOffReading]
	consul   *ConsulState
}

// ConsulState is what drover's reads of Consul show of Consul itself.
type ConsulState struct {
	// WhyDown is set while Consul gives no answer or has no leader. It is not set
	// for a refused token or for wrong settings.
	WhyDown string
	// FailedNodes names the Consul nodes whose agents have stopped answering, in order.
	FailedNodes []string
}

// Consul is nil unless drover has an address for Consul, and a job has checks there.
func (s *Snapshot) Consul() *ConsulState { return s.readings.consul }

// SetConsul replaces what is known of Consul.
func (b *Builder) SetConsul(state *ConsulState) {
	if state != b.next.readings.consul {
		b.next.readings.consul = state
		b.hasChanged = true
	}
}

// CheckReading is what is known of the health checks of one allocation.
type CheckReading struct {
	AllocID string
	Job     JobKey
	Results []CheckResult // Nomad's and Consul's, as far as they are known now
	// WhyUnknown says why some or all of the results could not be read, if so.
	WhyUnknown string
}

// CheckReadingTable holds the readings by allocation ID.
var CheckReadingTable = &Table[string, CheckReading]{
	Key:     func(r *CheckReading) string { return r.AllocID },
	field:   func(s *Snapshot) *tableData[string, CheckReading] { return &s.readings.checks },
	compare: func(x, y *CheckReading) int { return cmp.Compare(x.AllocID, y.AllocID) },
	job:     func(r *CheckReading) JobKey { return r.Job },
}

// JobCheckReadings lists the readings of a job's allocations, by allocation ID.
func (s *Snapshot) JobCheckReadings(key JobKey) []*CheckReading { return s.readings.checks.ofJob(key) }

// HasEveryCheck reports whether there are as many results as the spec has checks.
// They cannot be matched by name, since the node fills in the variables in names.
func (r *CheckReading) HasEveryCheck(a *Alloc, spec *Group) bool {
	var fromNomad, fromConsul int
	for i := range r.Results {
		result := &r.Results[i]
		switch {
		case result.IsImplicit:
		case result.IsConsul:
			fromConsul++
		default:
			fromNomad++
		}
	}
	return fromNomad >= spec.NomadCheckCount() && fromConsul >= spec.ConsulCheckCount(a)
}

// HasFailure reports whether any check last failed, whether or not that counts against the copy.
func (r *CheckReading) HasFailure() bool {
	return slices.ContainsFunc(r.Results, func(result CheckResult) bool { return result.Status == CheckFailure })
}

// The modes of a check.
const (
	HealthinessMode = "healthiness"
	ReadinessMode   = "readiness" // it has on_update = "ignore"
)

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
	ID             string
	Service, Check string
	Task           string // empty for a group's own service
	Mode           string // healthiness or readiness
	Status         CheckStatus
	StatusCode     int    // of an HTTP check; 0 if there was no answer
	Output         string // the service's own words, so not to be trusted
	IsConsul       bool
	// IsImplicit marks a check that no check block declares, and that still makes
	// Consul stop routing: its node's own, a sidecar proxy's, or maintenance mode.
	IsImplicit bool
	// RanAt is a time, on the node's clock, at or after which it ran with this status.
	// It is not kept up to date while the status stays. If it is zero, the result
	// is known to be from the task's present run.
	RanAt time.Time

	// FailingSince is when drover first saw it fail, on the servers' clock. Neither
	// Nomad nor Consul records when a failure began. It stays once the check passes again.
	FailingSince time.Time
	// PassingSince is when drover first saw it pass again, after a failure.
	PassingSince time.Time
	// HasPassed means that drover has seen it pass since its task last started. If
	// not, a failure may be much older than FailingSince.
	HasPassed bool
}

// IsSince reports whether the result is from after a task's start. A restart does
// not reset a check, which keeps its last result until it runs again.
func (r *CheckResult) IsSince(start time.Time) bool {
	return r.RanAt.IsZero() || !r.RanAt.Before(start)
}

// IsSameCheck reports whether two results are of one check block.
func (r *CheckResult) IsSameCheck(other *CheckResult) bool {
	return r.Check == other.Check && r.Service == other.Service && r.Task == other.Task && r.IsConsul == other.IsConsul
}

// IsUnnamed reports whether the check has the name that Nomad gives to one without a name.
func (r *CheckResult) IsUnnamed() bool {
	return r.Check == "service: "+strconv.Quote(r.Service)+" check"
}

// ShownName follows the word "check" in a sentence.
func (r *CheckResult) ShownName() string {
	if r.IsUnnamed() {
		return "of " + r.Service
	}
	return r.Check
}
