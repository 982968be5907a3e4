package postmortem

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/history"
	"drover/rules"
)

// Options say what to report on.
type Options struct {
	history.Span
	Rules rules.Options
	// Actions are those of the audit log, on any cluster and at any time.
	Actions []Action
}

// builder collects what the moments of a history show.
type builder struct {
	Options
	incidents  incidentTracker
	events     map[eventKey]*cluster.Event
	drains     map[string]Action // by run and node
	addresses  []string
	region     string // empty if it is not known
	incomplete []string
	namespaces map[string]bool // that the recorder could read
}

// Build fails if ctx ends, or if the namespace in scope is not one that was recorded.
func Build(ctx context.Context, reader *history.Reader, options Options) (*Report, error) {
	b := &builder{Options: options, events: map[eventKey]*cluster.Event{}, drains: map[string]Action{}}
	b.namespaces = map[string]bool{}
	b.incidents.serving = map[cluster.JobKey][]servingSpell{}
	var previous *cluster.Snapshot
	for _, at := range sampleTimes(reader, options.Span) {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		snap := reader.At(at)
		if snap == nil {
			continue
		}
		if snap != previous {
			b.collect(snap)
			previous = snap
		}
		b.incidents.update(snap, rules.Evaluate(snap, at, options.Rules), at)
	}
	if scope := options.Rules.Scope; scope != "" && len(b.namespaces) > 0 && !b.namespaces[scope] {
		recorded := cluster.Clean(strings.Join(slices.Sorted(maps.Keys(b.namespaces)), ", "))
		return nil, fmt.Errorf("no namespace %q was recorded in this time; history has %s", scope, recorded)
	}
	if len(b.addresses) == 0 {
		b.addresses = addressesAround(reader, options.From)
	}
	return b.report(reader.Overview()), nil
}

// addressesAround names the cluster of a time that lies in a gap, to find its actions by.
func addressesAround(reader *history.Reader, at time.Time) []string {
	var addresses []string
	for _, step := range []func(time.Time) (time.Time, bool){reader.PreviousChange, reader.NextChange} {
		recorded, ok := step(at)
		if !ok {
			continue
		}
		if snap := reader.At(recorded); snap != nil {
			addresses = append(addresses, snap.Connection.Address)
		}
	}
	return addresses
}

// sampleTimes lists the moments at which to run the rules: evenly, as often as the size of
// the cluster allows, and also wherever the recorder saw a finding or a gap begin or end.
func sampleTimes(reader *history.Reader, span history.Span) []time.Time {
	const (
		allocsEvaluated  = 6_000_000
		allocsOfOverhead = 1500
		samplesInFinding = 20
		// leadUp covers the grace, in which trouble has begun and is no warning yet.
		leadUp = time.Minute
	)
	overview := reader.Overview()
	span.From = latest(span.From, overview.From)
	span.To = earliest(span.To, overview.To)
	allocs := allocsOfOverhead
	if snap := reader.At(span.From); snap != nil {
		allocs += snap.AllocCount()
	}
	var times []time.Time
	addEvenly := func(s history.Span, count int) {
		step := max(s.To.Sub(s.From)/time.Duration(count), history.Interval)
		for at := s.From; at.Before(s.To); at = at.Add(step) {
			times = append(times, at)
		}
		times = append(times, s.To)
	}
	budget := max(allocsEvaluated/allocs, 100)
	addEvenly(span, budget)
	findings := slices.DeleteFunc(slices.Clone(overview.Findings), func(f history.FindingSpan) bool { return !overlap(f.Span, span) })
	for _, f := range findings {
		count := max(min(samplesInFinding, budget/len(findings)), 1)
		addEvenly(f.Span, count)
		if count > 1 {
			addEvenly(history.Span{From: f.From.Add(-leadUp), To: f.From}, count)
		}
	}
	for _, gap := range overview.Gaps {
		times = append(times, gap.From.Add(-time.Millisecond), gap.To)
	}
	times = slices.DeleteFunc(times, func(at time.Time) bool { return !span.Contains(at) })
	slices.SortFunc(times, time.Time.Compare)
	return slices.CompactFunc(times, time.Time.Equal)
}

func overlap(a, b history.Span) bool { return a.From.Before(b.To) && b.From.Before(a.To) }

