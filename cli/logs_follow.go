package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"drover/cluster"
	"drover/crash"
	"drover/human"
	"drover/logs"
	"drover/watch"
)

// followLogs prints lines until a signal comes, or no more can come.
func followLogs(ctx context.Context, in *invocation, source logs.Source, mirror *watch.Mirror, choice logs.Choice) (int, error) {
	followCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	follower := logs.Follow(followCtx, source, mirror.Latest(), choice)
	go func() {
		defer crash.Guard()
		stop(passSnapshots(followCtx, mirror, follower))
	}()

	previous := &logs.State{}
	var shownWarnings []string
	for {
		state, err := follower.Next(followCtx, previous)
		if ctx.Err() != nil {
			return exitOK, nil // a signal is the usual way to end
		}
		if err != nil {
			return exitFailed, context.Cause(followCtx)
		}
		if err := in.writeLogLines(newLogLines(previous, state, choice.Tail)); err != nil {
			return exitFailed, err
		}
		warnings := followWarnings(state)
		for _, warning := range warnings {
			if !slices.Contains(shownWarnings, warning) {
				in.printError(errors.New(warning))
			}
		}
		shownWarnings = warnings
		previous = state
		switch {
		case state.IsDenied && state.OpenStreams == 0:
			return exitFailed, nil
		case !state.HasEnded:
		case len(warnings) > 0:
			return exitFailed, nil
		default:
			return exitOK, nil
		}
	}
}

// passSnapshots tells the follower of tasks that start and end, until the mirror
// or the context ends.
func passSnapshots(ctx context.Context, mirror *watch.Mirror, follower *logs.Follower) error {
	var snap *cluster.Snapshot
	for {
		next, err := mirror.Next(ctx, snap)
		if err != nil {
			return err
		}
		snap = next
		follower.SetSnapshot(snap)
	}
}

// newLogLines lists the lines that came since the previous state and pass the filter.
func newLogLines(previous, state *logs.State, tail *logs.Tail) []cluster.LogLine {
	var lines []cluster.LogLine
	first := previous.DroppedLines + len(previous.Lines) - state.DroppedLines
	if first < 0 {
		text := human.Count(-first, "line") + " came faster than the output was read, and went unprinted"
		lines = append(lines, cluster.LogLine{Source: &cluster.LogSource{}, Text: text, IsNotice: true})
	}
	for _, line := range state.Lines[max(first, 0):] {
		if line.IsNotice || tail.Matches(line.Source.Label, line.Text) {
			lines = append(lines, line)
		}
	}
	return lines
}

// followWarnings says which logs are missing from the output, and why.
func followWarnings(state *logs.State) []string {
	warnings := slices.Clone(state.Warnings)
	if state.Tasks == 0 {
		warnings = append(warnings, "No task to follow yet.")
	}
	if state.TasksLeftOut > 0 {
		warnings = append(warnings, fmt.Sprintf("%d of %d tasks are left out: drover follows %d logs at once. -stderr halves the logs.",
			state.TasksLeftOut, state.Tasks, logs.MaxStreams))
	}
	return warnings
}
