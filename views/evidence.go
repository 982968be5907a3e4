package views

import (
	"fmt"
	"strings"

	"drover/cluster"
	"drover/theme"
)

// Output is the last that a task wrote.
type Output struct {
	Stream  cluster.Stream
	Lines   []string
	Missing string // why there are none
}

// Evidence draws how a task failed and what it last wrote. Output is nil while
// it is being read. Unless it is empty, whose names the allocation.
func (f Frame) Evidence(failure cluster.Failure, whose string, output *Output) []Line {
	how := Text(theme.Bold, strings.TrimSpace(whose+" "+failure.Task.Name)).Add(theme.Plain, " ")
	how = Join(how, failureWords(failure)).Add(theme.Dim, ", "+f.Age(failure.Event.Time)+" ago")
	if !failure.ProcessRan() {
		return f.Wrap(how, 2)
	}
	if output != nil && len(output.Lines) > 0 {
		// Where room is short, stderr goes without saying.
		if labelled := f.Dotted(how, Text(theme.Dim, "last "+string(output.Stream)+":")); labelled.Width() <= f.Width || output.Stream != cluster.Stderr {
			how = labelled
		}
	}
	lines, edge := f.Wrap(how, 2), Text(theme.Border, f.Theme.Divider+" ")
	if output == nil {
		return append(lines, edge.Add(theme.Dim, "reading stderr"+f.Theme.Ellipsis))
	}
	for _, text := range output.Lines {
		lines = append(lines, f.Cut(edge.Add(theme.Plain, text), f.Width))
	}
	if output.Missing != "" {
		lines = append(lines, f.Wrap(edge.Add(theme.Dim, output.Missing), 2)...)
	}
	return lines
}

// failureWords completes a sentence that starts with a task's name.
func failureWords(failure cluster.Failure) Line {
	e := failure.Event
	switch failure.Kind {
	case cluster.FailedCheck:
		return Text(theme.Critical, "was restarted: ").Add(theme.Plain, e.Message)
	case cluster.Exited, cluster.OutOfMemory:
		return Text(theme.Critical, exitWords(e))
	case cluster.KilledByNomad:
		return Text(theme.Critical, "was killed: ").Add(theme.Plain, e.Message)
	default:
		return Text(theme.Critical, "could not start: ").Add(theme.Plain, e.Message)
	}
}

var signalNames = map[int16]string{
	1: "SIGHUP", 2: "SIGINT", 3: "SIGQUIT", 4: "SIGILL", 6: "SIGABRT", 8: "SIGFPE", 9: "SIGKILL", 11: "SIGSEGV", 13: "SIGPIPE", 15: "SIGTERM",
}

func exitWords(e cluster.TaskEvent) string {
	words := fmt.Sprintf("exited with code %d", e.ExitCode)
	if name, known := signalNames[e.Signal]; known {
		words += " on " + name
	} else if e.Signal != 0 {
		words += fmt.Sprintf(" on signal %d", e.Signal)
	}
	if e.OOM {
		return "ran out of memory and " + words
	}
	return words
}
