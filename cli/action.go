package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"drover/actions"
	"drover/cluster"
	"drover/rules"
	"drover/watch"
)

// actionCommand makes the command of an action from its declaration.
func actionCommand(action *actions.Action) *command {
	return &command{
		name:        action.Name,
		argsUsage:   action.Usage,
		summary:     action.Command.Summary,
		targets:     action.Targets,
		reportError: reportActionError,
		defineOwnFlags: func(fs *flag.FlagSet) runner {
			r := &actionRunner{onlyWaits: action.Command.OnlyWaits, readsFindings: action.Command.ReadsFindings}
			r.defineSharedFlags(fs, action.Command)
			r.parseArgs = action.DefineFlags(fs)
			return r.run
		},
	}
}

// actionRunner is one run of an action's command, with the flags that they all share.
type actionRunner struct {
	parseArgs     actions.ArgsParser
	onlyWaits     bool
	readsFindings bool

	yes     bool
	dryRun  bool
	json    bool
	anyway  bool
	message string
	timeout *time.Duration
	grace   rules.Grace
}

func (r *actionRunner) defineSharedFlags(fs *flag.FlagSet, cmd *actions.Command) {
	fs.BoolVar(&r.json, "json", false, "print the plan and its result as one JSON object")
	r.timeout = durationFlag(fs, "timeout", 0, "give up after `TIME`, and exit 1; what has begun goes on in Nomad")
	if !cmd.OnlyWaits {
		fs.BoolVar(&r.yes, "yes", false, "do not ask")
		fs.BoolVar(&r.dryRun, "dry-run", false, "print the plan and change nothing")
		fs.StringVar(&r.message, "m", "", "a `MESSAGE` that says why, for the audit log and a drain's metadata")
	}
	if cmd.AnywayHelp != "" {
		fs.BoolVar(&r.anyway, "anyway", false, cmd.AnywayHelp)
	}
	if cmd.GraceHelp != "" {
		graceFlag(fs, &r.grace, cmd.GraceHelp)
	}
}

// run plans, asks, carries out and reports.
func (r *actionRunner) run(ctx context.Context, in *invocation) (int, error) {
	resolve, err := r.parseArgs(in.args)
	if err != nil {
		return exitUsage, usageError{err}
	}
	// A reader that goes away, such as head, must not end an action halfway. The signal is
	// caught and not ignored, because a child process would go on ignoring it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	in.config.ReadOnly = in.config.ReadOnly || r.dryRun || r.onlyWaits
	client, err := in.connectWithin(ctx, *r.timeout)
	if err != nil {
		return exitFailed, err
	}
	watchOptions := in.watchOptions()
	if r.readsFindings {
		watchOptions = in.monitorOptions(false)
	}
	mirror := watch.Start(context.WithoutCancel(ctx), client, watchOptions)
	defer mirror.Close()
	executorOptions := in.executorOptions(mirror)
	executorOptions.DryRun = r.dryRun
	executorOptions.Grace = r.grace
	executor := actions.NewExecutor(client, executorOptions)
	in.signals.auditBeforeExit(executor)
	var halted *actions.Progress // the latest run that changed something, and then needed a new plan
	for {
		report, err := r.planAndRun(ctx, in, mirror, executor, resolve)
		switch result := report.Result; {
		case err != nil && halted != nil:
			fmt.Fprintln(in.stderr, "drover: the new plan was not run:", reasonNotRun(in, err))
			return r.finishRun(in, halted), nil
		case err != nil:
			return exitFailed, err
		case result == nil:
			return r.finish(in, exitOK, report), nil
		case !result.NeedsNewPlan || r.yes || ctx.Err() != nil:
			return r.finishRun(in, result), nil
		case result.Count(actions.NotDone) < len(result.Steps):
			halted = result
		}
		fmt.Fprint(in.stderr, "\nThe cluster has changed since that plan, so here is a new one.\n\n")
	}
}

