package rules

import (
	"cmp"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// polish makes a finding fit to be shown and encoded.
func polish(f *Finding, now time.Time) {
	if f.Since.IsZero() || f.Since.After(now) {
		f.Since = now
	}
	f.Since = f.Since.UTC().Truncate(time.Second)
	f.own, f.position = f.Severity, f.Rule.position()
	f.Summary, f.Fix.Summary = cluster.Clean(f.Summary), cluster.Clean(f.Fix.Summary)
	if f.Causes == nil {
		f.Causes = []Cause{}
	}
	for i := range f.Causes {
		f.Causes[i].Text = cluster.Clean(f.Causes[i].Text)
	}
	f.Related = []*Finding{}
}

// hide splits findings into the shown and the hidden. A symptom goes with an
// ignored cause only if it is about the same thing and no worse.
func hide(snap *cluster.Snapshot, found []*Finding, byID map[string]*Finding, opts *Options) (shown, hidden []*Finding) {
	hiding := false
	for _, f := range found {
		f.HiddenBy = opts.hider(snap, f)
		hiding = hiding || f.HiddenBy != ""
	}
	if !hiding {
		return found, nil
	}
	for spread := true; spread; {
		spread = false
		for _, f := range found {
			for _, id := range f.under {
				cause := byID[id]
				if f.HiddenBy == "" && cause != nil && cause.HiddenBy != "" && cause.HiddenBy != MutedByOperator &&
					f.own <= cause.own && sameThing(cause, f) {
					f.HiddenBy, spread = cause.HiddenBy, true
				}
			}
		}
	}
	for _, f := range found {
		if f.HiddenBy == "" {
			shown = append(shown, f)
		} else {
			hidden = append(hidden, f)
		}
	}
	return shown, hidden
}

func sameThing(cause, symptom *Finding) bool {
	if cause.Subject.Kind == cluster.KindNode {
		return symptom.NodeID == cause.NodeID && symptom.Subject.Kind == cluster.KindAlloc
	}
	return cause.Job.ID != "" && cause.Job == symptom.Job && cause.Rule != symptom.Rule
}

// fold puts each finding under the one that explains it, and ranks the rest.
func fold(found []*Finding) []*Finding {
	index := make(map[string]int, len(found))
	parent := make([]int, len(found))
	for i, f := range found {
		index[f.ID], parent[i] = i, i
	}
	root := func(i int) int {
		for parent[i] != i {
			parent[i] = parent[parent[i]]
			i = parent[i]
		}
		return i
	}
	for i, f := range found {
		for _, id := range f.under {
			// Two findings may each explain the other: the first link wins.
			if cause, ok := index[id]; ok && root(cause) != i {
				parent[i] = cause
				break
			}
		}
	}
	rows := make([]*Finding, 0, len(found))
	for i, f := range found {
		row := found[root(i)]
		if row == f {
			rows = append(rows, f)
			continue
		}
		row.Related = append(row.Related, f)
		row.Severity, row.harm = max(row.Severity, f.own), max(row.harm, f.harm)
		row.Waiting = row.Waiting && row.Severity == Info
	}
	for _, row := range rows {
		slices.SortFunc(row.Related, byHarm)
	}
	slices.SortFunc(rows, byHarm)
	return rows
}

func byHarm(a, b *Finding) int {
	switch {
	case a.Severity != b.Severity:
		return cmp.Compare(b.Severity, a.Severity)
	case a.harm != b.harm:
		return cmp.Compare(b.harm, a.harm)
	case a.Rule != b.Rule:
		return cmp.Compare(a.position, b.position)
	case !a.Since.Equal(b.Since):
		return a.Since.Compare(b.Since)
	}
	return cmp.Or(human.CompareNames(a.Subject.Name, b.Subject.Name), cmp.Compare(a.ID, b.ID))
}
