package logs

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"drover/cluster"
	"drover/human"
	"drover/nomad"
)

// AllLines is the Tail.Lines that keeps every line.
const AllLines = -1

// wholeLogBytes is more than any log holds. Nomad then starts at its oldest file.
const wholeLogBytes = 1 << 50

// Tail says which of the lines that a log already holds are wanted.
type Tail struct {
	// Lines is how many of the last ones, or AllLines.
	Lines int
	// Matches, if set, picks the lines that count.
	Matches func(label, text string) bool
}

// keep returns the wanted lines. It may change its argument.
func (t Tail) keep(label string, lines []string) []string {
	if t.Matches != nil {
		lines = slices.DeleteFunc(lines, func(text string) bool { return !t.Matches(label, text) })
	}
	if t.Lines == AllLines {
		return lines
	}
	return lines[max(len(lines)-t.Lines, 0):]
}

// Unread says why the logs of some tasks were not read.
type Unread struct {
	Reason string
	// IsEmpty means that nothing was missed, because the tasks have not started.
	IsEmpty bool
}

// writeError wraps the error of Read's write function, to tell it from Nomad's.
type writeError struct{ error }

// Read gives write the lines that the chosen logs hold now, one log after another.
// A log that cannot be read does not stop it; an error of write does. choice.Tail
// must be set.
func Read(ctx context.Context, source Source, snap *cluster.Snapshot, choice Choice, write func([]cluster.LogLine) error) ([]Unread, error) {
	allocs := choice.Allocs(snap)
	slices.SortStableFunc(allocs, func(a, b *cluster.Alloc) int {
		return cmp.Or(human.CompareNames(a.Name, b.Name), cmp.Compare(a.CreateIndex, b.CreateIndex))
	})
	var reasons []Unread
	labels := map[Unread][]string{}
	for _, a := range allocs {
		for _, task := range choice.tasks(snap, a) {
			log := taskLog{source: source, alloc: a, task: task, label: choice.label(snap, a, task), tail: *choice.Tail, write: write}
			unread, err := log.readStreams(ctx, snap, choice.Streams)
			if err != nil {
				return nil, err
			}
			if unread.Reason == "" {
				continue
			}
			if labels[unread] == nil {
				reasons = append(reasons, unread)
			}
			labels[unread] = append(labels[unread], log.label)
		}
	}
	for i, unread := range reasons {
		reasons[i].Reason = prefixLabels(labels[unread], unread.Reason)
	}
	return reasons, nil
}

// taskLog is the logs of one task, read once.
type taskLog struct {
	source Source
	alloc  *cluster.Alloc
	task   string
	label  string
	tail   Tail
	write  func([]cluster.LogLine) error
}

func (l taskLog) readStreams(ctx context.Context, snap *cluster.Snapshot, streams []cluster.LogStream) (Unread, error) {
	if task, _ := l.alloc.Task(l.task); !task.HasStarted() {
		return Unread{Reason: whyNotStarted(l.alloc, l.task), IsEmpty: true}, nil
	}
	for _, stream := range streams {
		err := l.readStream(ctx, stream)
		if failed, ok := errors.AsType[writeError](err); ok {
			return Unread{}, failed.error
		}
		if ctx.Err() != nil {
			return Unread{}, ctx.Err()
		}
		if err != nil {
			return Unread{Reason: WhyUnreadable(snap, l.alloc, "logs", err)}, nil
		}
	}
	return Unread{}, nil
}

func (l taskLog) readStream(ctx context.Context, stream cluster.LogStream) error {
	request := nomad.LogRequest{Alloc: l.alloc, Task: l.task, Stream: stream, Tail: wholeLogBytes}
	if l.tail.Lines == AllLines {
		_, err := readLines(ctx, l.source, request, func(lines []string) error {
			return l.writeLines(stream, l.tail.keep(l.label, lines))
		})
		return err
	}
	// Nomad counts bytes and not lines, so each try starts further back.
	const growth = 8
	for request.Tail = defaultTailBytes / growth; ; request.Tail *= growth {
		var last []string
		isWhole, err := readLines(ctx, l.source, request, func(lines []string) error {
			last = append(last, l.tail.keep(l.label, lines)...)
			last = last[max(len(last)-l.tail.Lines-1, 0):]
			return nil
		})
		if err != nil {
			return err
		}
		// One more line than is wanted shows that the first wanted one is whole.
		if isWhole || len(last) > l.tail.Lines {
			return l.writeLines(stream, last[max(len(last)-l.tail.Lines, 0):])
		}
	}
}

func (l taskLog) writeLines(stream cluster.LogStream, texts []string) error {
	source := &cluster.LogSource{AllocID: l.alloc.ID, Stream: stream, Label: l.label}
	lines := make([]cluster.LogLine, len(texts))
	for i, text := range texts {
		lines[i] = cluster.LogLine{Source: source, Text: text}
	}
	if err := l.write(lines); err != nil {
		return writeError{err}
	}
	return nil
}

// readLines reads a log that is not followed, and delivers its clean lines as they
// come. The log is whole if it held fewer bytes than were asked for.
func readLines(ctx context.Context, source Source, request nomad.LogRequest, deliver func([]string) error) (isWhole bool, err error) {
	var splitter lineSplitter
	var bytes int64
	err = source.Logs(ctx, request, func(chunk nomad.LogChunk) error {
		if chunk.StartsMidFile {
			splitter.midLine = true
		}
		bytes += int64(len(chunk.Data))
		return deliver(splitter.write(chunk.Data))
	})
	if err != nil {
		return false, err
	}
	return bytes < request.Tail, deliver(splitter.flush())
}
