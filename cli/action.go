package cli

import (
	"bufio"
	"context"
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

// actionCommand makes the command of an action from its declaration.
func actionCommand(action *actions.Action) *command {
	return &command{
		name:        action.Name,
		argsUsage:   action.Usage,
		summary:     action.Command.Summary,
		targets:     action.Targets,
		reportError: reportActionError,
		defineOwnFlags: func(fs *flag.FlagSet) runner {
			r := &actionRunner{onlyWaits: action.Command.OnlyWaits}
			r.defineSharedFlags(fs, action.Command)
			r.parseArgs = action.DefineFlags(fs)
			return r.run
		},
	}
}

// actionRunner is one run of an action's command, with the flags that they all share.
type actionRunner struct {
	parseArgs actions.ArgsParser
	onlyWaits bool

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
	// A reader that goes away, such as head, must not end an action halfway.
	signal.Ignore(syscall.SIGPIPE)
	in.config.ReadOnly = in.config.ReadOnly || r.dryRun || r.onlyWaits
	client, err := in.connect()
	if err != nil {
		return exitFailed, err
	}
	mirror := watch.Start(context.WithoutCancel(ctx), client, in.watchOptions())
	defer mirror.Close()
	auditPath := actions.DefaultAuditPath()
	options := actions.Options{LatestSnapshot: mirror.Latest, AuditPath: auditPath, DryRun: r.dryRun, Grace: r.grace}
	executor := actions.NewExecutor(client, options)
	in.signals.auditBeforeExit(executor)

	began := time.Now()
	plan, err := r.prepareInTime(ctx, mirror, executor, resolve)
	if err != nil {
		return exitFailed, err
	}
	approval := actions.Approval{Anyway: r.anyway, Typed: plan.Confirm}
	if *r.timeout > 0 {
		approval.Timeout = max(*r.timeout-time.Since(began), time.Nanosecond)
	}
	out := newActionPrinter(in.stdout, r.json)
	if !r.onlyWaits {
		out.printPlan(plan, client.Address(), r.anyway)
	}
	if err := r.approve(ctx, in, plan, client.Address()); err != nil {
		return exitFailed, err
	}
	if r.dryRun {
		out.println("\nThis was a dry run. Nothing was changed.")
		return r.finish(in, exitOK, actionReport{Status: statusDryRun, Plan: plan}), out.writeErr
	}
	run, err := executor.Start(ctx, plan, approval)
	if err != nil {
		return exitFailed, refused(plan, err.Error())
	}
	if !r.onlyWaits && len(plan.Steps) > 0 {
		out.println("")
	}
	out.printProgress(ctx, run)
	result := run.Wait()
	out.printResult(result, auditPath)
	return r.finishRun(in, result), nil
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
	snap, err := mirror.Ready(ctx)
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

// approve returns an error unless the plan may go ahead.
func (r *actionRunner) approve(ctx context.Context, in *invocation, plan *actions.Plan, address string) error {
	switch {
	case plan.IsRefused(r.anyway) && plan.Refusal.Overridable:
		return refused(plan, "refused: "+plan.Refusal.Reason+". Add -anyway to go ahead regardless")
	case plan.IsRefused(r.anyway):
		return refused(plan, "refused: "+plan.Refusal.Reason)
	case r.yes || r.dryRun || !plan.HasChanges():
		return nil
	case !isTerminal(in.stdin) || !isTerminal(in.stderr):
		return refused(plan, "there is no terminal to ask on; add -yes to go ahead")
	case r.json || !isTerminal(in.stdout):
		newActionPrinter(in.stderr, false).printPlan(plan, address, r.anyway)
	}
	if !askToConfirm(ctx, in, plan) {
		return &planNotRunError{status: statusDeclined, plan: plan, reason: "not confirmed"}
	}
	return nil
}

func askToConfirm(ctx context.Context, in *invocation, plan *actions.Plan) bool {
	if plan.Confirm == "" {
		fmt.Fprintf(in.stderr, "\n%s? [y/N] ", plan.Title)
	} else {
		fmt.Fprintf(in.stderr, "\n%s\nType %s to go ahead: ", plan.Caution, plan.Confirm)
	}
	answer, ok := readAnswer(ctx, in.stdin)
	if !ok {
		fmt.Fprintln(in.stderr)
		return false
	}
	if plan.Confirm != "" {
		return answer == plan.Confirm
	}
	answer = strings.ToLower(answer)
	return answer == "yes" || answer == "y"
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
