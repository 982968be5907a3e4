package postmortem

import (
	"time"

	"drover/cluster"
	"drover/rules"
)

// servingSpell is a count that held from its At until lastSeen.
type servingSpell struct {
	Serving
	lastSeen time.Time
}

// countServing counts only a service job that should run.
func countServing(snap *cluster.Snapshot, job *cluster.Job, at time.Time) (serving Serving, ok bool) {
	if job == nil || job.Type != cluster.ServiceJob || job.Stop || job.Spec == nil {
		return Serving{}, false
	}
	count := snap.CountServing(job.Key(), "")
	serving = Serving{Job: cluster.Clean(job.Key().String()), Fewest: count.Yes, Unknown: count.CannotTell, At: wholeSecond(at)}
	for _, group := range job.Spec.Groups {
		serving.Wanted += group.Count
	}
	return serving, true
}

// noteServing keeps the counts of a row that is not a warning yet.
func (t *incidentTracker) noteServing(snap *cluster.Snapshot, row *rules.Finding, at time.Time) {
	if row.Severity >= rules.Warning {
		return
	}
	for f := range row.All() {
		now, ok := countServing(snap, snap.Job(f.Job), at)
		if !ok {
			continue
		}
		spells := t.serving[f.Job]
		last := len(spells) - 1
		if last >= 0 && spells[last].goesOnAs(now) {
			spells[last].lastSeen = now.At
		} else {
			t.serving[f.Job] = append(spells, servingSpell{Serving: now, lastSeen: now.At})
		}
	}
}

func (s servingSpell) goesOnAs(now Serving) bool {
	isSameCount := s.Fewest == now.Fewest && s.Unknown == now.Unknown && s.Wanted == now.Wanted
	return isSameCount && now.At.Sub(s.lastSeen) <= relapseWindow
}

// addEarlyServing takes in the counts from between an incident's start and its end at
// which it was not a warning.
func (t *incidentTracker) addEarlyServing(i *Incident) {
	start := wholeSecond(i.Start)
	for _, job := range i.jobs {
		for _, spell := range t.serving[job] {
			if !spell.lastSeen.Before(start) && !spell.At.After(i.LastSeen) {
				spell.At = latest(spell.At, start)
				i.addServing(spell.Serving)
			}
		}
	}
}

// isLowerThan prefers the earlier of two equal counts.
func (s Serving) isLowerThan(other Serving) bool {
	most := s.Fewest + s.Unknown
	otherMost := other.Fewest + other.Unknown
	return most < otherMost || most == otherMost && s.At.Before(other.At)
}
