package fit_test

import (
	"fmt"

	"github.com/hashicorp/nomad/api"
)

const otherPool = "other"

func (g *generator) job(number int) *api.Job {
	id := fmt.Sprint(g.name, "-job", number)
	job := &api.Job{
		ID:          &id,
		Type:        new(api.JobTypeService),
		Priority:    new(pick(g, 20, 50, 50, 55, 80)),
		Datacenters: []string{g.name + "-a", g.name + "-b"},
	}
	// The first job is always a service, so that there is one to ask about.
	if number > 0 && g.chance(20) {
		job.Type = new(pick(g, api.JobTypeBatch, api.JobTypeSystem))
	}
	if g.uses(placesAndPools, 40) {
		job.Datacenters = []string{g.name + pick(g, "-a", "-b", "-*")}
	}
	if g.uses(placesAndPools, 50) {
		job.NodePool = new(pick(g, otherPool, "all", "all"))
	}
	job.Constraints = g.constraints(*job.Type, 20)
	for i := range pick(g, 1, 1, 1, 2) {
		job.AddTaskGroup(g.group(*job.Type, fmt.Sprint("group", i)))
	}
	return job
}

func (g *generator) constraints(jobType string, percent int) []*api.Constraint {
	var all []*api.Constraint
	if g.uses(constraints, percent) {
		all = append(all, g.attributeConstraint())
	}
	if jobType != api.JobTypeSystem && g.uses(distinct, percent) {
		all = append(all, pick(g,
			api.NewConstraint("", "distinct_hosts", "true"),
			api.NewConstraint("", "distinct_hosts", pick(g, "", "false")),
			api.NewConstraint("${meta.rack}", "distinct_property", pick(g, "", "2")),
			api.NewConstraint("${meta.tags}", "distinct_property", "2"),
		))
	}
	return all
}

func (g *generator) attributeConstraint() *api.Constraint {
	return pick(g,
		api.NewConstraint("${node.class}", pick(g, "=", "!="), "large"),
		api.NewConstraint("${node.unique.name}", pick(g, "=", "!=", "!="), g.name+"-node0"),
		api.NewConstraint("${meta.rack}", "regexp", "r[12]"),
		api.NewConstraint("${meta.size}", pick(g, "<", "<=", ">", ">="), pick(g, "9", "3.5")),
		api.NewConstraint("${meta.release}", pick(g, "version", "semver"), pick(g, ">= 1.3.0", "< 2.0.0", ">= 1.0, < 1.5")),
		api.NewConstraint("${meta.tags}", pick(g, "set_contains", "set_contains_any"), pick(g, "ssd", "fast,ssd")),
		api.NewConstraint("${meta.tags}", pick(g, "is_set", "is_not_set"), ""),
		api.NewConstraint("${meta.tags}", "!=", "ssd"),
	)
}

func (g *generator) group(jobType, name string) *api.TaskGroup {
	group := api.NewTaskGroup(name, 1)
	if jobType != api.JobTypeSystem {
		group.Count = new(1 + g.IntN(4))
	}
	if jobType != api.JobTypeBatch {
		group.Update = &api.UpdateStrategy{MaxParallel: new(0)} // no deployments
	}
	if jobType == api.JobTypeService {
		group.Migrate = &api.MigrateStrategy{MaxParallel: new(100)} // a drain moves every copy at once
	}
	group.Constraints = g.constraints(jobType, 50)
	group.EphemeralDisk = &api.EphemeralDisk{SizeMB: new(pick(g, 150, 300, 1000)), Sticky: new(g.chance(10))}
	group.AddTask(g.task("main"))
	for i := range 3 {
		if g.uses(lifecycles, 50) {
			task := g.task(fmt.Sprint("helper", i))
			hook := pick(g, "prestart", "poststart", "poststop")
			task.Lifecycle = &api.TaskLifecycle{Hook: hook, Sidecar: hook != "poststop" && g.chance(50)}
			group.AddTask(task)
		}
	}
	if network := g.network(); network.Mode != "" || len(network.ReservedPorts)+len(network.DynamicPorts) > 0 {
		group.Networks = []*api.NetworkResource{network}
	}
	group.Volumes = g.volumes(jobType)
	return group
}

func (g *generator) task(name string) *api.Task {
	task := api.NewTask(name, "docker").SetConfig("image", "app:1.0")
	if g.uses(drivers, 50) {
		task.Driver = "java"
	}
	task.Resources = &api.Resources{CPU: new(pick(g, 100, 250, 500, 1000)), MemoryMB: new(pick(g, 64, 256, 512, 1024))}
	if g.uses(cores, 40) {
		task.Resources.CPU = nil
		task.Resources.Cores = new(pick(g, 1, 1, 2))
	}
	if g.uses(constraints, 10) {
		task.Constrain(g.attributeConstraint())
	}
	if g.uses(devices, 50) {
		device := &api.RequestedDevice{Name: pick(g, "gpu", "acme/gpu", "acme/gpu/large"), Count: new(pick[uint64](g, 1, 1, 2))}
		if g.chance(30) {
			device.Constraints = []*api.Constraint{api.NewConstraint("${device.attr.memory}", pick(g, ">=", "<"), "4 GiB")}
		}
		task.Resources.Devices = []*api.RequestedDevice{device}
	}
	return task
}

func (g *generator) network() *api.NetworkResource {
	network := &api.NetworkResource{}
	if g.uses(networkModes, 60) {
		network.Mode = pick(g, "bridge", "cni/mesh", "none")
	}
	port := func(label string, number int) api.Port {
		port := api.Port{Label: label, Value: number}
		if g.uses(hostNetworks, 60) {
			port.HostNetwork = pick(g, "public", "public", "${meta.network}")
		}
		return port
	}
	if g.uses(ports, 40) || g.uses(hostNetworks, 40) {
		static := port("static", pick(g, 80, 443, 8080, 20001))
		static.IgnoreCollision = network.Mode == "" && g.chance(15)
		network.ReservedPorts = []api.Port{static}
	}
	for i := range 2 {
		if g.uses(ports, 50) || g.uses(hostNetworks, 30) {
			network.DynamicPorts = append(network.DynamicPorts, port(fmt.Sprint("dynamic", i), 0))
		}
	}
	return network
}

func (g *generator) volumes(jobType string) map[string]*api.VolumeRequest {
	volumes := map[string]*api.VolumeRequest{}
	if g.uses(hostVolumes, 60) {
		volume := &api.VolumeRequest{Name: "host", Type: "host", Source: "data", ReadOnly: g.chance(40)}
		if jobType != api.JobTypeSystem && g.chance(30) && isAtLeast(g.nomad, "1.6.0") {
			volume.Source = "shard"
			volume.PerAlloc = true
		}
		volumes[volume.Name] = volume
	}
	if g.uses(csiVolumes, 60) {
		volumes["csi"] = &api.VolumeRequest{
			Name: "csi", Type: "csi", Source: g.csiVolumeID(g.IntN(csiVolumeCount)), ReadOnly: g.chance(50),
			AccessMode:     string(api.CSIVolumeAccessModeMultiNodeMultiWriter),
			AttachmentMode: string(api.CSIVolumeAttachmentModeFilesystem),
		}
	}
	return volumes
}
