package history

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Span is a stretch of time, with both its ends.
type Span struct{ From, To time.Time }

// Contains includes the ends.
func (s Span) Contains(t time.Time) bool { return !t.Before(s.From) && !t.After(s.To) }

// Gap is a time of which history cannot say that all was well.
type Gap struct {
	Span
	// WhyBlind is empty if nothing was recorded. Otherwise drover ran and could not see,
	// and its snapshots are old or partial.
	WhyBlind string
}

// FindingSpan is a time for which a finding was open at one severity.
type FindingSpan struct {
	Finding
	Span
}

// Overview is what a folder holds. It never changes once it has been handed out.
type Overview struct {
	Span                   // zero if nothing is recorded
	Gaps     []Gap         // within Span, in order, and apart from each other
	Findings []FindingSpan // as the rules of the time saw them, by their start
	// Damage names each file that could not be read whole, and says why.
	Damage []string
}

// IsEmpty reports whether no moment is recorded.
func (o *Overview) IsEmpty() bool { return o.From.IsZero() }

// Locate gives the moment that someone means by a time, or an error if that is outside
// history. The second in which history begins counts as inside. So does the RecorderLag
// after its end, so that "now" is inside while a recorder runs.
func (o *Overview) Locate(t time.Time) (time.Time, error) {
	switch {
	case o.Contains(t):
		return t, nil
	case t.Unix() == o.From.Unix():
		return o.From, nil
	case t.After(o.To) && t.Sub(o.To) <= RecorderLag:
		return o.To, nil
	}
	format := func(at time.Time) string { return at.In(t.Location()).Format(time.DateTime) }
	return t, fmt.Errorf("%s is outside history, which runs from %s to %s", format(t), format(o.From), format(o.To))
}

func newOverview(segments []*segment) *Overview {
	o := &Overview{}
	var recorded, seen []Span
	var blind []Gap
	var findings []FindingSpan
	for _, s := range segments {
		o.Damage = append(o.Damage, s.damage()...)
		if s.From.IsZero() {
			continue
		}
		recorded = append(recorded, s.Span)
		seen = append(seen, subtract(s.Span, s.blindSpans())...)
		for _, gap := range s.index.blind {
			if !gap.From.After(s.To) {
				blind = append(blind, Gap{Span: s.clip(gap.Span), WhyBlind: gap.WhyBlind})
			}
		}
		for _, f := range s.index.findings {
			if !f.From.After(s.To) {
				findings = append(findings, FindingSpan{Finding: f.Finding, Span: s.clip(f.Span)})
			}
		}
	}
	if len(recorded) == 0 {
		return o
	}
	recorded = union(recorded)
	o.Span = Span{From: recorded[0].From, To: recorded[len(recorded)-1].To}
	o.Gaps = gapsOf(o.Span, recorded, union(seen), blind)
	o.Findings = mergeFindings(findings)
	return o
}

// gapsOf counts a time as blind only if no writer could see.
func gapsOf(whole Span, recorded, seen []Span, blind []Gap) []Gap {
	var gaps []Gap
	for _, span := range subtract(whole, recorded) {
		gaps = append(gaps, Gap{Span: span})
	}
	slices.SortFunc(blind, func(a, b Gap) int { return a.From.Compare(b.From) })
	var coveredTo time.Time
	for _, gap := range blind {
		if gap.From.Before(coveredTo) {
			gap.From = coveredTo
		}
		for _, span := range subtract(gap.Span, seen) {
			gaps = append(gaps, Gap{Span: span, WhyBlind: gap.WhyBlind})
			coveredTo = span.To
		}
	}
	slices.SortFunc(gaps, func(a, b Gap) int { return a.From.Compare(b.From) })
	return gaps
}

// union joins the spans that touch, and puts them in order.
func union(spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int { return a.From.Compare(b.From) })
	var joined []Span
	for _, span := range spans {
		last := len(joined) - 1
		if last < 0 || span.From.After(joined[last].To) {
			joined = append(joined, span)
		} else if span.To.After(joined[last].To) {
			joined[last].To = span.To
		}
	}
	return joined
}

// subtract gives the parts of a span that lie in none of some others, which are in order.
func subtract(span Span, others []Span) []Span {
	var parts []Span
	for _, other := range others {
		if other.From.After(span.To) {
			break
		}
		if other.From.After(span.From) {
			parts = append(parts, Span{From: span.From, To: other.From})
		}
		if other.To.After(span.From) {
			span.From = other.To
		}
	}
	if span.To.After(span.From) {
		parts = append(parts, span)
	}
	return parts
}

// mergeFindings joins what successive segments, or several writers, saw of one finding.
func mergeFindings(findings []FindingSpan) []FindingSpan {
	spans := map[Finding][]Span{}
	for _, f := range findings {
		spans[f.Finding] = append(spans[f.Finding], f.Span)
	}
	var merged []FindingSpan
	for f, ofFinding := range spans {
		for _, span := range union(ofFinding) {
			merged = append(merged, FindingSpan{Finding: f, Span: span})
		}
	}
	slices.SortFunc(merged, func(a, b FindingSpan) int {
		return cmp.Or(a.From.Compare(b.From), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Severity, b.Severity))
	})
	return merged
}
