package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/rules"
	"drover/watch"
)

// The exit codes of check, which are those of a Nagios plugin.
const (
	checkWarning  = 1
	checkCritical = 2
	checkUnknown  = 3
)

const defaultCheckTimeout = 2 * time.Minute

// checkOptions are check's own flags.
type checkOptions struct {
	rules   rules.Options
	json    bool
	all     bool
	watch   bool
	poll    bool
	timeout time.Duration
	past    atFlag
}

// checkReport is what check -json prints.
type checkReport struct {
	Cluster    string              `json:"cluster,omitempty"` // its name, if it has one
	At         time.Time           `json:"at,omitzero"`       // with -at
	Status     rules.Status        `json:"status"`
	Incomplete []string            `json:"incomplete"`
	Unchecked  []cluster.Unchecked `json:"unchecked"`
	Findings   []*rules.Finding    `json:"findings"`
	Hidden     int                 `json:"hidden"`
}

func checkCommand() *command {
	var options checkOptions
	return &command{
		name:    "check",
		summary: "Print the findings. Exit 0 if all is well, 1 for a warning, 2 if critical, 3 if it cannot tell",
		defineOwnFlags: func(fs *flag.FlagSet) runner {
			ruleFlags(fs, &options.rules)
			fs.BoolVar(&options.json, "json", false, "print one JSON object; with -watch, one a line")
			fs.BoolVar(&options.watch, "watch", false, "go on, with a line for each finding that opens, changes severity or clears")
			fs.BoolVar(&options.all, "all", false, "check every cluster of the config file, and give the worst verdict")
			timeout := durationFlag(fs, "timeout", defaultCheckTimeout, "give up if the first read takes longer than `TIME`; 0s for never")
			poll := pollFlag(fs)
			options.past.define(fs)
			return func(ctx context.Context, in *invocation) (int, error) {
				options.timeout = *timeout
				options.poll = *poll
				switch {
				case options.watch && options.past.isSet():
					return checkUnknown, usagef("-at cannot go with -watch")
				case len(in.args) > 0:
					return checkUnknown, usagef("check takes no arguments, but got %q; narrow it with -namespace or -ignore", in.args[0])
				case options.all:
					return checkAll(ctx, in, options)
				case options.watch:
					return watchFindings(ctx, in, options)
				}
				return checkOnce(ctx, in, options)
			}
		},
		coversAllClusters: func() bool { return options.all },
		reportError:       func(in *invocation, err error) int { return checkFailedOrLeaderless(in, options, err) },
	}
}

// ruleFlags declares -grace and -ignore.
func ruleFlags(fs *flag.FlagSet, options *rules.Options) {
	graceFlag(fs, &options.Grace, "wait this `TIME`, in place of each rule's own, before a finding ranks above info")
	fs.Var(&options.Ignore, "ignore", "hide the findings of `RULE[:NAME]`; may be repeated")
}

func graceFlag(fs *flag.FlagSet, grace *rules.Grace, usage string) {
	fs.Func("grace", usage, func(text string) error {
		wait, err := human.ParseDuration(text)
		*grace = rules.GraceOf(wait)
		return err
	})
}

// checkFailed reports that nothing could be checked. A script that asked for JSON
// still gets it.
func checkFailed(in *invocation, options checkOptions, err error) int {
	in.printError(err)
	gaps := []string{"everything (" + cluster.Clean(in.redact(err.Error())) + ")"}
	// If standard output fails too, the exit code is all that is left.
	switch {
	case !options.json:
	case options.all:
		_ = writeIndentedJSON(in.stdout, allReport{Status: rules.StatusUnknown, Incomplete: gaps, Clusters: []clusterReport{}})
	case options.watch:
		_ = incompleteLine(time.Now(), gaps).write(in.stdout, options.json)
	default:
		report := checkReport{Cluster: in.config.Name, Status: rules.StatusUnknown, Incomplete: gaps, Findings: []*rules.Finding{}}
		_ = writeCheckJSON(in.stdout, report)
	}
	return checkUnknown
}

// snapshot also returns the time at which to judge it.
func (o checkOptions) snapshot(ctx context.Context, in *invocation) (*cluster.Snapshot, time.Time, error) {
	if o.past.isSet() {
		return o.past.snapshot(in)
	}
	return o.readCluster(ctx, &in.connection)
}

func (o checkOptions) readCluster(ctx context.Context, c *connection) (*cluster.Snapshot, time.Time, error) {
	client, err := c.connectWithin(ctx, o.timeout)
	if err != nil {
		return nil, time.Time{}, err
	}
	snap, err := firstRead(ctx, o.timeout, func(ctx context.Context) (*cluster.Snapshot, error) {
		return watch.Once(ctx, client, o.past.liveOptions(c, o.poll))
	})
	if err != nil {
		return nil, time.Time{}, err
	}
	return snap, snap.ServerTime(time.Now()), nil
}

func checkOnce(ctx context.Context, in *invocation, options checkOptions) (int, error) {
	snap, now, err := options.snapshot(ctx, in)
	if err != nil {
		return checkUnknown, err
	}
	result := rules.Evaluate(snap, now, in.withIgnores(options.rules))
	if options.json {
		report := newCheckReport(&in.connection, result)
		report.At = options.past.pastTime()
		err = writeIndentedJSON(in.stdout, report)
	} else {
		_, err = io.WriteString(in.stdout, options.past.pastLine()+checkText(snap, result, in.label()))
	}
	return checkExitCode(result.Status()), err
}

func newCheckReport(c *connection, result rules.Result) checkReport {
	return checkReport{
		Cluster:    c.config.Name,
		Status:     result.Status(),
		Incomplete: cleanAll(result.Incomplete),
		Unchecked:  cleanUnchecked(result.Unchecked),
		Findings:   append([]*rules.Finding{}, result.Findings...),
		Hidden:     len(result.Hidden),
	}
}

func checkExitCode(status rules.Status) int {
	switch status {
	case rules.StatusOK:
		return exitOK
	case rules.StatusWarning:
		return checkWarning
	case rules.StatusCritical:
		return checkCritical
	default:
		return checkUnknown
	}
}

// firstRead bounds a read of the whole cluster, and says why it was cut short.
func firstRead(ctx context.Context, timeout time.Duration, read func(context.Context) (*cluster.Snapshot, error)) (*cluster.Snapshot, error) {
	bounded := ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		bounded, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	snap, err := read(bounded)
	switch {
	case err == nil:
		return snap, nil
	case ctx.Err() != nil:
		return nil, errors.New("interrupted before the cluster was read")
	case bounded.Err() != nil:
		return nil, fmt.Errorf("the cluster was not read within the -timeout of %s", timeout)
	}
	return nil, err
}

func cleanAll(texts []string) []string {
	clean := make([]string, len(texts))
	for i, text := range texts {
		clean[i] = cluster.Clean(text)
	}
	return clean
}

// cleanUnchecked never returns nil, which JSON would show as null.
func cleanUnchecked(entries []cluster.Unchecked) []cluster.Unchecked {
	clean := make([]cluster.Unchecked, len(entries))
	for i, u := range entries {
		u.What = cluster.Clean(u.What)
		u.Why = cluster.Clean(u.Why)
		u.Cure = cluster.Clean(u.Cure)
		clean[i] = u
	}
	return clean
}

func writeCheckJSON(w io.Writer, report checkReport) error {
	report.Unchecked = cleanUnchecked(report.Unchecked)
	return writeIndentedJSON(w, report)
}
