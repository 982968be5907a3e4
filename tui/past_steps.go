package tui

import (
	"fmt"
	"slices"
	"time"

	"drover/history"
	"drover/human"
)

// A timeStep moves a seek's time, or leaves it and says why.
type timeStep func(*seek) error

const (
	errAtStart = seekError("This is the start of history.")
	errAtEnd   = seekError("This is the end of history.")
)

func stay(*seek) error { return nil }

// goTo takes a time that history spans, to the second as the screen shows times.
func goTo(t time.Time) timeStep {
	return func(s *seek) error {
		if t.After(s.reader.Overview().To) {
			if err := s.refresh(); err != nil {
				return err
			}
		}
		at, err := s.reader.Overview().Locate(t)
		if err != nil {
			return seekError("Cannot go there: " + err.Error() + ".")
		}
		s.at = at
		return nil
	}
}

// stepBy stops at either end of history.
func stepBy(d time.Duration) timeStep {
	return func(s *seek) error {
		to := s.at.Add(d)
		if d > 0 && to.After(s.reader.Overview().To) {
			if err := s.refresh(); err != nil {
				return err
			}
		}
		o := s.reader.Overview()
		switch {
		case to.After(o.To):
			to = o.To
			s.note = errAtEnd.Error()
		case to.Before(o.From):
			to = o.From
			s.note = errAtStart.Error()
		}
		s.moveTo(to)
		return nil
	}
}

func previousChange(s *seek) error {
	to, ok := s.reader.PreviousChange(s.at)
	if !ok {
		return errAtStart
	}
	s.moveTo(to)
	return nil
}

// nextChange goes to the end of history if nothing changes until then.
func nextChange(s *seek) error {
	to, ok := s.reader.NextChange(s.at)
	if !ok {
		if err := s.refresh(); err != nil {
			return err
		}
		to, ok = s.reader.NextChange(s.at)
	}
	if !ok {
		to = s.reader.Overview().To
		s.note = errAtEnd.Error()
	}
	s.moveTo(to)
	return nil
}

// moveTo tells of the gaps that it passes over, in which anything may have happened.
func (s *seek) moveTo(to time.Time) {
	passed := history.Span{From: s.at, To: to}
	if to.Before(s.at) {
		passed = history.Span{From: to, To: s.at}
	}
	var unseen time.Duration
	var count int
	for _, gap := range s.reader.Overview().Gaps {
		if passed.Contains(gap.From) && passed.Contains(gap.To) {
			unseen += gap.To.Sub(gap.From)
			count++
		}
	}
	if unseen >= time.Second {
		s.addNote("Passed " + human.Count(count, "gap") + " (" + human.Duration(unseen) + ").")
	}
	s.at = to
}

func (s *seek) addNote(sentence string) {
	if s.note != "" {
		s.note += " "
	}
	s.note += sentence
}

// findingsInScope lists the spans by their start.
func (s *seek) findingsInScope() []history.FindingSpan {
	return slices.DeleteFunc(slices.Clone(s.reader.Overview().Findings), func(f history.FindingSpan) bool {
		return s.scope != "" && f.Subject.Namespace != "" && f.Subject.Namespace != s.scope
	})
}

func previousFinding(s *seek) error {
	findings := s.findingsInScope()
	for _, f := range slices.Backward(findings) {
		if f.From.Before(s.at) {
			s.moveToFindings(findings, f.From)
			return nil
		}
	}
	return seekError("No earlier warning or critical problem is recorded.")
}

func nextFinding(s *seek) error {
	isLater := func(f history.FindingSpan) bool { return f.From.After(s.at) }
	if !slices.ContainsFunc(s.findingsInScope(), isLater) {
		if err := s.refresh(); err != nil {
			return err
		}
	}
	findings := s.findingsInScope()
	i := slices.IndexFunc(findings, isLater)
	if i < 0 {
		return seekError("No later warning or critical problem is recorded.")
	}
	s.moveToFindings(findings, findings[i].From)
	return nil
}

// moveToFindings goes to a time at which some findings begin, and names the worst.
func (s *seek) moveToFindings(findings []history.FindingSpan, at time.Time) {
	findings = slices.DeleteFunc(findings, func(f history.FindingSpan) bool { return !f.From.Equal(at) })
	worst := slices.MaxFunc(findings, func(a, b history.FindingSpan) int { return int(a.Severity) - int(b.Severity) })
	var others string
	if len(findings) > 1 {
		others = fmt.Sprintf(", and %d more", len(findings)-1)
	}
	s.note = fmt.Sprintf("Found at this moment: %s %s (%s)%s.", titleOf(worst.Finding), worst.Subject.ShownName(), worst.Severity, others)
	s.moveTo(at)
}
