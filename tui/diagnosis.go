package tui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/rules"
	"drover/views"
)

// diagnosis runs the rules off the UI goroutine, one evaluation at a time.
type diagnosis struct {
	options   rules.Options
	result    rules.Result
	counts    views.Counts
	namespace string         // that result is about
	serial    uint64         // rises with each result
	cleared   []rules.Change // the latest few, newest first

	tracker *rules.Tracker // belongs to the evaluation under way
	busy    bool
	judged  *cluster.Snapshot // by the latest evaluation to start, without its records
	ended   time.Time
	cost    time.Duration
	loaded  bool // whether a result has come from fully loaded data
}

func newDiagnosis(options rules.Options) diagnosis {
	return diagnosis{options: options, tracker: &rules.Tracker{}}
}

// redo asks for an evaluation at once, after a change of options.
func (d *diagnosis) redo() { d.judged, d.ended = nil, time.Time{} }

// verdictMsg is the outcome of an evaluation.
type verdictMsg struct {
	result    rules.Result
	counts    views.Counts
	changes   []rules.Change
	loaded    bool
	namespace string
	cost      time.Duration
}

// wakeMsg only makes Update run, so that work which was resting may start.
type wakeMsg struct{}

func wakeAfter(d time.Duration) tea.Cmd {
	return tea.Tick(d, func(time.Time) tea.Msg { return wakeMsg{} })
}

// patience is how many times its own cost an evaluation waits for the next on a
// busy cluster. So the rules take about a tenth of a core while their findings
// are the list in view, and a fortieth otherwise.
func (m *model) patience() time.Duration {
	if _, inView := m.top().(*list[*rules.Finding]); inView {
		return 10
	}
	return 40
}

func (m *model) rest() time.Duration { return min(m.patience()*m.diagnosis.cost, time.Second) }

// ripening is how often unchanged data is judged again, since findings ripen
// with time. It is every tick unless the cluster is large.
func (m *model) ripening() time.Duration {
	return min(max(25*m.patience()*m.diagnosis.cost, time.Second/2), 10*time.Second)
}

// diagnose starts an evaluation if one is due.
func (m *model) diagnose() tea.Cmd {
	d, snap := &m.diagnosis, m.snap
	same := d.judged != nil && d.judged.Revision == snap.Revision && d.judged.Scope == snap.Scope
	wait := m.rest()
	switch {
	case d.judged == nil || !slices.Equal(d.judged.Incomplete(), snap.Incomplete()):
		wait = 0
	case same && d.judged.Settings == snap.Settings:
		wait = m.ripening()
	}
	if d.busy || m.clock().Sub(d.ended) < wait {
		return nil
	}
	d.busy, d.judged = true, &cluster.Snapshot{Status: snap.Status, Revision: snap.Revision}
	options, tracker, counts, now := d.options, d.tracker, d.counts, snap.Now(m.clock())
	return func() tea.Msg {
		began := time.Now()
		if !same {
			counts = views.Count(snap)
		}
		result := rules.Evaluate(snap, now, options)
		loaded := snap.Link.State != cluster.Connecting && len(snap.Loading) == 0
		return verdictMsg{result, counts, tracker.Update(result), loaded, snap.Scope, time.Since(began)}
	}
}

// A finding that has cleared stays under the list of problems for a while.
const (
	clearedShown = 2
	clearedTime  = 2 * time.Minute
)

func (m *model) takeVerdict(v verdictMsg) tea.Cmd {
	d := &m.diagnosis
	d.result, d.counts, d.cost, d.busy, d.ended = v.result, v.counts, v.cost, false, m.clock()
	d.namespace = v.namespace
	d.serial++
	var bell tea.Cmd
	for _, change := range v.changes {
		m.history.addChange(m.snap, change)
		if change.Kind == rules.Cleared && (change.Was > rules.Info || change.Finding.Subject.Kind == cluster.KindNode) {
			d.cleared = append([]rules.Change{change}, d.cleared[:min(len(d.cleared), clearedShown-1)]...)
		}
		// What was wrong before drover started is on its first screen anyway.
		if change.Alarming() && d.loaded {
			bell = tea.Raw("\a")
		}
	}
	d.cleared = slices.DeleteFunc(d.cleared, func(c rules.Change) bool {
		return v.result.At.Sub(c.Time) > clearedTime || v.result.Find(c.Finding.ID) != nil
	})
	d.loaded = d.loaded || v.loaded
	return tea.Batch(bell, wakeAfter(m.rest()))
}

// finding is the selected row of a list of problems, or nil.
func (m *model) finding() *rules.Finding {
	p := m.top()
	if d, ok := p.(*detailPane); ok {
		p = d.of
	}
	if l, ok := p.(*list[*rules.Finding]); ok {
		finding, _ := l.current()
		return finding
	}
	return nil
}

func (m *model) whyNoMute() string {
	switch f := m.finding(); {
	case f == nil:
		return "Only a problem can be muted."
	case f.HiddenBy != "" && f.HiddenBy != rules.MutedByOperator:
		return "This is hidden by " + f.HiddenBy + ", so it cannot be unmuted here."
	}
	return ""
}

func (m *model) toggleMute() tea.Cmd {
	f, d := m.finding(), &m.diagnosis
	if f.HiddenBy == "" {
		d.options.Muted = d.options.Muted.With(f)
		m.say("Muted " + f.Title() + " " + f.Name() + " until it gets worse. Press a to show what is hidden, and m there to unmute.")
	} else {
		d.options.Muted = d.options.Muted.Without(f)
		m.say("Unmuted " + f.Title() + " " + f.Name() + ".")
	}
	d.redo()
	return nil
}

// history is the events that drover adds to the cluster's own: findings that
// open and clear, and its actions. Its slice is only ever appended to, so other
// goroutines may read an earlier value of it.
type history struct {
	events []*cluster.Event
	added  uint64
}

func (h *history) add(e cluster.Event) {
	const own = 1 << 63 // keeps these apart from the mirror's numbers
	h.added++
	e.Seq = own | h.added
	h.events = append(h.events[max(len(h.events)-cluster.MaxEvents+1, 0):], &e)
}

func (h *history) addChange(snap *cluster.Snapshot, c rules.Change) {
	f := c.Finding
	e := cluster.Event{
		Time: c.Time, Subject: f.Subject, Job: f.Job, NodeID: f.NodeID, Text: c.Text(),
		Trouble: c.Kind != rules.Cleared && f.Severity > rules.Info,
	}
	if node := snap.Node(f.NodeID); node != nil {
		e.NodeName = node.Name
	}
	h.add(e)
}
