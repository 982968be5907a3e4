package cli

import (
	"context"
	"flag"
	"io"
	"time"

	"drover/actions"
	"drover/cluster"
	"drover/rules"
	"drover/watch"
)

// whyOptions are why's own flags.
type whyOptions struct {
	rules   rules.Options
	json    bool
	timeout *time.Duration
	past    atFlag
}

func whyCommand() *command {
	var options whyOptions
	return &command{
		name:      "why",
		argsUsage: "JOB|NODE|ALLOC",
		summary:   "Say who is serving, what is wrong, since when, what changed and what to do. Exit as check does",
		targets:   actions.AnyTarget(),
		defineOwnFlags: func(fs *flag.FlagSet) runner {
			ruleFlags(fs, &options.rules)
			fs.BoolVar(&options.json, "json", false, "print one JSON object")
			options.timeout = durationFlag(fs, "timeout", defaultCheckTimeout, "give up if reading the cluster takes longer than `TIME`; 0s for never")
			options.past.define(fs)
			return func(ctx context.Context, in *invocation) (int, error) { return runWhy(ctx, in, options) }
		},
		reportError: func(in *invocation, err error) int { return whyFailed(in, options, err) },
	}
}

func runWhy(ctx context.Context, in *invocation, options whyOptions) (int, error) {
	if len(in.args) != 1 {
		return checkUnknown, usagef("why takes one job, node or allocation, but got %d; drover check lists what is wrong", len(in.args))
	}
	options.rules = in.withIgnores(options.rules)
	if options.past.isSet() {
		return runWhyInThePast(in, options)
	}
	client, err := in.connectWithin(ctx, *options.timeout)
	if err != nil {
		return checkUnknown, err
	}
	began := time.Now()
	snap, err := firstRead(ctx, *options.timeout, func(ctx context.Context) (*cluster.Snapshot, error) {
		focus := func(first *cluster.Snapshot) cluster.Focus { return focusOn(first, in.args[0]) }
		return watch.OnceFocused(ctx, client, options.past.liveOptions(&in.connection, false), focus)
	})
	if err != nil {
		return checkUnknown, err
	}
	report, err := options.report(snap, in.args[0], snap.ServerTime(time.Now()))
	if err != nil {
		return checkUnknown, err
	}
	if *options.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, began.Add(*options.timeout))
		defer cancel()
	}
	showsValues := !options.json && isTerminal(in.stdout)
	report.readEvidence(ctx, client, showsValues)
	return options.print(in, report)
}

func runWhyInThePast(in *invocation, options whyOptions) (int, error) {
	snap, at, err := options.past.snapshot(in)
	if err != nil {
		return checkUnknown, err
	}
	report, err := options.report(snap, in.args[0], at)
	if err != nil {
		return checkUnknown, err
	}
	report.At = options.past.pastTime()
	report.addRecordedChanges()
	return options.print(in, report)
}

func (o whyOptions) report(snap *cluster.Snapshot, name string, now time.Time) (*whyReport, error) {
	subject, err := actions.AnyTarget().Find(snap, name)
	if err != nil {
		return nil, err
	}
	// What the token cannot read of other namespaces says nothing about a job.
	o.rules.Scope = subject.Namespace
	return newWhyReport(snap, subject, rules.Evaluate(snap, now, o.rules)), nil
}

func (o whyOptions) print(in *invocation, report *whyReport) (code int, err error) {
	if o.json {
		err = writeIndentedJSON(in.stdout, report)
	} else {
		_, err = io.WriteString(in.stdout, o.past.pastLine()+report.text())
	}
	return checkExitCode(report.Status), err
}

// focusOn has the checks and usage of a name's running allocations read first, and a node's own usage.
func focusOn(snap *cluster.Snapshot, name string) cluster.Focus {
	var focus cluster.Focus
	subject, err := actions.AnyTarget().Find(snap, name)
	if err != nil {
		return focus
	}
	if subject.Kind == cluster.KindNode {
		focus.UsageOf = append(focus.UsageOf, subject.ID)
	}
	for _, a := range allocsOf(snap, subject) {
		if a.ClientStatus == cluster.ClientRunning {
			focus.ChecksOf = append(focus.ChecksOf, a.ID)
			focus.UsageOf = append(focus.UsageOf, a.ID)
		}
	}
	return focus
}

func allocsOf(snap *cluster.Snapshot, subject cluster.Subject) []*cluster.Alloc {
	switch subject.Kind {
	case cluster.KindJob:
		return snap.JobAllocs(subject.JobKey())
	case cluster.KindNode:
		return snap.NodeAllocs(subject.ID)
	}
	return []*cluster.Alloc{snap.Alloc(subject.ID)}
}

// whyFailed reports that nothing could be said. A script that asked for JSON still gets it.
func whyFailed(in *invocation, options whyOptions, err error) int {
	report := emptyWhyReport()
	report.Error, report.Matches = in.printNameError(err)
	if options.json {
		_ = writeIndentedJSON(in.stdout, report) // the cause is on standard error already
	}
	return checkUnknown
}
