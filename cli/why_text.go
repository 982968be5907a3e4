package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"drover/cluster"
	"drover/human"
	"drover/rules"
)

// One screen, with a line left for the prompt.
const (
	whyWidth  = 80
	whyHeight = 23
)

// whySection is a part of the text. Its entries are wrapped already, and are dropped from
// the end if the text is too long for a screen.
type whySection struct {
	entries []string
	keep    int  // how many entries are never dropped
	isApart bool // a blank line comes before it
	dropped int
}

func (s *whySection) add(indent int, format string, args ...any) {
	margin := strings.Repeat(" ", indent)
	text := fmt.Sprintf(format, args...)
	if ansi.StringWidth(text) > whyWidth-indent {
		text = strings.Join(wrapAtSpaces(text, whyWidth-indent-2), "\n  "+margin)
	}
	s.entries = append(s.entries, margin+text)
}

// wrapAtSpaces keeps IDs and names whole, which ansi.Wrap breaks at their hyphens.
func wrapAtSpaces(text string, width int) []string {
	var lines []string
	for _, word := range strings.Split(text, " ") {
		last := len(lines) - 1
		if last >= 0 && ansi.StringWidth(lines[last])+1+ansi.StringWidth(word) <= width {
			lines[last] += " " + word
		} else if word != "" {
			lines = append(lines, strings.Split(ansi.Hardwrap(word, width, true), "\n")...)
		}
	}
	return lines
}

// idArgument is a whole ID among a command's arguments.
var idArgument = regexp.MustCompile(` ([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}( |$)`)

// takesIDPrefix matches the nomad commands whose first argument is an ID, or a prefix of one.
var takesIDPrefix = regexp.MustCompile(`^nomad (?:alloc|node|deployment) `)

// addCommand never wraps, so that the command can be pasted.
func (s *whySection) addCommand(command string) {
	if len(command) > whyWidth-2 && takesIDPrefix.MatchString(command) {
		command = idArgument.ReplaceAllString(command, " $1$2")
	}
	s.entries = append(s.entries, "  "+command)
}

func (s *whySection) text() string {
	if len(s.entries) == 0 {
		return ""
	}
	text := strings.Join(s.entries, "\n") + "\n"
	if s.dropped > 0 {
		text += fmt.Sprintf("  and %d more, which -json has\n", s.dropped)
	}
	if s.isApart {
		return "\n" + text
	}
	return text
}

// text writes the report for a person, in one screen if it can.
func (r *whyReport) text() string {
	sections := []*whySection{
		r.stateSection(), r.findingSection(), r.otherFindingsSection(), r.changeSection(), r.logSection(), r.nextSection(), r.gapSection(),
	}
	for {
		var out strings.Builder
		for _, s := range sections {
			out.WriteString(s.text())
		}
		longest := slices.MaxFunc(sections, func(a, b *whySection) int { return cmp.Compare(a.spare(), b.spare()) })
		if strings.Count(out.String(), "\n") <= whyHeight || longest.spare() <= 0 {
			return out.String()
		}
		longest.entries = longest.entries[:len(longest.entries)-1]
		longest.dropped++
	}
}

// spare is how many entries are worth dropping. To drop only one would save nothing,
// since a line says so.
func (s *whySection) spare() int {
	spare := len(s.entries) - s.keep
	if spare == 1 && s.dropped == 0 {
		return 0
	}
	return spare
}

func (r *whyReport) stateSection() *whySection {
	s := &whySection{keep: 2}
	name := cluster.Clean(r.Subject.QualifiedName())
	if r.Subject.Kind == cluster.KindAlloc {
		name += " (" + cluster.ShortID(r.Subject.ID) + ") on " + r.Copies[0].Node
	}
	s.add(0, "%s: %s %s: %s%s", strings.ToUpper(string(r.Status)), r.Subject.Kind, name, r.State, r.verdict())
	if r.Subject.Kind == cluster.KindAlloc {
		return s
	}
	if r.Drain != nil {
		s.add(2, "its latest drain %s", r.Drain.text)
		s.keep++
	}
	for _, c := range r.copiesInTrouble() {
		s.add(2, "%s (%s) on %s: %s", c.shownName, cluster.ShortID(c.ID), c.Node, c.Reason)
	}
	return s
}

