package logs

import (
	"context"
	"slices"
	"strings"

	"drover/cluster"
	"drover/nomad"
)

// LastLines reads the last n lines of a log that are not blank.
func LastLines(ctx context.Context, source Source, a *cluster.Alloc, task string, stream cluster.LogStream, n int) ([]string, error) {
	const tailBytes = 8 << 10
	lines, err := readTail(ctx, source, nomad.LogRequest{Alloc: a, Task: task, Stream: stream, Tail: tailBytes})
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
	return lines[max(len(lines)-n, 0):], err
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
