package logs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"drover/cluster"
	"drover/crash"
	"drover/nomad"
)

const (
	// excerptTailBytes is enough to reach the top of a long stack trace.
	excerptTailBytes = 64 << 10
	// maxLinesSearched keeps an error from long before the failure out of an excerpt.
	// It does not count the lines of stack traces.
	maxLinesSearched = 40
	linesBefore      = 2
	maxExcerptLength = 200 // characters in a line
)

// ReadTaskLog reads the excerpt of the task that a key names. That its logs have been
// collected is an answer, and no error.
func ReadTaskLog(ctx context.Context, source Source, snap *cluster.Snapshot, a *cluster.Alloc, key cluster.TaskLogKey) (*cluster.TaskLog, error) {
	if snap.Node(a.NodeID).IsDown() {
		return nil, nomad.ErrNodeUnreachable
	}
	excerpt, err := ReadExcerpt(ctx, source, a, key.Task)
	isCollected := errors.Is(err, nomad.ErrCollected)
	if err != nil && !isCollected {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return &cluster.TaskLog{Key: key, AllocID: a.ID, LogExcerpt: excerpt, IsCollected: isCollected}, nil
}

// ReadExcerpt reads the end of both of a task's logs, and picks what tells most.
func ReadExcerpt(ctx context.Context, source Source, a *cluster.Alloc, task string) (cluster.LogExcerpt, error) {
	request := nomad.LogRequest{Alloc: a, Task: task, Stream: cluster.Stdout, Tail: excerptTailBytes}
	var stdout []string
	var stdoutErr error
	var reading sync.WaitGroup
	reading.Go(func() {
		defer crash.Guard()
		stdout, stdoutErr = readTail(ctx, source, request)
	})
	stderrRequest := request
	stderrRequest.Stream = cluster.Stderr
	stderr, stderrErr := readTail(ctx, source, stderrRequest)
	reading.Wait()
	if err := cmp.Or(stderrErr, stdoutErr); err != nil {
		return cluster.LogExcerpt{}, err
	}
	return Pick(stdout, stderr), nil
}

// Pick finds the line that tells most about a failure, given the last clean lines of
// each log. Of two lines that tell as much, it takes the one on stderr.
func Pick(stdout, stderr []string) cluster.LogExcerpt {
	fromStdout, stdoutRank := pickFrom(stdout, cluster.Stdout)
	fromStderr, stderrRank := pickFrom(stderr, cluster.Stderr)
	if stdoutRank > stderrRank {
		return fromStdout
	}
	return fromStderr
}

// pickFrom takes the last of the gravest errors in a log, or else its last line.
func pickFrom(lines []string, stream cluster.LogStream) (cluster.LogExcerpt, lineRank) {
	lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return strings.TrimSpace(line) == "" })
	if len(lines) == 0 {
		return cluster.LogExcerpt{}, rankNothing
	}
	var candidates []rankedLine // newest first
	for i := len(lines) - 1; i >= 0 && len(candidates) < maxLinesSearched; i-- {
		if line := rankLineAt(lines, i); line.rank > rankTrace {
			candidates = append(candidates, line)
		}
	}
	if len(candidates) == 0 {
		return cluster.LogExcerpt{Stream: stream, Line: quotable(lines[len(lines)-1])}, rankTrace
	}
	best := 0
	for i, line := range candidates {
		if line.rank >= rankWrapper && line.rank > candidates[best].rank {
			best = i
		}
	}
	excerpt := cluster.LogExcerpt{Stream: stream, Line: quotable(candidates[best].text)}
	excerpt.IsError = candidates[best].rank >= rankError
	earlier := candidates[best+1:]
	for _, line := range slices.Backward(earlier[:min(len(earlier), linesBefore)]) {
		// A task that restarts writes the same lines again.
		text := quotable(line.text)
		if text != excerpt.Line && !slices.Contains(excerpt.Before, text) {
			excerpt.Before = append(excerpt.Before, text)
		}
	}
	return excerpt, candidates[best].rank
}

// quotable masks a line and shortens it in the middle, since an error ends in its cause.
func quotable(line string) string {
	const gap = " ... "
	runes := []rune(cluster.Clean(cluster.MaskCredentials(strings.TrimSpace(line))))
	if len(runes) <= maxExcerptLength {
		return string(runes)
	}
	half := (maxExcerptLength - len(gap)) / 2
	return string(runes[:half]) + gap + string(runes[len(runes)-half:])
}

// readTail reads a log that is not followed, as clean lines.
func readTail(ctx context.Context, source Source, request nomad.LogRequest) ([]string, error) {
	var all []string
	_, err := readLines(ctx, source, request, func(lines []string) error {
		all = append(all, lines...)
		return nil
	})
	return all, err
}
