package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"drover/actions"
	"drover/cluster"
	"drover/rules"
	"drover/watch"
)

// acting is the flags and the course that drain, wait, restart, kill and cleanup share.
type acting struct {
	yes, dryRun, json, anyway bool
	message                   string
	timeout                   *time.Duration
	grace                     rules.Grace
}

// define declares the flags of a command that only waits.
func (a *acting) define(fs *flag.FlagSet) {
	fs.BoolVar(&a.json, "json", false, "print the plan and its result as one JSON object")
	a.timeout = durationFlag(fs, "timeout", 0, "give up after `TIME`, and exit 1; what has begun goes on in Nomad")
}

// defineChanging declares the flags of a command that changes something.
func (a *acting) defineChanging(fs *flag.FlagSet) {
	a.define(fs)
	fs.BoolVar(&a.yes, "yes", false, "do not ask")
	fs.BoolVar(&a.dryRun, "dry-run", false, "print the plan and change nothing")
	fs.StringVar(&a.message, "m", "", "a `MESSAGE` that says why, for the audit log and a drain's metadata")
}

// actReport is what -json prints.
type actReport struct {
	// Status is a run's outcome, or why there was no run: dry-run, refused,
	// declined or error.
	Status  string            `json:"status"`
	Error   string            `json:"error,omitempty"`
	Matches []string          `json:"matches,omitempty"` // of an ambiguous name
	Plan    *actions.Plan     `json:"plan"`
	Result  *actions.Progress `json:"result"`
}

// planError is a plan that was not run.
type planError struct {
	status string
	plan   *actions.Plan
	reason string
}

func (e *planError) Error() string { return e.reason + ". Nothing was changed." }

// actFailed reports an error of an acting command, also as JSON if that was asked for.
func actFailed(in *invocation, err error) int {
	report := actReport{Status: "error", Error: cluster.Clean(in.redact(err.Error()))}
	if name, ok := errors.AsType[*actions.NameError](err); ok {
		report.Error, report.Matches = in.redact(name.Problem), name.Matches
		fmt.Fprintln(in.stderr, "drover:", in.redact(name.Error()))
	} else {
		in.complain(err)
	}
	if unrun, ok := errors.AsType[*planError](err); ok {
		report.Status, report.Plan = unrun.status, unrun.plan
	}
	if in.flags.Lookup("json").Value.String() == "true" {
		_ = report.print(in.stdout) // the cause is on standard error already
	}
	if _, ok := errors.AsType[usageError](err); ok {
		return exitUsage
	}
	return exitFailed
}

func (r actReport) print(to *os.File) error {
	out := json.NewEncoder(to)
	out.SetEscapeHTML(false)
	out.SetIndent("", "  ")
	return out.Encode(r)
}

// resolver turns a command's arguments into a request.
type resolver func(*cluster.Snapshot) (actions.Request, error)

// run plans, asks, carries out and reports.
func (a *acting) run(ctx context.Context, in *invocation, resolve resolver) (int, error) {
	// A reader that goes away, such as head, must not end an action halfway.
	signal.Ignore(syscall.SIGPIPE)
	in.config.ReadOnly = in.config.ReadOnly || a.dryRun
	client, err := in.connect()
	if err != nil {
		return exitFailed, err
	}
	mirror := watch.Start(context.WithoutCancel(ctx), client, in.watchOptions())
	defer mirror.Close()
	audit := actions.DefaultAuditPath()
	exec := actions.NewExecutor(client, actions.Options{Latest: mirror.Latest, Audit: audit, DryRun: a.dryRun, Grace: a.grace})

	began := time.Now()
	plan, err := a.prepare(ctx, mirror, exec, resolve)
	if err != nil {
		return exitFailed, err
	}
	approval := actions.Approval{Anyway: a.anyway, Typed: plan.Confirm}
	if *a.timeout > 0 {
		approval.Timeout = max(*a.timeout-time.Since(began), time.Nanosecond)
	}
	out := newActPrinter(in.stdout, a.json)
	if plan.Action != "wait" {
		out.plan(plan, client.Address(), a.anyway)
	}
	if err := a.approve(ctx, in, plan, client.Address()); err != nil {
		return exitFailed, err
	}
	if a.dryRun {
		out.line("\nThis was a dry run. Nothing was changed.")
		return a.finish(in, exitOK, actReport{Status: "dry-run", Plan: plan})
	}
	run, err := exec.Start(ctx, plan, approval)
	if err != nil {
		return exitFailed, &planError{"refused", plan, err.Error()}
	}
	out.follow(ctx, run)
	result := run.Wait()
	out.result(result, audit)
	code := exitOK
	if result.Outcome != actions.Verified {
		if code = exitFailed; a.json || !isTerminal(in.stdout) {
			fmt.Fprintln(in.stderr, "drover:", result.Summary)
		}
	}
	return a.finish(in, code, actReport{Status: string(result.Outcome), Plan: plan, Result: result})
}

