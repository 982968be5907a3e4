package cli

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"drover/actions"
	"drover/cluster"
	"drover/rules"
	"drover/tui"
	"drover/views"
	"drover/watch"
)

func dashboardCommand() *command {
	return &command{
		argsUsage: "[QUERY]", summary: "Open the dashboard; with a query, on the allocations that match it",
		defineOwnFlags: func(fs *flag.FlagSet) runner {
			var options rules.Options
			ruleFlags(fs, &options)
			poll := pollFlag(fs)
			var recording historyFlags
			recording.defineForWriting(fs)
			return func(ctx context.Context, in *invocation) (int, error) {
				return runDashboard(ctx, in, options, *poll, &recording)
			}
		},
	}
}

func runDashboard(ctx context.Context, in *invocation, options rules.Options, poll bool, recording *historyFlags) (int, error) {
	canDraw := in.canDraw()
	switch {
	case len(in.args) > 1:
		return exitUsage, usagef("%v (a search of several terms is one quoted argument)", unknownCommand(in.args[0]))
	case len(in.args) == 1 && !canDraw:
		return exitUsage, usagef("%v (a search needs a terminal)", unknownCommand(in.args[0]))
	case !canDraw:
		return checkOnce(ctx, in, checkOptions{rules: options, timeout: defaultCheckTimeout})
	}
	if err := tui.CheckSize(in.stdout); err != nil {
		return exitFailed, err
	}
	if err := in.openDebugLog(); err != nil {
		return exitUsage, err
	}
	opener := &sessionOpener{in: in, clusters: newKnownClusters(&in.connection, options, poll), recording: recording}
	session, err := opener.open(ctx, views.ClusterID{Name: in.config.Name})
	if err != nil {
		return exitFailed, err
	}
	session.options.Query = strings.Join(in.args, "")
	session.options.Warning = strings.Join(in.withheld(), ". ")
	return exitOK, showSessions(ctx, opener, session)
}

// showSessions shows one cluster after another, until the operator quits. After a switch
// that fails, it shows the same one again.
func showSessions(ctx context.Context, opener *sessionOpener, session *dashboardSession) error {
	in := opener.in
	defer func() { session.close() }()
	for {
		exit, err := tui.Run(ctx, session.options)
		printResults(ctx, in, exit.Results, session.options.Cluster)
		opener.clusters.watchers.Wait()
		if err != nil || exit.Next == nil || ctx.Err() != nil {
			return err
		}
		// What was typed before a switch is meant neither for a passphrase nor for the next cluster.
		_ = discardTypeahead(in.stdin)
		next, err := opener.openAgainIfDenied(ctx, *exit.Next)
		if err == nil {
			session.close()
			session = next
		} else {
			session.options.Query = ""
			session.options.Warning = "The switch failed, so this is still the same cluster: " + err.Error()
		}
		if ctx.Err() != nil {
			return nil
		}
		if err := discardTypeahead(in.stdin); err != nil {
			return fmt.Errorf("cannot discard what was typed during the switch: %w", err)
		}
	}
}

// canDraw reports whether there is a terminal that can show the dashboard.
func (in *invocation) canDraw() bool { return in.isInteractive() && os.Getenv("TERM") != "dumb" }

func graceNotice(options rules.Options) string {
	if grace := options.Grace.String(); grace != "" {
		return "-grace " + grace + " replaces the usual waits"
	}
	return ""
}

// awaitFirstSnapshot keeps the screen closed until there is something to show, so that a
// wrong address or token leaves one line and nothing else.
func awaitFirstSnapshot(ctx context.Context, in *invocation, mirror *watch.Mirror) error {
	quick, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err := mirror.First(quick)
	stillConnecting := err != nil && quick.Err() != nil && ctx.Err() == nil
	if !stillConnecting {
		return err
	}
	fmt.Fprint(in.stdout, "connecting to "+cluster.Clean(mirror.Latest().Connection.Address))
	defer fmt.Fprint(in.stdout, "\r"+ansi.EraseLineRight)
	_, err = mirror.First(ctx)
	return err
}

// printResults leaves on the terminal what each action did and did not do. After
// a signal it does not wait for a terminal that has stopped reading; the audit
// log holds the same.
func printResults(ctx context.Context, in *invocation, results []*actions.Progress, label views.ClusterLabel) {
	printed := make(chan struct{})
	go func() {
		defer close(printed)
		printer := newActionPrinter(in.stdout, false)
		for _, ended := range results {
			result := new(*ended)
			result.Verdicts = ended.DatedVerdicts()
			if result.Outcome == actions.Verified && len(result.Warnings) == 0 {
				printer.printWrapped("", result.Plan.Title+onCluster(label)+". "+result.Summary)
				for _, verdict := range result.Verdicts {
					printer.printWrapped("  ", verdict.String())
				}
				continue
			}
			printer.printWrapped("", result.Plan.Title+onCluster(label))
			printer.printResult(result, actions.DefaultAuditPath())
		}
	}()
	select {
	case <-printed:
	case <-ctx.Done():
		select {
		case <-printed:
		case <-time.After(300 * time.Millisecond):
		}
	}
}
