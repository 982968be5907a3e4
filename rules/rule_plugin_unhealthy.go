package rules

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/fit"
	"drover/human"
)

// PluginUnhealthy reports a CSI plugin that does not work, where some job uses one of
// its volumes. The plugin's own job can read healthy all the while.
const PluginUnhealthy Rule = "plugin-unhealthy"

var pluginUnhealthyRule = Definition{
	Rule:       PluginUnhealthy,
	Title:      "plugin unhealthy",
	Wait:       2 * time.Minute,
	needsNodes: true,
	hasData:    unlessUnchecked(cluster.UncheckedCSIVolumes),
	newChecks: func(d *diagnosis) checks {
		c := &pluginUnhealthyCheck{diagnosis: d, plugins: map[string]*pluginUse{}}
		return checks{group: c.noteGroup, cluster: c.checkPlugins}
	},
}

type pluginUnhealthyCheck struct {
	*diagnosis
	plugins map[string]*pluginUse // by ID
}

// pluginUse is what runs one plugin, and what needs it.
type pluginUse struct {
	id             string
	groups         []groupKey // that run it
	copiesByNodeID map[string][]pluginCopy

	users           []pluginUser
	volumes         []string
	usedOnNodeIDs   map[string]bool
	needsController bool
}

// pluginUser is a group that asks for a volume of a plugin.
type pluginUser struct {
	key    groupKey
	allocs []*cluster.Alloc
}

func (c *pluginUnhealthyCheck) plugin(id string) *pluginUse {
	if c.plugins[id] == nil {
		c.plugins[id] = &pluginUse{id: id, copiesByNodeID: map[string][]pluginCopy{}, usedOnNodeIDs: map[string]bool{}}
	}
	return c.plugins[id]
}

func (c *pluginUnhealthyCheck) noteGroup(g *groupState) {
	if g.spec == nil || !g.wantsAllocs() || (g.job.Type.IsBatch() && g.job.Status == cluster.JobDead) {
		return
	}
	for i := range g.spec.Tasks {
		if task := &g.spec.Tasks[i]; task.CSIPluginID != "" {
			c.plugin(task.CSIPluginID).addRunner(g, task.Name)
		}
	}
	for _, wanted := range g.spec.Volumes {
		for index := range g.spec.Count {
			if volume := c.snap.CSIVolumeOf(g.key, wanted, index); volume != nil {
				c.plugin(volume.PluginID).addUser(g, volume)
			}
			if !wanted.PerAlloc {
				break
			}
		}
	}
}

func (p *pluginUse) addRunner(g *groupState, task string) {
	p.groups = append(p.groups, groupKey{job: g.key, group: g.name})
	for _, a := range g.allocs {
		if !a.IsTerminal() && !a.IsMeantToStop() {
			p.copiesByNodeID[a.NodeID] = append(p.copiesByNodeID[a.NodeID], pluginCopy{alloc: a, task: task})
		}
	}
}

func (p *pluginUse) addUser(g *groupState, volume *cluster.CSIVolume) {
	p.volumes = append(p.volumes, volume.ID)
	p.needsController = p.needsController || volume.ControllerRequired
	key := groupKey{job: g.key, group: g.name}
	if len(p.users) > 0 && p.users[len(p.users)-1].key == key {
		return
	}
	p.users = append(p.users, pluginUser{key: key, allocs: g.allocs})
	for _, a := range g.allocs {
		if !a.IsTerminal() {
			p.usedOnNodeIDs[a.NodeID] = true
		}
	}
}

func (c *pluginUnhealthyCheck) checkPlugins() {
	if len(c.snap.Nodes()) == 0 {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(c.plugins)) {
		p := c.plugins[id]
		if len(p.users) == 0 {
			continue
		}
		health, isKnown := c.pluginHealthOf(p)
		if isKnown && (health.isDown || len(health.faults) > 0) {
			c.reportPlugin(p, health)
		}
	}
}

func (c *pluginUnhealthyCheck) reportPlugin(p *pluginUse, health pluginHealth) {
	symptoms := c.findSymptoms(p, health)
	var since time.Time
	for _, fault := range health.faults {
		since = earlier(since, fault.since)
	}
	since = firstNonZero(since, health.changedAt)
	if since.IsZero() && len(symptoms) > 0 {
		since = symptoms[0].Since
	}
	if len(symptoms) == 0 && c.isTooRecent(PluginUnhealthy, since) {
		return
	}
	job, isPluginsJob := p.subjectJob(health)
	f := c.report(PluginUnhealthy, p.id, job.Subject(), since)
	f.Job = job
	c.setSeverityAfterWait(f, Warning)

	f.Summary = "CSI plugin " + p.id + " works on no node"
	if !health.isDown {
		where := listTextFunc(health.faults, func(fault pluginFault) string { return fault.node.Name })
		if len(health.faults) > 1 {
			where = human.Count(len(health.faults), "node")
		}
		f.Summary = "CSI plugin " + p.id + " fails on " + where
	}
	volumes := slices.Compact(slices.Sorted(slices.Values(p.volumes)))
	users := listTextFunc(p.users, func(u pluginUser) string { return u.key.job.GroupName(u.key.group) })
	f.addCause(0, "the %s, and its %s %s %s needed by %s", f.Summary,
		human.Plural(len(volumes), "volume", "volumes"), listText(volumes), human.Plural(len(volumes), "is", "are"), users)
	c.explainPlugin(f, p, health, isPluginsJob)
	for _, symptom := range symptoms {
		symptom.causeIDs = slices.Insert(symptom.causeIDs, 0, f.ID)
	}
}

