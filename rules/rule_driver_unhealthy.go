package rules

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
)

// DriverUnhealthy reports a task driver that has stopped working. One that was
// never installed is undetected and unhealthy on every node, and is no fault.
const DriverUnhealthy Rule = "driver-unhealthy"

var driverUnhealthyRule = Definition{
	Rule:  DriverUnhealthy,
	Title: "driver unhealthy",
	Wait:  2 * time.Minute,
	newChecks: func(d *diagnosis) checks {
		c := &driverUnhealthyCheck{diagnosis: d}
		return checks{group: c.noteNeededDrivers, node: c.checkNode}
	},
}

type driverUnhealthyCheck struct {
	*diagnosis
	neededDrivers []string // those that some job uses
}

// driverKey is the key of a finding about a node's driver.
func driverKey(nodeID, driver string) string { return nodeID + "/" + driver }

func (c *driverUnhealthyCheck) noteNeededDrivers(g *groupState) {
	if g.spec == nil || !g.wantsAllocs() || g.spec.Count == 0 {
		return
	}
	if g.job.Type.IsBatch() && g.job.Status == cluster.JobDead {
		return
	}
	for i := range g.spec.Tasks {
		if driver := g.spec.Tasks[i].Driver; !slices.Contains(c.neededDrivers, driver) {
			c.neededDrivers = append(c.neededDrivers, driver)
		}
	}
}

func (c *driverUnhealthyCheck) checkNode(node *cluster.Node) {
	if node.Status != cluster.NodeReady {
		return
	}
	for i := range node.Drivers {
		if driver := &node.Drivers[i]; !driver.Detected || !driver.Healthy {
			c.checkDriver(node, driver)
		}
	}
}

func (c *driverUnhealthyCheck) checkDriver(node *cluster.Node, driver *cluster.Driver) {
	isNeeded := slices.Contains(c.neededDrivers, driver.Name)
	var users []*cluster.Alloc
	if isNeeded {
		users = c.allocsUsingDriver(node, driver.Name)
	}
	if !driver.Detected && len(users) == 0 {
		return
	}
	f := c.report(DriverUnhealthy, driverKey(node.ID, driver.Name), node.Subject(), driver.Updated)
	f.NodeID = node.ID
	state := "unhealthy"
	if !driver.Detected {
		state = "no longer detected"
	}
	description := cmp.Or(human.Truncate(driver.Description, 240), state)
	f.Summary = driver.Name + ": " + human.Truncate(description, 60)
	if strings.HasSuffix(f.Summary, description) {
		f.addCause(0, "the driver %s on %s is %s, so Nomad places no work there that needs it", driver.Name, node.Name, state)
	} else {
		f.addCause(0, "the driver %s on %s is %s: %s", driver.Name, node.Name, state, description)
	}
	switch {
	case len(users) > 0:
		f.addCause(1, "%s there %s it: %s", human.Count(len(users), "allocation"),
			human.Plural(len(users), "uses", "use"), listTextFunc(users, (*cluster.Alloc).QualifiedName))
	case isNeeded:
		f.addCause(1, "jobs that need it cannot be placed there")
	default:
		f.addCause(1, "no job needs it")
	}
	for _, a := range users {
		f.addAlloc(a)
	}
	if isNeeded {
		c.setSeverityAfterWait(f, Warning)
	}
	f.Fix = nodeStatusFix(node.ID, "restart or repair "+driver.Name+" on "+node.Name+"; drain the node if that fails")
	c.foldWithSameKey(f, driver.Name+"/"+driver.Description)
}

func (c *driverUnhealthyCheck) allocsUsingDriver(node *cluster.Node, driver string) []*cluster.Alloc {
	usesDriver := func(t cluster.TaskSpec) bool { return t.Driver == driver }
	var users []*cluster.Alloc
	for _, a := range c.snap.NodeAllocs(node.ID) {
		if a.IsTerminal() {
			continue
		}
		if spec, isExact := c.snap.SpecOf(a); isExact && slices.ContainsFunc(spec.Tasks, usesDriver) {
			users = append(users, a)
		}
	}
	return users
}
