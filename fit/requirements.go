package fit

import (
	"cmp"
	"slices"
	"strings"

	"drover/cluster"
)

// CheckRequirements checks only what does not depend on the node's state or on
// other allocations: datacenter, pool, constraints, drivers, volumes and devices.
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
	for _, device := range group.Requested.Devices {
		if !r.checkDevice(device.Name, node) {
			return false
		}
	}
	if group.NetworkMode != "" && group.NetworkMode != "host" {
		r.Unchecked = UncheckedNetworkMode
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
	driver, _ := node.Driver(name)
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
		r.Unchecked = cluster.UncheckedCSIVolumes
		return true
	}
	for _, offered := range node.HostVolumes {
		if offered.ReadOnly && !wanted.ReadOnly {
			continue
		}
		if !wanted.PerAlloc && offered.Name == wanted.Source {
			return true
		}
		// A per_alloc volume is named SOURCE[INDEX].
		suffix, hasSource := strings.CutPrefix(offered.Name, wanted.Source)
		if wanted.PerAlloc && hasSource && strings.HasPrefix(suffix, "[") {
			r.Unchecked = "per_alloc volumes"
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

func (r *Result) checkDevice(name string, node *cluster.Node) bool {
	if !node.HasDetails {
		r.Unchecked = "devices"
		return true
	}
	if countDevices(node.Capacity.Devices, name) > 0 {
		return true
	}
	r.reject(MissingDevice, name)
	return false
}
