package rules

import (
	"cmp"
	"slices"

	"drover/cluster"
	"drover/human"
)

func (d *diagnosis) noteDrivers(g *groupState) {
	if g.spec == nil || !g.wanted() || g.spec.Count == 0 || g.job.Type.Finite() && g.job.Status == cluster.JobDead {
		return
	}
	for i := range g.spec.Tasks {
		d.drivers = addOnce(d.drivers, g.spec.Tasks[i].Driver)
	}
}

// driverUnhealthy reports a task driver that has stopped working. One that was
// never installed is undetected and unhealthy on every node, and is no fault.
func (d *diagnosis) driverUnhealthy(node *cluster.Node) {
	if node.Status != cluster.NodeReady {
		return
	}
	for i := range node.Drivers {
		driver := &node.Drivers[i]
		if driver.Detected && driver.Healthy {
			continue
		}
		needed := slices.Contains(d.drivers, driver.Name)
		var users []*cluster.Alloc
		if needed {
			users = d.driverUsers(node, driver.Name)
		}
		if driver.Detected || len(users) > 0 {
			d.reportDriver(node, driver, users, needed)
		}
	}
}

func (d *diagnosis) driverUsers(node *cluster.Node, name string) []*cluster.Alloc {
	var users []*cluster.Alloc
	for _, a := range d.snap.NodeAllocs(node.ID) {
		if a.Terminal() {
			continue
		}
		if spec, exact := d.snap.SpecOf(a); exact && slices.ContainsFunc(spec.Tasks, func(t cluster.TaskSpec) bool { return t.Driver == name }) {
			users = append(users, a)
		}
	}
	return users
}

func (d *diagnosis) reportDriver(node *cluster.Node, driver *cluster.Driver, users []*cluster.Alloc, needed bool) {
	f := d.report(DriverUnhealthy, node.ID+"/"+driver.Name, node.Subject(), driver.Updated)
	f.NodeID = node.ID
	state := "unhealthy"
	if !driver.Detected {
		state = "no longer detected"
	}
	description := cmp.Or(human.Truncate(driver.Description, 240), state)
	f.Summary = driver.Name + ": " + human.Truncate(description, 60)
	f.say(0, "the driver %s on %s is %s: %s", driver.Name, node.Name, state, description)
	switch {
	case len(users) > 0:
		f.say(1, "%s there %s it: %s", human.Count(len(users), "allocation"), human.Plural(len(users), "uses", "use"),
			listOf(len(users), func(i int) string { return users[i].QualifiedName() }))
	case needed:
		f.say(1, "jobs that need it cannot be placed there")
	default:
		f.say(1, "no job needs it")
	}
	for _, a := range users {
		f.pointAt(a)
	}
	if needed {
		d.rank(f, Warning)
	}
	f.Fix = lookAtNode(node.ID, "restart or repair "+driver.Name+" on "+node.Name+"; drain the node if that fails")
	d.groupWith(f, driver.Name+"/"+driver.Description)
}
