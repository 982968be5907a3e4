package cli

import (
	"regexp"
	"strings"
	"time"

	"drover/actions"
	"drover/human"
)

// briefStatus is how long a status of a drain must last to be worth a line. Each
// allocation passes through several on its way to a stop.
const briefStatus = 2 * time.Second

// progressLog prints a line for each change, for a file, a pipe or a terminal that cannot redraw.
type progressLog struct {
	printer  *actionPrinter
	states   map[int]actions.StepState // by step, as last printed
	statuses statuses
}

func newProgressLog(p *actionPrinter) *progressLog {
	return &progressLog{printer: p, states: map[int]actions.StepState{}, statuses: statuses{}}
}

func (l *progressLog) stop() { l.printer.println(stoppingNotice) }

func (l *progressLog) show(progress *actions.Progress, now time.Time) {
	// What has ended comes first, since it belongs under the heading before.
	for i := range progress.Steps {
		if s := &progress.Steps[i]; hasBegun(s) && s.State != actions.Running && s.State != l.states[i] {
			l.showStep(progress, i, now)
		}
	}
	l.showRunStatus(headingKey, progress.Heading, now)
	for i := range progress.Steps {
		if progress.Steps[i].State == actions.Running {
			l.showStep(progress, i, now)
		}
	}
	l.showRunStatus(runDetailKey, progress.Detail, now)
}

func (l *progressLog) showRunStatus(key statusKey, text string, now time.Time) {
	if l.statuses.isNews(key, text, now, 0) {
		l.printer.printWrapped(now.Format(time.TimeOnly)+" ", text)
	}
}

// leadingCount matches how many allocations are left, which their own lines have said.
var leadingCount = regexp.MustCompile(`^\d+ `)

func (l *progressLog) showStep(progress *actions.Progress, i int, now time.Time) {
	s := &progress.Steps[i]
	prefix := stepPrefix(progress, i, now)
	if l.states[i] == "" {
		l.printer.printWrapped(prefix, s.Summary)
	}
	l.states[i] = s.State
	prefix += "  "
	for _, line := range l.allocNews(s, i, now) {
		l.printer.printWrapped(prefix, line)
	}
	if s.State != actions.Running {
		l.printer.printWrapped(prefix, strings.TrimSuffix(s.State.Label()+": "+s.Detail, ": "))
		return
	}
	text := s.Detail
	var mustLast time.Duration
	if len(s.Allocs) > 0 {
		text = leadingCount.ReplaceAllString(text, "")
		mustLast = briefStatus
	}
	if l.statuses.isNews(statusKey{step: i}, text, now, mustLast) {
		l.printer.printWrapped(prefix, s.Detail)
	}
}

// allocNews has one line for the allocations of a step that have changed in the same way.
func (l *progressLog) allocNews(s *actions.StepStatus, i int, now time.Time) []string {
	var lines []string
	names := map[string][]string{}
	for _, alloc := range s.Allocs {
		mustLast := briefStatus
		if alloc.Done || s.State != actions.Running {
			mustLast = 0
		}
		if !l.statuses.isNews(statusKey{step: i, allocID: alloc.Target.ID}, alloc.StatusText, now, mustLast) {
			continue
		}
		if names[alloc.StatusText] == nil {
			lines = append(lines, alloc.StatusText)
		}
		names[alloc.StatusText] = append(names[alloc.StatusText], alloc.Target.String())
	}
	for n, text := range lines {
		lines[n] = human.List(names[text], len(names[text])) + ": " + text
	}
	return lines
}

// statusKey names a status whose changes are printed: a step's own, or that of
// one allocation that it waits for.
type statusKey struct {
	step    int
	allocID string
}

// The statuses of the run itself.
var (
	headingKey   = statusKey{step: -1}
	runDetailKey = statusKey{step: -2}
)

// status is what one status has said. Its texts lack what is ticking.
type status struct {
	printed string
	latest  string
	since   time.Time // of latest
}

type statuses map[statusKey]status

// ticking matches what changes in a status only because time passes: a length of
// time, and the words in which a countdown to a kill ends.
var ticking = regexp.MustCompile(`Nomad (kills it in \w+|is killing it)|` +
	`(^|[ (])((\d{1,3}(\.\d+)?(ms|[smhd]))+|\d+ (second|minute|hour)s?)\b`)

// isNews stores a status. It reports true once, when a new one has lasted for mustLast.
func (all statuses) isNews(key statusKey, text string, now time.Time, mustLast time.Duration) bool {
	text = ticking.ReplaceAllString(text, "*")
	s := all[key]
	if text != s.latest {
		s.latest = text
		s.since = now
	}
	isDue := text != s.printed && now.Sub(s.since) >= mustLast
	if isDue {
		s.printed = text
	}
	all[key] = s
	return isDue && text != ""
}
