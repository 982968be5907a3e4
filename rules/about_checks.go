package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
)

const (
	// defaultHealthyDeadline is Nomad's, for a group that sets none.
	defaultHealthyDeadline = 5 * time.Minute
	// minRestartTime is the least time that a copy gets to pass its checks again.
	minRestartTime = time.Minute
	// minNewVersionTime is the least time that a new version gets while no copy serves.
	minNewVersionTime = 2 * time.Minute
	// newCheckTime is how long a check that an update adds to a running copy may take to
	// pass. Consul calls a check critical until it has run.
	newCheckTime = 30 * time.Second
	// maxCheckOutput bounds what a finding quotes of a check's output.
	maxCheckOutput = 200
	// consulAgentCheck is the check that Consul fails when the agent on a node is gone.
	consulAgentCheck = "Serf Health Status"
)

// healthyDeadlineOf is how long a new copy has to pass its checks. The group may be nil.
func healthyDeadlineOf(spec *cluster.Group) time.Duration {
	if spec == nil {
		return defaultHealthyDeadline
	}
	return cmp.Or(spec.Update.HealthyDeadline, spec.Migrate.HealthyDeadline, defaultHealthyDeadline)
}

// isStartingAt reports whether an allocation was, at some time since its tasks last
// started, still within the time that it has to pass its checks.
func (d *diagnosis) isStartingAt(a *cluster.Alloc, at time.Time) bool {
	spec, _ := d.snap.SpecOf(a)
	start := firstNonZero(lastStartedAt(a, spec), a.Created)
	allowed := healthyDeadlineOf(spec)
	hasVerdict := a.Health != cluster.HealthUnset && !a.HealthAt.After(at)
	switch {
	case !hasVerdict:
		previous := d.earlierRunOf(a)
		if previous != nil && previous.Health == cluster.Healthy {
			allowed = min(allowed, timeToStartAgain(previous))
		}
		if d.prolongsOutage(a, at.Sub(start)) {
			return false
		}
	case a.HealthAt.Before(start):
		// It has restarted, and its first start shows how long it needs.
		allowed = min(allowed, timeToStartAgain(a))
	case a.Health == cluster.Unhealthy || verdictGoesByChecks(spec):
		return false
	}
	return at.Sub(start) < allowed
}

// prolongsOutage reports whether a copy takes far longer to start than the healthy one that
// it replaced, while nothing else in its group serves. A healthy_deadline may be hours.
func (d *diagnosis) prolongsOutage(a *cluster.Alloc, startingFor time.Duration) bool {
	if startingFor < minNewVersionTime {
		return false
	}
	replaced := d.snap.Predecessor(a)
	if replaced == nil || replaced.Health != cluster.Healthy || startingFor < timeToStartAgain(replaced) {
		return false
	}
	return !slices.ContainsFunc(d.snap.JobAllocs(a.JobKey()), func(other *cluster.Alloc) bool {
		return other.Group == a.Group && d.snap.Serving(other).Answer != cluster.No
	})
}

// timeToStartAgain is how long a restart or a replacement of a copy may take to pass
// its checks, going by how long the copy took to get its verdict.
func timeToStartAgain(a *cluster.Alloc) time.Duration {
	return max(minRestartTime, 2*a.HealthAt.Sub(a.Created))
}

// verdictGoesByChecks reports whether Nomad calls a copy healthy only once all its
// checks have passed.
func verdictGoesByChecks(spec *cluster.Group) bool {
	if spec == nil {
		return false
	}
	for _, service := range spec.Services {
		for _, check := range service.Checks {
			if check.OnUpdate == "ignore" {
				return false
			}
		}
	}
	return cmp.Or(spec.Update.HealthCheck, "checks") == "checks" && cmp.Or(spec.Migrate.HealthCheck, "checks") == "checks"
}

// isStarting reports whether a failing check is one that the allocation still has time to pass.
func (d *diagnosis) isStarting(a *cluster.Alloc, check *cluster.CheckResult) bool {
	if check.HasPassed {
		return false
	}
	if d.isStartingAt(a, d.now) {
		return true
	}
	// An update in place takes the verdict away, and may bring a new check.
	job := d.snap.Job(a.JobKey())
	if job == nil || a.Health != cluster.HealthUnset {
		return false
	}
	return d.age(job.Submitted) < newCheckTime+d.checkSpecOf(a, check).Interval
}

// healthWait is how long a rule waits for a copy's health verdict. A copy with checks
// may take until its deadline, unless -grace says otherwise.
func (d *diagnosis) healthWait(rule Rule, spec *cluster.Group, deadline time.Duration) time.Duration {
	wait := d.waitOf(rule)
	if spec != nil && spec.HasChecks() {
		return d.grace.Or(max(wait, deadline))
	}
	return wait
}

