package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"drover/actions"
	"drover/cluster"
)

// The statuses of a report without a run. After a run, the status is its outcome.
const (
	statusDryRun   = "dry-run"
	statusRefused  = "refused"
	statusDeclined = "declined"
	statusError    = "error"
)

// actionReport is what an action's command prints for -json.
type actionReport struct {
	Status  string            `json:"status"`
	Error   string            `json:"error,omitempty"`
	Matches []string          `json:"matches,omitempty"` // of an ambiguous name
	Plan    *actions.Plan     `json:"plan"`
	Result  *actions.Progress `json:"result"`
}

func (r actionReport) print(to io.Writer) error {
	out := json.NewEncoder(to)
	out.SetEscapeHTML(false)
	out.SetIndent("", "  ")
	return out.Encode(r)
}

// planNotRunError is a plan that was refused or declined.
type planNotRunError struct {
	status string
	plan   *actions.Plan
	reason string
}

func (e *planNotRunError) Error() string { return e.reason + ". Nothing was changed." }

func refused(plan *actions.Plan, reason string) error {
	return &planNotRunError{status: statusRefused, plan: plan, reason: reason}
}

// reasonNotRun words an error without saying that nothing was changed.
func reasonNotRun(in *invocation, err error) string {
	if notRun, ok := errors.AsType[*planNotRunError](err); ok {
		return notRun.reason
	}
	return cluster.Clean(in.redact(strings.TrimSuffix(err.Error(), "; nothing was changed")))
}

// reportActionError prints an error, also as JSON if that was asked for, and
// returns the exit code.
func reportActionError(in *invocation, err error) int {
	report := actionReport{Status: statusError, Error: cluster.Clean(in.redact(err.Error()))}
	if nameErr, ok := errors.AsType[*actions.NameError](err); ok {
		report.Error = in.redact(nameErr.Problem)
		report.Matches = nameErr.Matches
		fmt.Fprintln(in.stderr, "drover:", in.redact(nameErr.Error()))
	} else {
		in.printError(err)
	}
	if notRun, ok := errors.AsType[*planNotRunError](err); ok {
		report.Status = notRun.status
		report.Plan = notRun.plan
	}
	if in.flags.Lookup("json").Value.String() == "true" {
		_ = report.print(in.stdout) // the cause is on standard error already
	}
	if isUsageError(err) {
		return exitUsage
	}
	return exitFailed
}
