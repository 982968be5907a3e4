package cli

import (
	"errors"
	"fmt"
	"io"
	"time"

	"drover/cluster"
	"drover/rules"
	"drover/watch"
)

// checkFailedOrLeaderless is checkFailed, but where the cluster has no leader it also
// shows the finding that says so. The status stays unknown, since no job was read.
func checkFailedOrLeaderless(in *invocation, options checkOptions, err error) int {
	if _, ok := errors.AsType[*watch.LeaderlessError](err); !ok {
		return checkFailed(in, options, err)
	}
	in.printError(err)
	result := unreadResult(&in.connection, options, err)
	// If standard output fails too, the exit code is all that is left.
	switch {
	case options.watch:
		_ = incompleteLine(result.At, result.Incomplete).write(in.stdout, options.json)
		for _, f := range result.Findings {
			_ = changeLine(rules.Change{Kind: rules.Opened, Time: result.At, Finding: f}).write(in.stdout, options.json)
		}
	case options.json:
		_ = writeCheckJSON(in.stdout, checkReport{
			Cluster:    in.config.Name,
			Status:     rules.StatusUnknown,
			Incomplete: result.Incomplete,
			Findings:   result.Findings,
			Hidden:     len(result.Hidden),
		})
	default:
		writeLeaderlessText(in.stdout, result)
	}
	return checkUnknown
}

// unreadResult is what is known of a cluster that could not be read: its servers at most.
func unreadResult(c *connection, options checkOptions, err error) rules.Result {
	var result rules.Result
	if leaderless, ok := errors.AsType[*watch.LeaderlessError](err); ok {
		onlyServers := cluster.NewBuilder()
		onlyServers.Servers = leaderless.Status.Servers
		onlyServers.Connection.Prefixes = leaderless.Status.Connection.Prefixes
		result = rules.Evaluate(onlyServers.Snapshot(), leaderless.Status.ServerTime(time.Now()), c.withIgnores(options.rules))
	}
	result.Incomplete = []string{"everything (" + cluster.Clean(c.redact(err.Error())) + ")"}
	return result
}

func writeLeaderlessText(out io.Writer, result rules.Result) {
	for _, f := range result.Findings {
		fmt.Fprintf(out, "UNKNOWN: %s %s: %s\n", f.Rule, f.Name(), f.Summary)
		fmt.Fprintf(out, "could not read: %s\n", result.Incomplete[0])
		writeFinding(out, f, result.At)
	}
}