// subjectJob is the job that runs the plugin or last ran it, or failing that one that needs it.
func (p *pluginUse) subjectJob(health pluginHealth) (job cluster.JobKey, isPluginsJob bool) {
	switch {
	case len(health.faults) > 0 && health.faults[0].copy.alloc != nil:
		return health.faults[0].copy.alloc.JobKey(), true
	case len(p.groups) > 0:
		return p.groups[0].job, true
	case health.lastAlloc != nil:
		return health.lastAlloc.JobKey(), true
	}
	return p.users[0].key.job, false
}

func (c *pluginUnhealthyCheck) explainPlugin(f *Finding, p *pluginUse, health pluginHealth, isPluginsJob bool) {
	f.Fix = jobStatusFix(f.Job, "get the plugin's job "+f.Job.String()+" running where the volumes are used")
	switch {
	case !isPluginsJob:
		f.addCause(1, "no job that drover can read has a csi_plugin block with that id")
		f.Fix = Fix{Summary: "run the job of the plugin " + p.id, Command: NomadCommand("plugin status", "", p.id)}
	case len(p.groups) == 0:
		f.addCause(1, "its job %s has been stopped, or no longer runs it", f.Job)
		f.Fix.Summary = "run the plugin's job " + f.Job.String() + " again"
	case len(health.faults) == 0 && p.needsController:
		f.addCause(1, "it needs a healthy controller and a healthy node plugin; its job is %s", f.Job)
	default:
		f.addCause(1, "its job is %s", f.Job)
	}
	for i, fault := range firstFew(health.faults) {
		c.explainFault(f, fault)
		if i == 0 && fault.copy.alloc != nil {
			f.Fix = readLogsFix(fault.copy.alloc, fault.copy.task, "cure what the plugin's log reports; Nomad then tries the volumes again")
		}
	}
	for _, group := range p.groups {
		cause := cmp.Or(c.groupFindings[group].cause, c.find(SystemJobMissing, group.job.Path()+"/"+group.group))
		if cause != nil {
			f.makeSymptomOf(cause)
			return
		}
	}
	if len(health.faults) == 0 && len(p.groups) > 0 && health.closedNode != nil {
		c.explainClosedNode(f, health.closedNode)
	}
}

// explainClosedNode is for a plugin that went away with the node that ran it.
func (c *pluginUnhealthyCheck) explainClosedNode(f *Finding, node *cluster.Node) {
	switch {
	case node.Status != cluster.NodeReady:
		f.addCause(1, "it ran on %s, which is %s", node.Name, node.Status)
		f.Fix = nodeStatusFix(node.ID, "bring "+node.Name+" back, or run the plugin on another node")
		f.foldUnder(findingID(NodeDown, node.ID))
	case node.Draining:
		f.addCause(1, "it ran on %s, which is draining", node.Name)
		f.Fix = cancelDrainFix(node, "run the plugin on another node, or cancel the drain of "+node.Name)
		f.foldUnder(findingID(DrainStalled, node.ID))
	default:
		f.addCause(1, "it ran on %s, which is ineligible", node.Name)
		f.Fix = makeEligibleFix(node)
		if ineligible := c.find(NodeIneligible, node.ID); ineligible != nil {
			ineligible.foldUnder(f.ID)
		}
	}
}

func (c *pluginUnhealthyCheck) explainFault(f *Finding, fault pluginFault) {
	a := fault.copy.alloc
	switch {
	case a == nil:
		f.addCause(1, "nothing runs it on %s, where work has its volumes", fault.node.Name)
		return
	case fault.state.ID != "":
		f.addCause(1, "%s has found it unhealthy for %s: %s", fault.node.Name, c.ageText(fault.since),
			human.Truncate(cmp.Or(fault.state.Description, "no reason given"), 300))
	case a.IsLive():
		f.addCause(1, "its task runs on %s, but has not answered as healthy on its socket, csi.sock in the csi_plugin block's mount_dir",
			fault.node.Name)
	default:
		f.addCause(1, "its task has not started on %s", fault.node.Name)
	}
	f.addAlloc(a)
}

// findSymptoms lists the findings about work that the plugin holds up.
func (c *pluginUnhealthyCheck) findSymptoms(p *pluginUse, health pluginHealth) []*Finding {
	isFaulty := map[string]bool{}
	for _, fault := range health.faults {
		isFaulty[fault.node.ID] = true
	}
	var symptoms []*Finding
	for _, user := range p.users {
		found := c.groupFindings[user.key]
		if found.blocked != nil && (health.isDown || isKeptOffByPlugin(found.blocked.survey, p.id, isFaulty)) {
			symptoms = append(symptoms, found.blocked.finding)
		}
		hasFailedToMount := false
		for _, a := range user.allocs {
			if !health.isDown && !isFaulty[a.NodeID] {
				continue
			}
			if pending := c.find(StuckPending, a.ID); pending != nil && !hasBegunTaskSetup(a) {
				symptoms = append(symptoms, pending)
			}
			failure, hasFailed := a.LastFailure()
			hasFailedToMount = hasFailedToMount || (hasFailed && strings.Contains(failure.Event.Message, "csi_hook"))
		}
		if hasFailedToMount && found.cause != nil {
			symptoms = append(symptoms, found.cause)
		}
	}
	return symptoms
}

// isKeptOffByPlugin reports whether a blocked group would fit on a node once its plugin worked.
func isKeptOffByPlugin(survey *fit.Survey, pluginID string, isFaulty map[string]bool) bool {
	return slices.ContainsFunc([]fit.Obstacle{fit.UnhealthyPlugin, fit.MissingPlugin}, func(obstacle fit.Obstacle) bool {
		set := survey.SetWithObstacle(obstacle)
		return set != nil && set.Detail == pluginID && len(set.Further) == 0 && isFaulty[set.Closest.ID]
	})
}