func earliest(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

func latest(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

func (b *builder) collect(snap *cluster.Snapshot) {
	b.region = cmp.Or(snap.Connection.Region, b.region)
	if address := snap.Connection.Address; !slices.Contains(b.addresses, address) {
		b.addresses = append(b.addresses, address)
	}
	for _, hidden := range snap.WithScope(b.Rules.Scope).HiddenByACL() {
		hidden = cluster.Clean(hidden)
		if !slices.Contains(b.incomplete, hidden) {
			b.incomplete = append(b.incomplete, hidden)
		}
	}
	for _, namespace := range snap.Access.Namespaces {
		b.namespaces[namespace] = true
	}
	b.collectEvents(snap)
	// A drain names who began it, whichever machine's audit log holds the rest.
	for _, n := range snap.Nodes() {
		meta := n.LastDrain.Meta
		run := meta[cluster.DrainRunKey]
		isDrovers := run != "" && meta[cluster.DrainJoinedKey] == ""
		if _, isKnown := b.drains[run+n.ID]; isDrovers && !isKnown {
			b.drains[run+n.ID] = Action{
				Run: run, Time: n.LastDrain.StartedAt, Title: "Drain " + n.Name,
				User: meta[cluster.DrainUserKey], Message: meta[cluster.DrainMessageKey],
			}
		}
	}
}

func (b *builder) report(overview *history.Overview) *Report {
	r := &Report{
		Since: wholeSecond(b.From), Until: wholeSecond(b.To),
		Incidents: []*Incident{}, Actions: b.actions(), Gaps: gapsIn(overview, b.Span),
		LastInSight: b.incidents.lastInSight,
		Incomplete:  append([]string{}, b.incomplete...), Damage: append([]string{}, overview.Damage...),
	}
	if len(b.addresses) > 0 {
		r.Cluster = cluster.Clean(b.addresses[0])
	}
	events := b.sortedEvents()
	for _, incident := range b.incidents.all {
		incident.Changes = changesAround(incident, events)
		incident.allowForGaps(overview)
		b.incidents.addEarlyServing(incident)
		r.Incidents = append(r.Incidents, incident)
	}
	slices.SortStableFunc(r.Incidents, func(x, y *Incident) int { return x.Start.Compare(y.Start) })
	return r
}

func (b *builder) actions() []Action {
	found := slices.DeleteFunc(slices.Clone(b.Actions), func(a Action) bool {
		// Federated regions share an address.
		isInOtherRegion := a.Region != "" && b.region != "" && a.Region != b.region
		return isInOtherRegion || !slices.Contains(b.addresses, a.Cluster)
	})
	logged := found
	for drain := range maps.Values(b.drains) {
		if !slices.ContainsFunc(logged, func(a Action) bool { return a.Run == drain.Run }) {
			found = append(found, drain)
		}
	}
	actions := []Action{}
	for _, a := range found {
		if b.Contains(a.Time) {
			actions = append(actions, Action{
				Run: cluster.Clean(a.Run), Time: wholeSecond(a.Time), User: cluster.Clean(a.User),
				Title: cluster.Clean(a.Title), Message: cluster.Clean(a.Message), Outcome: cluster.Clean(a.Outcome),
			})
		}
	}
	slices.SortFunc(actions, func(x, y Action) int { return cmp.Or(x.Time.Compare(y.Time), cmp.Compare(x.Title, y.Title)) })
	return actions
}

// gapsIn includes the parts of a span that lie before and after history.
func gapsIn(overview *history.Overview, span history.Span) []Gap {
	all := slices.Concat([]history.Gap{{Span: history.Span{From: span.From, To: overview.From}}}, overview.Gaps)
	if span.To.Sub(overview.To) > history.RecorderLag {
		all = append(all, history.Gap{Span: history.Span{From: overview.To, To: span.To}})
	}
	gaps := []Gap{}
	for _, gap := range all {
		if !overlap(gap.Span, span) || !gap.To.After(gap.From) {
			continue
		}
		why := "nothing was recorded"
		if gap.WhyBlind != "" {
			why = "drover could not read " + cluster.Clean(gap.WhyBlind)
		}
		gaps = append(gaps, Gap{From: wholeSecond(latest(gap.From, span.From)), To: wholeSecond(earliest(gap.To, span.To)), Why: why})
	}
	return gaps
}
