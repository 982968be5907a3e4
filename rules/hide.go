package rules

import (
	"strings"

	"drover/cluster"
)

// MutedByOperator is the HiddenBy of a finding that Options.Muted hides.
const MutedByOperator = "muted"

// splitHidden sets each finding's HiddenBy, and splits the findings by it.
func splitHidden(snap *cluster.Snapshot, findings []*Finding, byID map[string]*Finding, opts *Options) (shown, hidden []*Finding) {
	anyHidden := false
	for _, f := range findings {
		f.HiddenBy = opts.hiddenBy(snap, f)
		anyHidden = anyHidden || f.HiddenBy != ""
	}
	if !anyHidden {
		return findings, nil
	}
	hideSymptoms(findings, byID)
	for _, f := range findings {
		if f.HiddenBy == "" {
			shown = append(shown, f)
		} else {
			hidden = append(hidden, f)
		}
	}
	return shown, hidden
}

// hideSymptoms hides the symptoms of ignored findings, and theirs in turn.
func hideSymptoms(findings []*Finding, byID map[string]*Finding) {
	for changed := true; changed; {
		changed = false
		for _, f := range findings {
			for _, id := range f.causeIDs {
				cause := byID[id]
				if f.HiddenBy == "" && cause != nil && isHiddenWithCause(f, cause) {
					f.HiddenBy = cause.HiddenBy
					changed = true
				}
			}
		}
	}
}

// isHiddenWithCause reports whether the cause is ignored, and the symptom is no
// worse and is about the same job, or about an allocation on the same node.
func isHiddenWithCause(symptom, cause *Finding) bool {
	isIgnored := cause.HiddenBy != "" && cause.HiddenBy != MutedByOperator
	if !isIgnored || symptom.ownSeverity > cause.ownSeverity {
		return false
	}
	if cause.Subject.Kind == cluster.KindNode {
		return symptom.NodeID == cause.NodeID && symptom.Subject.Kind == cluster.KindAlloc
	}
	return cause.Job.ID != "" && cause.Job == symptom.Job && cause.Rule != symptom.Rule
}

// hiddenBy says what hides a finding. It is empty if nothing does.
func (o *Options) hiddenBy(snap *cluster.Snapshot, f *Finding) string {
	for _, ignore := range o.Ignore {
		if ignore.matches(snap, f) {
			return "-ignore " + cluster.Clean(ignore.String())
		}
	}
	if job := snap.Job(f.Job); job != nil && job.Spec != nil && listContainsRule(job.Spec.IgnoredRules, f.Rule) {
		return cluster.IgnoreMetaKey + " in job " + cluster.Clean(f.Job.String())
	}
	if node := snap.Node(f.NodeID); node != nil && listContainsRule(node.Meta[cluster.IgnoreMetaKey], f.Rule) {
		return cluster.IgnoreMetaKey + " on node " + cluster.Clean(node.Name)
	}
	if o.Muted[f.ID] >= f.ownSeverity {
		return MutedByOperator
	}
	return ""
}

func (i Ignore) matches(snap *cluster.Snapshot, f *Finding) bool {
	const minIDPrefix = 8
	if i.Rule != f.Rule {
		return false
	}
	if i.Name == "" || cluster.MatchGlob(i.Name, f.Subject.Name) || cluster.MatchGlob(i.Name, f.Subject.ShownName()) {
		return true
	}
	if f.Subject.Kind != cluster.KindJob && len(i.Name) >= minIDPrefix && strings.HasPrefix(f.Subject.ID, i.Name) {
		return true
	}
	if node := snap.Node(f.NodeID); node != nil && cluster.MatchGlob(i.Name, node.Name) {
		return true
	}
	if i.matchesJob(f.Job.ID, f.Job.Namespace) {
		return true
	}
	job := snap.Job(f.Job)
	return job != nil && i.matchesJob(job.ParentID, f.Job.Namespace)
}

func (i Ignore) matchesJob(id, namespace string) bool {
	return id != "" && (cluster.MatchGlob(i.Name, id) || cluster.MatchGlob(i.Name, id+"@"+namespace))
}

// listContainsRule takes a comma-separated list of IDs.
func listContainsRule(list string, rule Rule) bool {
	for id := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(id) == string(rule) {
			return true
		}
	}
	return false
}