func (a *acting) finish(in *invocation, code int, report actReport) (int, error) {
	if a.json {
		if err := report.print(in.stdout); err != nil {
			in.complain(fmt.Errorf("cannot print the result, which is %s: %w", report.Status, err))
			return exitFailed, nil
		}
	}
	return code, nil
}

func (a *acting) prepare(ctx context.Context, mirror *watch.Mirror, exec *actions.Executor, resolve resolver) (plan *actions.Plan, err error) {
	if *a.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, *a.timeout)
		defer cancel()
	}
	defer func() {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			err = errors.New("timed out while reading the cluster; nothing was changed")
		} else if ctx.Err() != nil {
			err = errors.New("stopped while reading the cluster; nothing was changed")
		}
	}()
	snap, err := mirror.Ready(ctx)
	if err != nil {
		return nil, err
	}
	request, err := resolve(snap)
	if err != nil {
		return nil, err
	}
	plan = exec.Prepare(ctx, snap, request)
	plan.Message = cluster.Clean(a.message)
	return plan, nil
}

// approve returns an error unless the plan may go ahead.
func (a *acting) approve(ctx context.Context, in *invocation, plan *actions.Plan, address string) error {
	switch {
	case plan.Refused(a.anyway) && plan.Refusal.Overridable:
		return &planError{"refused", plan, "refused: " + plan.Refusal.Reason + ". Add -anyway to go ahead regardless"}
	case plan.Refused(a.anyway):
		return &planError{"refused", plan, "refused: " + plan.Refusal.Reason}
	case a.yes || a.dryRun || !plan.Changes():
		return nil
	case !isTerminal(in.stdin) || !isTerminal(in.stderr):
		return &planError{"refused", plan, "there is no terminal to ask on; add -yes to go ahead"}
	case a.json || !isTerminal(in.stdout):
		newActPrinter(in.stderr, false).plan(plan, address, a.anyway)
	}
	if plan.Confirm == "" {
		fmt.Fprintf(in.stderr, "\n%s? [y/N] ", plan.Title)
	} else {
		fmt.Fprintf(in.stderr, "\n%s\nType %s to go ahead: ", plan.Caution, plan.Confirm)
	}
	answer, ok := readAnswer(ctx, in.stdin)
	if !ok {
		fmt.Fprintln(in.stderr)
	}
	if plan.Confirm == "" {
		answer = strings.ToLower(answer)
	}
	if ok && (answer == cmp.Or(plan.Confirm, "yes") || answer == cmp.Or(plan.Confirm, "y")) {
		return nil
	}
	return &planError{"declined", plan, "not confirmed"}
}

// readAnswer reads one whole line. Its goroutine ends with the process if ctx
// ends first, since a read from a terminal cannot be interrupted everywhere.
func readAnswer(ctx context.Context, from *os.File) (answer string, ok bool) {
	lines := make(chan string, 1)
	go func() {
		defer close(lines)
		if line, err := bufio.NewReader(from).ReadString('\n'); err == nil {
			lines <- strings.TrimSpace(line)
		}
	}()
	select {
	case answer, ok = <-lines:
	case <-ctx.Done():
	}
	return answer, ok
}

// oneArgument is the argument of a command that takes exactly one.
func oneArgument(in *invocation, what string) (string, error) {
	if len(in.args) != 1 {
		return "", usagef("%s takes one %s; see %[1]s -help", in.flags.Name(), what)
	}
	return in.args[0], noneEmpty(in.args)
}

// noneEmpty catches a shell variable that was not set.
func noneEmpty(args []string) error {
	for _, arg := range args {
		if strings.TrimSpace(arg) == "" {
			return usagef("an argument is empty; is a variable unset?")
		}
	}
	return nil
}

// exclusive refuses a flag beside any of the others.
func exclusive(fs *flag.FlagSet, name string, others ...string) error {
	set := func(name string) bool { return given(fs, name) && fs.Lookup(name).Value.String() != "false" }
	for _, other := range others {
		if set(name) && set(other) {
			return usagef("-%s cannot go with -%s", name, other)
		}
	}
	return nil
}
