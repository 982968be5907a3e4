package rules

import (
	"slices"

	"drover/cluster"
)

// VolumeStuck reports a claim on a CSI or a dynamic host volume that holds up a
// placement or a start. It waits as long as the finding about that work does.
const VolumeStuck Rule = "volume-stuck"

var volumeStuckRule = Definition{
	Rule:      VolumeStuck,
	Title:     "volume stuck",
	infoTitle: "waits for volume",
	hasData:   unlessUnchecked(cluster.UncheckedCSIVolumes),
	newChecks: func(d *diagnosis) checks {
		c := &volumeStuckCheck{diagnosis: d}
		return checks{group: c.checkGroup, link: c.foldUnderCauses}
	},
}

type volumeStuckCheck struct {
	*diagnosis
	stuck []stuckVolume
}

// stuckVolume is a finding of this rule, with the findings about the work that waits.
type stuckVolume struct {
	finding  *Finding
	held     *heldVolume
	symptoms []*Finding
}

func (c *volumeStuckCheck) checkGroup(g *groupState) {
	if g.spec == nil || len(g.spec.Volumes) == 0 {
		return
	}
	var stuck stuckVolume
	if b := g.found.blocked; b != nil && b.heldVolume != nil {
		stuck = stuckVolume{held: b.heldVolume, symptoms: []*Finding{b.finding}}
	}
	for _, a := range g.unstarted {
		pending := c.find(StuckPending, a.ID)
		if pending == nil {
			continue
		}
		held := c.findVolumeThatDelays(g, a)
		if held == nil {
			continue
		}
		// Its client reports nothing while it waits, which stuck-pending takes for the client's fault.
		pending.Causes = pending.Causes[:1]
		pending.quoteCauses(1, held.causes)
		pending.Summary = held.summary
		pending.Fix = held.fix
		if stuck.held == nil {
			stuck.held = held
		}
		stuck.symptoms = append(stuck.symptoms, pending)
	}
	if stuck.held != nil {
		stuck.finding = c.reportStuck(g, stuck.held, stuck.symptoms[0])
		c.stuck = append(c.stuck, stuck)
	}
}

func (c *volumeStuckCheck) reportStuck(g *groupState, held *heldVolume, symptom *Finding) *Finding {
	f := c.reportGroup(VolumeStuck, g, symptom.Since)
	f.Severity = min(Warning, symptom.Severity)
	f.IsWithinWait = symptom.IsWithinWait
	f.Summary = g.summaryPrefix() + held.summary
	f.Fix = held.fix
	f.quoteCauses(0, symptom.Causes[:1])
	f.quoteCauses(1, held.causes)
	if held.holder != nil {
		f.addAlloc(held.holder)
	}
	c.foldWithSameKey(f, g.key.Namespace+"/"+held.name)
	return f
}

// foldUnderCauses makes one row of the claim, the work that waits, and whatever keeps
// the claim from being released or used.
func (c *volumeStuckCheck) foldUnderCauses() {
	for _, stuck := range c.stuck {
		f := stuck.finding
		held := stuck.held
		if held.pluginID != "" {
			f.foldUnder(findingID(PluginUnhealthy, held.pluginID))
		}
		if held.holder != nil && held.holder.IsStopping() {
			c.foldWithStop(f, held.holder)
		}
		if ineligible := c.find(NodeIneligible, held.nodeID); ineligible != nil {
			ineligible.foldUnder(f.ID)
		}
		f.foldUnder(findingID(NodeDown, held.nodeID))
		for _, symptom := range stuck.symptoms {
			// Where something else explains the symptom too, such as a drain, the claim joins that row.
			f.causeIDs = append(f.causeIDs, symptom.causeIDs...)
			symptom.causeIDs = slices.Insert(symptom.causeIDs, 0, f.ID)
		}
	}
}
