package views

import (
	"fmt"
	"strings"

	"drover/cluster"
	"drover/theme"
)

// LogTail is lines from the end of a task's log. The last of them tells most.
type LogTail struct {
	Stream     cluster.LogStream
	Lines      []string
	WhyMissing string // why there are none
}

// TaskFailure draws how a task failed and what it last wrote. The tail is nil while
// it is being read. allocName may be empty, if the screen names the allocation.
func (f Frame) TaskFailure(failure cluster.Failure, allocName string, tail *LogTail) []Line {
	task := Text(theme.Bold, strings.TrimSpace(allocName+" "+failure.Task.Name))
	heading := Join(task, Spaces(1), failureText(failure)).Add(theme.Dim, ", "+f.Age(failure.Event.Time)+" ago")
	if !failure.ProcessRan() {
		return f.Wrap(heading, 2)
	}
	if tail != nil && len(tail.Lines) > 0 {
		withStream := f.JoinWithDots(heading, dimmed("from "+string(tail.Stream)+":"))
		// Stderr is what a reader expects, so it is named only if that takes no extra line.
		if withStream.Width() <= f.Width || tail.Stream != cluster.Stderr {
			heading = withStream
		}
	}
	return append(f.Wrap(heading, 2), f.logTail(tail)...)
}

func (f Frame) logTail(tail *LogTail) []Line {
	edge := leftEdge(f.Theme.Boxes.Quote)
	if tail == nil {
		return []Line{edge.Add(theme.Dim, "reading its logs"+f.Theme.Ellipsis)}
	}
	var lines []Line
	for i, text := range tail.Lines {
		line := edge.Add(theme.Plain, text)
		if i < len(tail.Lines)-1 {
			lines = append(lines, line)
		} else {
			lines = append(lines, f.Wrap(line, edge.Width())...) // an error ends in its cause
		}
	}
	if tail.WhyMissing != "" {
		lines = append(lines, f.Wrap(edge.Add(theme.Dim, tail.WhyMissing), edge.Width())...)
	}
	return lines
}

// failureText completes a sentence that starts with a task's name.
func failureText(failure cluster.Failure) Line {
	event := failure.Event
	switch failure.Kind {
	case cluster.FailedCheck:
		return Text(theme.Critical, "was restarted: ").Add(theme.Plain, event.Message)
	case cluster.Exited:
		return Text(theme.Critical, exitText(event))
	case cluster.OutOfMemory:
		return Text(theme.Critical, "ran out of memory and "+exitText(event))
	case cluster.KilledByNomad:
		return Text(theme.Critical, "was killed: ").Add(theme.Plain, event.Message)
	default:
		return Text(theme.Critical, "could not start: ").Add(theme.Plain, event.Message)
	}
}

var signalNames = map[int16]string{
	1: "SIGHUP", 2: "SIGINT", 3: "SIGQUIT", 4: "SIGILL", 6: "SIGABRT",
	8: "SIGFPE", 9: "SIGKILL", 11: "SIGSEGV", 13: "SIGPIPE", 15: "SIGTERM",
}

// exitText gives the exit code and the signal of a Terminated event.
func exitText(event cluster.TaskEvent) string {
	text := fmt.Sprintf("exited with code %d", event.ExitCode)
	if name, ok := signalNames[event.Signal]; ok {
		return text + " on " + name
	}
	if event.Signal != 0 {
		return text + fmt.Sprintf(" on signal %d", event.Signal)
	}
	return text
}
