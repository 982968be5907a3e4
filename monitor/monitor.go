// Package monitor runs the rules on a cluster as it changes, and reports the
// snapshot, the findings and what is new. The dashboard and check -watch both use it.
package monitor

import (
	"context"
	"sync"
	"time"

	"drover/cluster"
	"drover/rules"
)

// Source gives snapshots of a cluster, as *watch.Mirror does.
type Source interface {
	// Latest is the newest snapshot. It is never nil.
	Latest() *cluster.Snapshot
	// Next waits until the newest snapshot is another than previous.
	Next(ctx context.Context, previous *cluster.Snapshot) (*cluster.Snapshot, error)
}

// Clock gives the time at which a snapshot is judged, before the servers' skew is
// added. For a live cluster it is time.Now.
type Clock func() time.Time

// Report is the outcome of one evaluation.
type Report struct {
	// Snapshot is what was evaluated, narrowed to the monitor's namespace.
	Snapshot *cluster.Snapshot
	// Now is the clock's time on the servers. Unlike Result.At, it goes on while
	// the data is stale.
	Now    time.Time
	Result rules.Result
	// Changes are the findings that opened, changed severity or cause, or cleared
	// since the previous report.
	Changes []rules.Change
	// IncompleteChanged means that Result.Incomplete is worth announcing: more,
	// less or none of the cluster is out of sight now.
	IncompleteChanged bool
}

// Monitor evaluates a source's snapshots. One goroutine at a time may call Next,
// and any may call the other methods.
type Monitor struct {
	source Source
	clock  Clock

	mu            sync.Mutex
	settings      settings
	interruptWait context.CancelFunc // makes a waiting Next read the settings again

	// Only Next uses these.
	last       *evaluation // nil before the first
	findings   rules.Tracker
	incomplete incompleteTracker
}

// settings are what the operator may change while a monitor runs.
type settings struct {
	options   rules.Options
	namespace string
	pace      Pace
	// version rises with each change that can alter the findings.
	version int
}

// New returns a monitor on the namespace of the source's snapshots. It starts no
// goroutine: the work is done in Next.
func New(source Source, clock Clock, options rules.Options, pace Pace) *Monitor {
	return &Monitor{
		source:        source,
		clock:         clock,
		settings:      settings{options: options, namespace: source.Latest().Scope, pace: pace},
		interruptWait: func() {},
	}
}

// SetOptions replaces the rules' options. The next report comes at once.
func (m *Monitor) SetOptions(options rules.Options) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.settings.options = options
	m.settings.version++
	m.interruptWait()
}

// SetNamespace narrows the findings to one namespace, or to none if it is empty.
// The next report comes at once.
func (m *Monitor) SetNamespace(namespace string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.settings.namespace = namespace
	m.settings.version++
	m.interruptWait()
}

// SetPace changes how often the rules run.
func (m *Monitor) SetPace(pace Pace) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if pace != m.settings.pace {
		m.settings.pace = pace
		m.interruptWait()
	}
}

// Next waits until an evaluation is due, and runs it. One is due when the cluster
// or the settings have changed, and also as time passes, since findings get more
// severe with age. Next fails only when ctx or the source ends.
func (m *Monitor) Next(ctx context.Context) (Report, error) {
	for {
		report, evaluated, err := m.evaluateOrWait(ctx)
		if evaluated || err != nil {
			return report, err
		}
	}
}

// evaluateOrWait evaluates the latest snapshot if that is due. Otherwise it waits
// for that time, another snapshot or other settings, whichever comes first.
func (m *Monitor) evaluateOrWait(ctx context.Context) (report Report, evaluated bool, err error) {
	if ctx.Err() != nil {
		return Report{}, false, ctx.Err()
	}
	interruptible, interrupt := context.WithCancel(ctx)
	defer interrupt()
	m.mu.Lock()
	m.interruptWait = interrupt
	settings := m.settings
	m.mu.Unlock()

	latest := m.source.Latest()
	snap := latest.WithScope(settings.namespace)
	due := m.last.nextDue(snap, settings)
	if !time.Now().Before(due) {
		return m.evaluate(snap, settings), true, nil
	}

	waiting, cancel := context.WithDeadline(interruptible, due)
	defer cancel()
	if _, err := m.source.Next(waiting, latest); err != nil && waiting.Err() == nil {
		return Report{}, false, err
	}
	return Report{}, false, nil
}

func (m *Monitor) evaluate(snap *cluster.Snapshot, settings settings) Report {
	began := time.Now()
	now := snap.ServerTime(m.clock())
	result := rules.Evaluate(snap, now, settings.options)
	changes := m.findings.Update(result)
	report := Report{
		Snapshot:          snap,
		Now:               now,
		Result:            m.findings.WithSettlingRows(result, settings.options),
		Changes:           changes,
		IncompleteChanged: m.incomplete.update(result.Incomplete, now),
	}
	m.last = &evaluation{
		status:          snap.Status,
		revision:        snap.Revision,
		settingsVersion: settings.version,
		ended:           time.Now(),
		took:            time.Since(began),
	}
	return report
}
