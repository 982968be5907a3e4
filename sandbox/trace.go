package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The events that a traced task records.
const (
	TraceStart  = "start"
	TraceSignal = "signal"
	TraceExit   = "exit"
)

// recordFunction defines the shell function "record EVENT". It appends to one file
// for the whole cluster, which outlives allocations.
const recordFunction = `record() {
  echo "$(date +%s%N) $1 $NOMAD_ALLOC_ID $NOMAD_TASK_NAME $NOMAD_JOB_NAME" >>"$SHARED/trace"
}
`

// TracedOnceScript records its start, and soon after its exit.
const TracedOnceScript = recordFunction + "record start; sleep 0.3; record exit"

// TracedScript runs until it is told to stop, and exits after exitDelay. It
// records its start, the signal and its exit. See Cluster.Trace.
func TracedScript(exitDelay time.Duration) string {
	return recordFunction + fmt.Sprintf(`on_signal() {
  trap '' INT TERM; record signal; kill -9 "$sleep_pid"; sleep %.3f; record exit; exit 0
}
trap on_signal INT TERM
record start
while true; do sleep 86400 & sleep_pid=$!; wait "$sleep_pid"; done`, exitDelay.Seconds())
}

// LifecycleJob is a service with a traced task of each kind, named "leader",
// "regular", "sidecar", "prestart", "poststart" and "poststop". The leader has the
// shutdown delay. The long-running tasks take exitDelay to exit, so that overlaps show.
func LifecycleJob(name string, shutdownDelay, exitDelay time.Duration) Job {
	const killTimeout = 2 * time.Minute
	script := TracedScript(exitDelay)
	return Job{Name: name, Service: name, Tasks: []Task{
		{Name: "leader", Script: script, KillTimeout: killTimeout, Leader: true, ShutdownDelay: shutdownDelay},
		{Name: "regular", Script: script, KillTimeout: killTimeout},
		{Name: "sidecar", Script: script, KillTimeout: killTimeout, Hook: "prestart", Sidecar: true},
		{Name: "prestart", Script: TracedOnceScript, Hook: "prestart"},
		{Name: "poststart", Script: TracedOnceScript, Hook: "poststart"},
		{Name: "poststop", Script: TracedOnceScript, Hook: "poststop"},
	}}
}

// TraceEntry is one thing that a traced task recorded, by its own clock.
type TraceEntry struct {
	Time time.Time
	// Event is TraceStart, TraceSignal or TraceExit.
	Event, AllocID, Task string
}

// String is the task and the event, such as "leader signal".
func (entry TraceEntry) String() string { return entry.Task + " " + entry.Event }

// Trace returns what the traced tasks of a job have recorded, oldest first.
func (c *Cluster) Trace(job string) ([]TraceEntry, error) {
	text, err := os.ReadFile(filepath.Join(c.SharedDir, "trace"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var entries []TraceEntry
	for line := range strings.Lines(string(text)) {
		// The job's name is the last field, and may hold spaces. A line without its
		// newline is still being written.
		const fieldCount = 5
		fields := strings.SplitN(line, " ", fieldCount)
		if len(fields) < fieldCount || fields[fieldCount-1] != job+"\n" {
			continue
		}
		var entry TraceEntry
		var nanos int64
		if _, err := fmt.Sscan(line, &nanos, &entry.Event, &entry.AllocID, &entry.Task); err != nil {
			return nil, fmt.Errorf("cannot read the trace line %q: %w", line, err)
		}
		entry.Time = time.Unix(0, nanos)
		entries = append(entries, entry)
	}
	slices.SortStableFunc(entries, func(a, b TraceEntry) int { return a.Time.Compare(b.Time) })
	return entries, nil
}
