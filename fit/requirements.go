package fit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"drover/cluster"
)

// CheckRequirements checks only what does not depend on the node's state or on
// other allocations: datacenter, pool, constraints, drivers, volumes, devices and networks.
func CheckRequirements(job *cluster.Job, group *cluster.Group, node *cluster.Node) Result {
	var result Result
	if result.checkRequirements(job, group, node) {
		result.accept()
	}
	return result
}

// accept sets Fits once every check has passed.
func (r *Result) accept() {
	if r.Unchecked != "" {
		r.Fits = cluster.CannotTell
		return
	}
	r.Fits = cluster.Yes
}

// checkRequirements, like every check method, records in r the obstacle that it
// finds or what it cannot check, and returns false if there is an obstacle.
func (r *Result) checkRequirements(job *cluster.Job, group *cluster.Group, node *cluster.Node) bool {
	if !r.checkDatacenter(job, node) || !r.checkPool(job, node) {
		return false
	}
	if job.Spec != nil && !r.checkConstraints(job.Spec.Constraints, node) {
		return false
	}
	if !r.checkConstraints(group.Constraints, node) {
		return false
	}
	for i := range group.Tasks {
		task := &group.Tasks[i]
		if !r.checkConstraints(task.Constraints, node) || !r.checkDriver(task.Driver, node) {
			return false
		}
	}
	for _, volume := range group.Volumes {
		if !r.checkVolume(volume, node) {
			return false
		}
	}
	for i := range group.Devices {
		if !r.checkDevice(group.Devices, i, node) {
			return false
		}
	}
	r.Unchecked = cmp.Or(group.Unmodelled, r.Unchecked)
	return r.checkNetwork(group, node)
}

func (r *Result) checkNetwork(group *cluster.Group, node *cluster.Node) bool {
	if !r.checkNetworkMode(group, node) {
		return false
	}
	for _, port := range group.Ports {
		if !r.checkHostNetwork(port, node) {
			return false
		}
	}
	return true
}

func (r *Result) checkDatacenter(job *cluster.Job, node *cluster.Node) bool {
	matches := func(pattern string) bool { return cluster.MatchGlob(pattern, node.Datacenter) }
	if len(job.Datacenters) == 0 || slices.ContainsFunc(job.Datacenters, matches) {
		return true
	}
	r.reject(WrongDatacenter, node.Datacenter)
	return false
}

func (r *Result) checkPool(job *cluster.Job, node *cluster.Node) bool {
	pool := cmp.Or(node.Pool, "default")
	if job.NodePool == "" || job.NodePool == "all" || job.NodePool == pool {
		return true
	}
	r.reject(WrongPool, pool)
	return false
}

func (r *Result) checkConstraints(constraints []cluster.Constraint, node *cluster.Node) bool {
	for _, c := range constraints {
		if c.Operand == operandDistinctHosts || c.Operand == operandDistinctProperty {
			continue // see checkDistinct
		}
		switch meetsConstraint(c, node) {
		case cluster.No:
			r.Constraint = c
			r.reject(UnmetConstraint, "")
			return false
		case cluster.CannotTell:
			r.Unchecked = "a constraint"
		case cluster.Yes:
		}
	}
	return true
}

func (r *Result) checkDriver(name string, node *cluster.Node) bool {
	if name == "" {
		return true
	}
	driver, isListed := node.Driver(name)
	if !isListed {
		// For a driver that reports no health, Nomad goes by an attribute.
		isEnabled, _ := strconv.ParseBool(node.Attributes["driver."+name])
		driver = cluster.Driver{Detected: isEnabled, Healthy: isEnabled}
	}
	switch {
	case len(node.Drivers) == 0:
		r.Unchecked = "drivers"
	case !driver.Detected:
		r.reject(MissingDriver, name)
		return false
	case !driver.Healthy:
		r.reject(UnhealthyDriver, name)
		return false
	}
	return true
}

func (r *Result) checkVolume(wanted cluster.Volume, node *cluster.Node) bool {
	if wanted.Type == cluster.VolumeTypeCSI {
		r.Unchecked = cmp.Or(r.Unchecked, cluster.UncheckedCSIVolumes)
		return true
	}
	for _, offered := range node.HostVolumes {
		if !allowsWrites(offered, wanted) {
			continue
		}
		if !wanted.PerAlloc && offered.Name == wanted.Source {
			return true
		}
		// A per_alloc volume is named SOURCE[INDEX].
		suffix, hasSource := strings.CutPrefix(offered.Name, wanted.Source)
		if wanted.PerAlloc && hasSource && strings.HasPrefix(suffix, "[") {
			r.Unchecked = cmp.Or(r.Unchecked, uncheckedPerAlloc)
			return true
		}
	}
	if !node.HasDetails {
		r.Unchecked = "host volumes"
		return true
	}
	r.reject(MissingVolume, wanted.Source)
	return false
}
