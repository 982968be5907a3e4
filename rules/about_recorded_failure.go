package rules

import (
	"slices"
	"strings"

	"drover/cluster"
	"drover/fit"
	"drover/human"
)

// Words of Nomad's reasons.
const (
	// A host volume is absent, in use, not ready, or not the claimed one.
	reasonHostVolumes = "missing compatible host volumes"
	// Another job has a CSI volume's claim.
	reasonWriterClaims = "writer claims"
)

// These are the beginnings of Nomad's reasons for not placing a group. A survey judges
// the first kind as Nomad does. Of the second it sees some causes and not others.
var (
	modelledReasons = []string{
		"${", "memory", "cpu", "cores", "disk", "network: reserved port collision", "network: port collision",
		"distinct_hosts", "distinct_property", "missing property", "missing drivers", "computed class ineligible",
	}
	partlyModelledReasons = []string{
		reasonHostVolumes, "missing devices", "devices:", "CSI plugin", "missing secrets provider", "max allocation",
		"missing network", "missing host network", "invalid host network", "network: dynamic port",
	}
)

// adviceByReason has advice for the reasons that hold some words. The first match counts.
var adviceByReason = []struct{ words, advice string }{
	{"missing CSI volume", "register the volume in the job's namespace, or correct its source"},
	{"maximum number of volumes", "free a volume on a node, or add a node that runs the plugin"},
	{"topology", "run the volume's plugin on a node within the volume's topology"},
	{"CSI", "see the volume's plugin, claims and access mode with nomad volume status"},
	{reasonHostVolumes, "see that the volume is ready, is in the job's namespace, and allows its access_mode"},
	{"host network", "define that host_network on a client, or correct its name"},
	{"missing network", "install the CNI plugins and configuration for its network mode, or change the mode"},
	{"max allocation", "raise node_max_allocs on a client, or add a node"},
	{"device", "relax the device's constraints, or add a node with such a device"},
}

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// unmodelledReasons lists those of Nomad's reasons that a survey does not judge in full.
func unmodelledReasons(g *groupState, failure cluster.PlacementFailure) []string {
	var reasons []string
	for _, reason := range slices.Concat(failure.Exhausted, failure.Filtered) {
		if !hasAnyPrefix(reason.Name, modelledReasons) && !isOwnConstraint(g, reason.Name) {
			reasons = append(reasons, reason.Name)
		}
	}
	return reasons
}

// isOwnConstraint recognises a constraint whose left side is no variable.
func isOwnConstraint(g *groupState, reason string) bool {
	if g.spec == nil {
		return false
	}
	constraints := slices.Concat(g.job.Spec.Constraints, g.spec.Constraints)
	for _, task := range g.spec.Tasks {
		constraints = append(constraints, task.Constraints...)
	}
	return slices.ContainsFunc(constraints, func(c cluster.Constraint) bool {
		return strings.HasPrefix(reason, c.Left+" "+c.Operand)
	})
}

// isBeyondSurvey reports whether Nomad's recorded reason is a better guide than a survey.
func isBeyondSurvey(g *groupState, survey *fit.Survey, failure cluster.PlacementFailure) bool {
	if survey == nil || len(failure.Quotas) > 0 {
		return true
	}
	reasons := unmodelledReasons(g, failure)
	if room := survey.SetWithObstacle(fit.NoObstacle); room != nil {
		return room.Unchecked != "" || len(reasons) > 0
	}
	return slices.ContainsFunc(reasons, func(reason string) bool { return !hasAnyPrefix(reason, partlyModelledReasons) })
}

// hasReason reports whether one of Nomad's reasons for excluding nodes holds some words.
func hasReason(failure cluster.PlacementFailure, words string) bool {
	return slices.ContainsFunc(failure.Filtered, func(reason cluster.NodeCount) bool { return strings.Contains(reason.Name, words) })
}

// adviseOnRecordedFailure goes by Nomad's reason alone.
func adviseOnRecordedFailure(g *groupState, eval *cluster.Eval, failure cluster.PlacementFailure) (summary, advice string) {
	const maxSummary = 60
	reasons := unmodelledReasons(g, failure)
	if len(reasons) == 0 {
		return human.Truncate(placementFailureText(eval, failure), maxSummary), "lower the ask, relax the constraint or add capacity"
	}
	summary = human.Truncate(reasons[0], maxSummary)
	for _, known := range adviceByReason {
		if strings.Contains(reasons[0], known.words) {
			return summary, known.advice
		}
	}
	return summary, "cure what Nomad's reason names"
}
