package cli

import (
	"context"
	"flag"
	"os"
	"strings"
	"time"

	"drover/actions"
	"drover/cluster"
	"drover/history"
	"drover/human"
	"drover/rules"
	"drover/theme"
	"drover/tui"
)

type replayOptions struct {
	rules   rules.Options
	history historyFlags
	at      *time.Time
}

func replayCommand() *command {
	return &command{
		name: "replay", argsUsage: "[QUERY]",
		summary: "Open the dashboard on recorded history; needs no cluster, and changes nothing",
		defineOwnFlags: func(fs *flag.FlagSet) runner {
			var options replayOptions
			options.at = timeFlag(fs, "at", "start at this `TIME`, such as 15m (ago) or 02:04; by default, where history ends")
			options.history.defineForReading(fs)
			ruleFlags(fs, &options.rules)
			return func(ctx context.Context, in *invocation) (int, error) { return runReplay(ctx, in, &options) }
		},
	}
}

// runReplay makes no client. The connection's flags only pick the folder and the namespace.
func runReplay(ctx context.Context, in *invocation, options *replayOptions) (int, error) {
	if err := checkReplayArgs(in.args); err != nil {
		return exitUsage, err
	}
	dir, err := options.history.folderToRead(&in.connection)
	if err != nil {
		return exitFailed, err
	}
	replay, err := openReplay(in, dir, *options.at)
	if err != nil {
		return exitFailed, err
	}
	if !in.canDraw() {
		return exitUsage, usagef("replay needs a terminal; drover check -at TIME and drover report print the past")
	}
	if err := tui.CheckSize(in.stdout); err != nil {
		return exitFailed, err
	}
	in.signals.catchHangUp()
	_, err = tui.Run(ctx, tui.Options{
		Replay:     replay,
		HistoryDir: dir,
		Clock:      time.Now,
		// It only reads the audit log, for timelines.
		Executor: actions.NewExecutor(nil, actions.Options{AuditPath: actions.DefaultAuditPath(), ReadOnly: true}),
		Rules:    in.withIgnores(options.rules),
		Cluster:  in.label(),
		Query:    strings.Join(in.args, ""),
		Notice:   graceNotice(options.rules),
		In:       in.stdin,
		Out:      in.stdout,
		Terminal: theme.Detect(os.Getenv),
	})
	return exitOK, err
}

// checkReplayArgs catches a time or a folder that lacks its flag, and would pass for a search.
func checkReplayArgs(args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case len(args) > 1:
		return usagef("replay takes one search, in quotes if it has several terms; a time goes after -at")
	}
	if _, err := human.ParseTime(args[0], time.Now()); err == nil {
		return usagef("a time goes after -at: drover replay -at %s", cluster.ShellQuote(args[0]))
	}
	if info, err := os.Stat(args[0]); err == nil && info.IsDir() && (strings.ContainsRune(args[0], os.PathSeparator) || history.HasSegments(args[0])) {
		return usagef("a folder goes after -history: drover replay -history %s", cluster.ShellQuote(args[0]))
	}
	return nil
}

func openReplay(in *invocation, dir string, at time.Time) (*tui.Replay, error) {
	reader, err := openHistory(in, dir)
	if err != nil {
		return nil, err
	}
	overview := reader.Overview()
	if at.IsZero() {
		at = overview.To
	}
	at, err = overview.Locate(at)
	return &tui.Replay{Reader: reader, At: at, Namespace: in.scope()}, err
}