// verdict ends the first line where the status alone would say too little, or too much.
func (r *whyReport) verdict() string {
	switch {
	case r.Status == rules.StatusUnknown:
		return "; part of the cluster could not be read"
	case r.Status != rules.StatusOK && r.Findings[0].IsRecovering:
		return "; recovering"
	case r.Status != rules.StatusOK && len(r.Copies) > 0 && len(r.copiesInTrouble()) == 0:
		return "; " + r.Findings[0].Title()
	case r.Status != rules.StatusOK:
		return ""
	case slices.ContainsFunc(r.Findings, func(f *rules.Finding) bool { return f.IsWithinWait }):
		return "; too new to rank"
	case len(r.Findings) > 0 || r.Hidden > 0:
		return ""
	case r.Subject.Kind != cluster.KindAlloc && r.countCopies(cluster.No) > 0:
		return "; no findings yet"
	}
	return "; no findings"
}

func (r *whyReport) findingSection() *whySection {
	s := &whySection{keep: 3, isApart: true}
	if len(r.Findings) == 0 {
		return s
	}
	f := r.Findings[0]
	since := fmt.Sprintf("since %s (%s)", rules.ClockTime(f.Since, r.now), human.Duration(r.now.Sub(f.Since)))
	if f.IsSinceFirstLook {
		since = "start unknown; first seen " + rules.ClockTime(f.Since, r.now)
	}
	s.add(0, "%s  %s  %s  %s", f.Severity, f.Rule, f.Name(), since)
	s.add(2, "%s", f.Summary)
	for _, cause := range f.Causes {
		hasOwnSection := r.onset != "" && cause.NamesChange() || r.Log != nil && cause.QuotesLog()
		if !hasOwnSection {
			s.add(2+2*min(cause.Depth, 4), "%s", cause.Text)
		}
	}
	return s
}

func (r *whyReport) otherFindingsSection() *whySection {
	s := &whySection{keep: 1}
	if len(r.Findings) == 0 {
		return s
	}
	for _, f := range r.Findings[1:] {
		s.add(0, "also: %s  %s  %s  %s", f.Severity, f.Rule, f.Name(), f.Summary)
	}
	for _, f := range r.Findings[0].Related {
		s.add(0, "related: %s  %s  %s", f.Rule, f.Name(), f.Summary)
	}
	return s
}

func (r *whyReport) changeSection() *whySection {
	s := &whySection{keep: 3, isApart: len(r.Findings) > 0}
	if r.onset == "" {
		if change := r.lastChange; change != nil {
			s.add(0, "last change: %s ago, %s", human.Duration(r.now.Sub(change.Time)), cluster.Clean(change.Text))
		}
		return s
	}
	s.add(0, "began: %s", r.onset)
	for _, change := range r.Changes {
		if change.Version == nil {
			continue
		}
		for _, field := range whyFieldsOf(rules.MostTellingFirst(r.valuesOf[*change.Version].Changes)) {
			s.add(2, "%s: %s", field.shortField, cluster.FieldChange{Type: field.Type, Old: field.Old, New: field.New}.DescribeValues())
		}
	}
	return s
}

func (r *whyReport) logSection() *whySection {
	s := &whySection{isApart: r.onset == "" && r.lastChange == nil}
	switch {
	case r.Log == nil:
	case len(r.Log.Lines) == 0:
		s.add(0, "%s", r.Log.cause)
	default:
		s.add(0, "log of task %s (%s) in %s:", r.Log.Task, r.Log.Stream, cluster.ShortID(r.Log.AllocID))
		for i, line := range r.Log.Lines {
			if i < len(r.Log.Lines)-1 {
				line = ansi.Truncate(line, whyWidth-4, "...")
			}
			s.add(2, "| %s", line)
		}
	}
	s.keep = len(s.entries)
	return s
}

func (r *whyReport) nextSection() *whySection {
	s := &whySection{keep: 2, isApart: true}
	if len(r.Findings) == 0 {
		return s
	}
	fix := r.Findings[0].Fix
	label := "next"
	if fix.LosesWork {
		label = "next (may lose work)"
	}
	s.add(0, "%s: %s", label, fix.Summary)
	if command := fix.BestCommand(); command != "" {
		s.addCommand(command)
	}
	return s
}

func (r *whyReport) gapSection() *whySection {
	s := &whySection{keep: len(r.Incomplete) + 2}
	for _, gap := range r.Incomplete {
		s.add(0, "could not read: %s", gap)
	}
	for _, u := range r.Unchecked {
		if !u.IsOffByDefault || len(r.Findings) > 0 {
			s.add(0, "unchecked: %s", r.snap.Connection.Prefixes.Apply(u.String()))
		}
	}
	if r.Hidden > 0 {
		s.add(0, "%s hidden by -ignore or %s", human.Count(r.Hidden, "finding"), cluster.IgnoreMetaKey)
	}
	if r.otherProblems > 0 && r.Status == rules.StatusOK {
		s.add(0, "elsewhere: %s; see %s", human.Count(r.otherProblems, "problem"), r.snap.Connection.Prefixes.Apply("drover check"))
	}
	return s
}