// planAndRun makes one plan, asks, and runs it. The report of a dry run has no result.
func (r *actionRunner) planAndRun(
	ctx context.Context, in *invocation, mirror *watch.Mirror, executor *actions.Executor, resolve actions.Resolver,
) (actionReport, error) {
	began := time.Now()
	plan, err := r.prepareInTime(ctx, mirror, executor, resolve)
	if err != nil {
		return actionReport{}, err
	}
	r.spendTimeout(began)
	if r.willAsk(in, plan) {
		if err := discardTypeahead(in.stdin); err != nil {
			return actionReport{}, refused(plan, "cannot discard what was typed before the plan: "+err.Error())
		}
	}
	out := newActionPrinter(in.stdout, r.json)
	if !r.onlyWaits {
		out.printPlan(plan, &in.connection, r.anyway)
	} else if in.label().Name != "" {
		out.printTitle(plan, &in.connection)
	}
	if err := r.approve(ctx, in, plan); err != nil {
		return actionReport{}, err
	}
	if r.dryRun {
		out.println("\nThis was a dry run. Nothing was changed.")
		return actionReport{Status: statusDryRun, Plan: plan}, out.writeErr
	}
	defer r.spendTimeout(time.Now())
	approval := actions.Approval{Anyway: r.anyway, Typed: plan.Confirm, Timeout: *r.timeout, IsUnattended: r.yes}
	run, err := executor.Start(ctx, plan, approval)
	if err != nil {
		return actionReport{}, refused(plan, err.Error())
	}
	if !r.onlyWaits && len(plan.Steps) > 0 {
		out.println("")
	}
	out.printProgress(ctx, run)
	result := run.Wait()
	out.printResult(result, actions.DefaultAuditPath())
	return actionReport{Status: string(result.Outcome), Plan: plan, Result: result}, nil
}

// spendTimeout takes the time since began off -timeout, which does not count the questions.
func (r *actionRunner) spendTimeout(began time.Time) {
	if *r.timeout > 0 {
		*r.timeout = max(*r.timeout-time.Since(began), time.Nanosecond)
	}
}

// finishRun returns the exit code of a run that has ended.
func (r *actionRunner) finishRun(in *invocation, result *actions.Progress) int {
	code := exitOK
	if result.Outcome != actions.Verified {
		code = exitFailed
		if r.json || !isTerminal(in.stdout) {
			fmt.Fprintln(in.stderr, "drover:", result.Summary)
		}
	}
	return r.finish(in, code, actionReport{Status: string(result.Outcome), Plan: result.Plan, Result: result})
}

// finish prints the report if -json was given, and returns the exit code.
func (r *actionRunner) finish(in *invocation, code int, report actionReport) int {
	if !r.json {
		return code
	}
	if err := report.print(in.stdout); err != nil {
		in.printError(fmt.Errorf("cannot print the result, which is %s: %w", report.Status, err))
		return exitFailed
	}
	return code
}

// prepareInTime is prepare, within -timeout.
func (r *actionRunner) prepareInTime(
	ctx context.Context, mirror *watch.Mirror, executor *actions.Executor, resolve actions.Resolver,
) (*actions.Plan, error) {
	if *r.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, *r.timeout)
		defer cancel()
	}
	plan, err := r.prepare(ctx, mirror, executor, resolve)
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, errors.New("timed out while reading the cluster; nothing was changed")
	case ctx.Err() != nil:
		return nil, errors.New("stopped while reading the cluster; nothing was changed")
	}
	return plan, err
}

func (r *actionRunner) prepare(
	ctx context.Context, mirror *watch.Mirror, executor *actions.Executor, resolve actions.Resolver,
) (*actions.Plan, error) {
	await := mirror.ReadyToPlan
	if r.readsFindings {
		await = mirror.Checked
	}
	snap, err := await(ctx)
	if err != nil {
		return nil, err
	}
	request, err := resolve(snap)
	if _, ok := errors.AsType[*actions.NameError](err); ok {
		return nil, err
	}
	if err != nil {
		return nil, usageError{err}
	}
	plan := executor.Prepare(ctx, snap, request)
	plan.Message = cluster.Clean(r.message)
	return plan, nil
}