// checkSpecOf finds the block behind a result. It is zero if that is not certain: the
// node fills in the variables in names, and names the checks that have none.
func (d *diagnosis) checkSpecOf(a *cluster.Alloc, result *cluster.CheckResult) cluster.CheckSpec {
	spec, _ := d.snap.SpecOf(a)
	if spec == nil || result.IsImplicit {
		return cluster.CheckSpec{}
	}
	var all, sameName []cluster.CheckSpec
	for _, service := range spec.Services {
		for _, check := range service.Checks {
			if check.Name == result.Check && service.Name == result.Service {
				return check
			}
			if check.Name == result.Check {
				sameName = append(sameName, check)
			}
			all = append(all, check)
		}
	}
	switch {
	case len(sameName) == 1:
		return sameName[0]
	case len(all) == 1:
		return all[0]
	}
	return cluster.CheckSpec{}
}

// checkRestartTime is the longest that check_restart takes to restart a task whose
// check never passes. The group may be nil.
func checkRestartTime(spec *cluster.Group) time.Duration {
	var longest time.Duration
	if spec == nil {
		return 0
	}
	for _, service := range spec.Services {
		for _, check := range service.Checks {
			if check.RestartLimit > 0 {
				longest = max(longest, check.RestartGrace+time.Duration(check.RestartLimit+1)*check.Interval)
			}
		}
	}
	return longest
}

// checkName is the check's name, short enough for a summary.
func checkName(check *cluster.CheckResult) string { return human.Truncate(check.ShownName(), 28) }

// isMaintenance reports whether an operator has put the service or its node in Consul's maintenance mode.
func isMaintenance(check *cluster.CheckResult) bool {
	return check.IsImplicit && strings.HasSuffix(check.Check, "Maintenance Mode")
}

func isRefused(check *cluster.CheckResult) bool {
	return check.StatusCode == 0 && strings.Contains(check.Output, "connection refused")
}

// checkSummary says in a few words how a check fails: "check ready answers 503".
func checkSummary(check *cluster.CheckResult) string {
	name := "check " + checkName(check)
	switch {
	case check.StatusCode != 0:
		return name + " answers " + strconv.Itoa(check.StatusCode)
	case isRefused(check):
		return name + " is refused"
	case strings.Contains(check.Output, "deadline exceeded") || strings.Contains(check.Output, "i/o timeout"):
		return name + " times out"
	}
	return name + " fails"
}

// describeCheck gives a failing check with its status and its output.
func describeCheck(check *cluster.CheckResult) string {
	text := "check"
	if !check.IsUnnamed() {
		text += " " + human.Truncate(check.Check, 80)
	}
	if check.IsConsul {
		text = "Consul's " + text
	}
	if check.Service != "" {
		text += " of service " + human.Truncate(check.Service, 80)
	}
	text += " fails"
	if check.StatusCode != 0 {
		text += " with status " + strconv.Itoa(check.StatusCode)
	}
	if output := cluster.ShortenError(check.Output, maxCheckOutput); output != "" {
		text += ": " + output
	}
	return text
}

// servicePortsOf lists the port labels that a group's services register. The group may be nil.
func servicePortsOf(spec *cluster.Group) []string {
	if spec == nil {
		return nil
	}
	var labels []string
	for _, service := range spec.Services {
		if service.PortLabel != "" {
			labels = append(labels, service.PortLabel)
		}
	}
	return labels
}

// explainCheckSettings adds the settings that may explain a failing check. It returns
// what to change in the job, or nothing if no setting is suspect.
func (d *diagnosis) explainCheckSettings(f *Finding, depth int, a *cluster.Alloc, check *cluster.CheckResult) string {
	declared := d.checkSpecOf(a, check)
	hasWorked := check.HasPassed || a.Health == cluster.Healthy
	spec, _ := d.snap.SpecOf(a)
	servicePorts := servicePortsOf(spec)
	switch {
	case !isRefused(check) || declared.PortLabel == "":
	case len(servicePorts) > 0 && !slices.Contains(servicePorts, declared.PortLabel):
		servicePort := servicePorts[0]
		f.addCause(depth, "nothing listens on the check's port = %q; its service has port = %q", declared.PortLabel, servicePort)
		if !hasWorked {
			return fmt.Sprintf("set the check's port to %q, or have the task listen on %q", servicePort, declared.PortLabel)
		}
	default:
		f.addCause(depth, "nothing listens on the check's port = %q", declared.PortLabel)
		if !hasWorked {
			deadline := human.Duration(healthyDeadlineOf(spec))
			f.addCause(depth, "the task listens elsewhere, or needs longer to start than its healthy_deadline of %s", deadline)
			return fmt.Sprintf("have the task listen on port %q, or raise healthy_deadline above %s", declared.PortLabel, deadline)
		}
	}
	if hasWorked && declared.Name != "" && declared.RestartLimit == 0 {
		f.addCause(depth, "the check has no check_restart block, so Nomad will neither restart nor replace the copy")
	}
	return ""
}
