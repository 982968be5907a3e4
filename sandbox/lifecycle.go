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

// What a traced task records.
const (
	Started   = "start"
	Signalled = "signal"
	Exited    = "exit"
)

// mark appends to one file for the whole cluster, which outlives allocations.
const mark = `mark() { echo "$(date +%s%N) $1 $NOMAD_ALLOC_ID $NOMAD_TASK_NAME $NOMAD_JOB_NAME" >>"$SHARED/trace"; }
`

// TracedOnce is a script that records its start, and soon after its exit.
const TracedOnce = mark + "mark start; sleep 0.3; mark exit"

// Traced is a script that runs until it is told to stop, and then lingers. It
// records its start, the signal and its exit. See Cluster.Trace.
func Traced(linger time.Duration) string {
	return mark + fmt.Sprintf(`leave() { trap '' INT TERM; mark signal; kill -9 "$nap"; sleep %.3f; mark exit; exit 0; }
trap leave INT TERM
mark start
while true; do sleep 86400 & nap=$!; wait "$nap"; done`, linger.Seconds())
}

// Lifecycle is a service with a traced task of each kind, named "leader",
// "regular", "sidecar", "prestart", "poststart" and "poststop". The leader has
// the shutdown delay. Those that run on take linger to exit, so that overlaps show.
func Lifecycle(name string, shutdownDelay, linger time.Duration) Job {
	const patience = 2 * time.Minute
	return Job{Name: name, Service: name, Tasks: []Task{
		{Name: "leader", Script: Traced(linger), KillTimeout: patience, Leader: true, ShutdownDelay: shutdownDelay},
		{Name: "regular", Script: Traced(linger), KillTimeout: patience},
		{Name: "sidecar", Script: Traced(linger), KillTimeout: patience, Hook: "prestart", Sidecar: true},
		{Name: "prestart", Script: TracedOnce, Hook: "prestart"},
		{Name: "poststart", Script: TracedOnce, Hook: "poststart"},
		{Name: "poststop", Script: TracedOnce, Hook: "poststop"},
	}}
}

// Mark is one thing that a traced task recorded, by its own clock.
type Mark struct {
	Time time.Time
	// Event is Started, Signalled or Exited.
	Event, AllocID, Task string
}

// String is the task and the event, such as "leader signal".
func (m Mark) String() string { return m.Task + " " + m.Event }

// Trace returns what the traced tasks of a job have recorded, oldest first.
func (c *Cluster) Trace(job string) ([]Mark, error) {
	text, err := os.ReadFile(filepath.Join(c.SharedDir, "trace"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var marks []Mark
	for line := range strings.Lines(string(text)) {
		if fields := strings.SplitN(line, " ", 5); len(fields) < 5 || fields[4] != job+"\n" {
			continue
		}
		var m Mark
		var nanos int64
		if _, err := fmt.Sscan(line, &nanos, &m.Event, &m.AllocID, &m.Task); err != nil {
			return nil, fmt.Errorf("cannot read the trace line %q: %w", line, err)
		}
		m.Time = time.Unix(0, nanos)
		marks = append(marks, m)
	}
	slices.SortStableFunc(marks, func(a, b Mark) int { return a.Time.Compare(b.Time) })
	return marks, nil
}
