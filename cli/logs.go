package cli

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"drover/actions"
	"drover/cluster"
	"drover/logs"
	"drover/search"
	"drover/watch"
)

// defaultFollowLines is how much of each log's past -f prints without -n.
const defaultFollowLines = 10

// logsOptions are the own flags of logs.
type logsOptions struct {
	follow     bool
	stderrOnly bool
	grep       string
	task       string
	lines      *int // nil without -n
}

func logsCommand() *command {
	var options logsOptions
	return &command{
		name:      "logs",
		argsUsage: "JOB|ALLOC|NODE",
		summary:   "Print the logs of an allocation, or the merged logs of a job or node",
		targets:   actions.AnyTarget(),
		defineOwnFlags: func(fs *flag.FlagSet) runner {
			fs.BoolVar(&options.follow, "f", false, "go on printing new lines, those of replacements too")
			fs.StringVar(&options.grep, "grep", "", "print only the lines that hold all the `TERMS`; !term leaves lines out")
			fs.BoolVar(&options.stderrOnly, "stderr", false, "print only what the tasks wrote to standard error")
			fs.StringVar(&options.task, "task", "", "read this `TASK`, and not the failing or main one")
			fs.Func("n", "print only the last `LINES` of each log; the default is all, or 10 with -f", options.setLines)
			return func(ctx context.Context, in *invocation) (int, error) { return runLogs(ctx, in, options) }
		},
	}
}

func (o *logsOptions) setLines(text string) error {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < 0 {
		return errors.New("it must be a whole number, 0 or more")
	}
	o.lines = &n
	return nil
}

func (o logsOptions) choice(subject cluster.Subject) logs.Choice {
	tail := &logs.Tail{Lines: logs.AllLines, Matches: search.ParseTextQuery(o.grep).Matches}
	switch {
	case o.lines != nil:
		tail.Lines = *o.lines
	case o.follow:
		tail.Lines = defaultFollowLines
	}
	streams := []cluster.LogStream{cluster.Stdout, cluster.Stderr}
	if o.stderrOnly {
		streams = []cluster.LogStream{cluster.Stderr}
	}
	return logs.Choice{
		Subjects: []cluster.Subject{subject}, Task: o.task, Streams: streams, Tail: tail,
		FullHistory: tail.Lines > defaultFollowLines,
	}
}

func runLogs(ctx context.Context, in *invocation, options logsOptions) (int, error) {
	if len(in.args) != 1 {
		return exitUsage, usagef("logs takes one job, allocation or node, but got %d", len(in.args))
	}
	client, err := in.connect(ctx)
	if err != nil {
		return exitFailed, err
	}
	mirror := watch.Start(ctx, client, in.watchOptions())
	defer mirror.Close()
	snap, err := firstRead(ctx, defaultCheckTimeout, mirror.Ready)
	if err != nil {
		return exitFailed, err
	}
	subject, err := actions.AnyTarget().Find(snap, in.args[0])
	if err != nil {
		fmt.Fprintln(in.stderr, "drover:", in.redact(err.Error())) // a NameError is clean, and has a line for each match
		return exitFailed, nil
	}
	choice := options.choice(subject)
	if err := checkTaskName(snap, choice); err != nil {
		return exitFailed, err
	}
	if options.follow {
		return followLogs(ctx, in, client, mirror, choice)
	}
	mirror.Close()
	return printLogs(ctx, in, client, snap, choice)
}

// checkTaskName refuses a -task that none of the chosen allocations has.
func checkTaskName(snap *cluster.Snapshot, choice logs.Choice) error {
	var names []string
	for _, a := range choice.Allocs(snap) {
		names = append(names, snap.TaskNames(a)...)
	}
	if choice.Task == "" || len(names) == 0 || slices.Contains(names, choice.Task) {
		return nil
	}
	slices.Sort(names)
	return fmt.Errorf("%s has no task %q; it has %s", choice.Subjects[0].ShownName(), choice.Task, strings.Join(slices.Compact(names), ", "))
}

// printLogs prints what the logs hold now. It fails if a log could not be read.
func printLogs(ctx context.Context, in *invocation, source logs.Source, snap *cluster.Snapshot, choice logs.Choice) (int, error) {
	if len(choice.Allocs(snap)) == 0 {
		return exitFailed, fmt.Errorf("%s has no allocation, and so no logs", choice.Subjects[0].ShownName())
	}
	unread, err := logs.Read(ctx, source, snap, choice, in.writeLogLines)
	if ctx.Err() != nil {
		return exitFailed, errors.New("interrupted before the logs were read")
	}
	if err != nil {
		return exitFailed, err
	}
	code := exitOK
	for _, u := range unread {
		in.printError(errors.New(u.Reason))
		if !u.IsEmpty {
			code = exitFailed
		}
	}
	return code, nil
}

// writeLogLines writes the tasks' lines to standard output, and drover's own
// remarks to standard error.
func (in *invocation) writeLogLines(lines []cluster.LogLine) error {
	out := bufio.NewWriter(in.stdout)
	for _, line := range lines {
		if !line.IsNotice {
			_, _ = out.WriteString(line.String() + "\n") // Flush reports it
			continue
		}
		if err := out.Flush(); err != nil {
			return err
		}
		fmt.Fprintln(in.stderr, "drover:", line)
	}
	return out.Flush()
}
