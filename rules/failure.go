package rules

import (
	"drover/cluster"
	"drover/human"
)

// fate says how a terminal allocation ended: "failed on c1 4m ago: exit 78".
func (d *diagnosis) fate(a *cluster.Alloc) string {
	where := " on " + a.NodeLabel() + " " + d.ago(endedAt(a))
	failure, known := a.LastFailure()
	switch {
	case a.Client == cluster.ClientLost || a.Client == cluster.ClientUnknown:
		return "was lost" + where
	case a.Client == cluster.ClientFailed && known:
		return "failed" + where + ", task " + failure.Task.Name + ": " + failure.Detail()
	case a.Client == cluster.ClientFailed:
		return "failed" + where + ": " + human.Truncate(a.ClientDescription, 160)
	case a.MeantToStop():
		return "was stopped" + where + ": " + d.stopReason(a)
	}
	return "ended by itself" + where
}
