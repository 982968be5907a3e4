package fit_test

import (
	"fmt"
	"math/rand/v2"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/nomad/api"

	"drover/bench/rig"
)

// A feature is a part of the scheduler that a case uses heavily. A case has only a few,
// since with all at once almost nothing would fit.
type feature int

const (
	constraints feature = iota
	distinct
	drivers
	ports
	hostNetworks
	networkModes
	hostVolumes
	csiVolumes
	devices
	cores
	maxAllocs
	lifecycles
	placesAndPools
	featureCount
)

// generator makes one case from its seed.
type generator struct {
	*rand.Rand
	name     string // of the case, and the start of every name in it
	features map[feature]bool
	nomad    *version.Version
}

func newGenerator(seed int, nomad *version.Version) *generator {
	g := &generator{
		Rand:     rand.New(rand.NewPCG(uint64(seed), 0)),
		name:     fmt.Sprint("case", seed),
		features: map[feature]bool{},
		nomad:    nomad,
	}
	for range g.IntN(5) {
		g.features[feature(g.IntN(int(featureCount)))] = true
	}
	return g
}

func isAtLeast(nomad *version.Version, release string) bool {
	return nomad.GreaterThanOrEqual(version.Must(version.NewVersion(release)))
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) uses(f feature, percent int) bool { return g.features[f] && g.chance(percent) }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) node(r *rig.Rig, number int) *rig.Node {
	n := r.NewNode(fmt.Sprint(g.name, "-node", number), g.name+"-a")
	n.NodeClass = pick(g, "small", "large")
	n.Meta = map[string]string{
		"rack":    pick(g, "r1", "r2", "r3"),
		"release": pick(g, "1.2.0", "1.10.0", "2.0.0-beta"),
		"size":    pick(g, "9", "10", "2.5"),
		"network": pick(g, "default", "public"),
	}
	if g.chance(70) {
		n.Meta["tags"] = pick(g, "ssd", "ssd, fast", "fast,cheap")
	}
	if g.chance(5) {
		n.SchedulingEligibility = api.NodeSchedulingIneligible
	}
	if g.uses(placesAndPools, 30) {
		n.Datacenter = g.name + "-b"
	}
	if g.uses(placesAndPools, 30) {
		n.NodePool = otherPool
	}
	if g.uses(drivers, 80) {
		n.Drivers["java"] = api.DriverInfo{Detected: g.chance(90), Healthy: g.chance(80)}
	}
	g.setSize(n)
	g.setNetwork(n)
	g.setStorage(n)
	for _, model := range []string{"small", "large"} {
		if g.uses(devices, 60) {
			n.NodeResources.Devices = append(n.NodeResources.Devices, g.device(model))
		}
	}
	return n
}

func (g *generator) setSize(n *rig.Node) {
	n.SetCores(pick(g, 2, 4, 8), pick(g, 1000, 1500))
	n.NodeResources.Memory.MemoryMB = pick[int64](g, 2048, 3072, 4096, 8192)
	n.NodeResources.Disk.DiskMB = pick[int64](g, 3000, 20000)
	if g.chance(30) {
		n.ReservedResources.Cpu.CpuShares = 500
		n.ReservedResources.Memory.MemoryMB = pick[uint64](g, 1, 512)
		n.ReservedResources.Disk.DiskMB = 1000
	}
	if g.uses(maxAllocs, 80) {
		n.NodeMaxAllocs = 1 + g.IntN(5)
	}
}

func (g *generator) setNetwork(n *rig.Node) {
	if g.uses(ports, 40) {
		n.NodeResources.MaxDynamicPort = n.NodeResources.MinDynamicPort + 2 + g.IntN(6)
	}
	if g.uses(ports, 25) {
		n.ReservedResources.Networks.ReservedHostPorts = pick(g, "80", "22,440-450", "20000-20001")
	}
	if g.uses(ports, 20) {
		n.AddAddress("default", "127.0.0.2", "")
	}
	if g.uses(hostNetworks, 75) {
		n.AddAddress("public", pick(g, "127.0.0.1", "127.0.0.3"), pick(g, "", "", "443"))
	}
	if g.uses(networkModes, 70) {
		n.AddNetworkMode("bridge")
		n.Attributes["plugins.cni.version.bridge"] = pick(g, "1.5.0", "1.5.0", "1.5.0", "0.3.0")
		for _, plugin := range []string{"firewall", "host-local", "loopback", "portmap"} {
			n.Attributes["plugins.cni.version."+plugin] = "1.5.0"
		}
	}
	if g.uses(networkModes, 60) {
		n.AddNetworkMode("cni/mesh")
	}
}

func (g *generator) setStorage(n *rig.Node) {
	n.HostVolumes = map[string]api.HostVolumeInfo{}
	for _, name := range []string{"data", "shard[0]", "shard[1]", "shard[2]"} {
		if g.uses(hostVolumes, 70) {
			n.HostVolumes[name] = api.HostVolumeInfo{Path: "/srv", ReadOnly: g.chance(20)}
		}
	}
	if g.uses(csiVolumes, 85) {
		info := &api.CSINodeInfo{
			ID:                 n.Name,
			MaxVolumes:         pick[int64](g, 1, 2, 100),
			AccessibleTopology: &api.CSITopology{Segments: map[string]string{"zone": pick(g, "z1", "z1", "z2")}},
		}
		n.CSINodePlugins = map[string]api.CSIInfo{g.name: {PluginID: g.name, Healthy: g.chance(85), NodeInfo: info}}
	}
}

func (g *generator) device(model string) api.NodeDeviceResource {
	memory := map[string]int64{"small": 2048, "large": 16384}[model]
	device := api.NodeDeviceResource{
		Vendor: "acme", Type: "gpu", Name: model,
		Attributes: map[string]*api.Attribute{"memory": {IntVal: &memory, Unit: "MiB"}},
	}
	for i := range 1 + g.IntN(4) {
		device.Instances = append(device.Instances, &api.NodeDevice{ID: fmt.Sprint(model, i), Healthy: g.chance(85)})
	}
	return device
}

const csiVolumeCount = 3

// csiVolumes allow any number of writers, because simulated nodes make no claims.
func (g *generator) csiVolumes() []*api.CSIVolume {
	var volumes []*api.CSIVolume
	for i := range csiVolumeCount {
		volume := &api.CSIVolume{
			ID: g.csiVolumeID(i), Name: g.csiVolumeID(i), PluginID: g.name,
			RequestedCapabilities: []*api.CSIVolumeCapability{{
				AccessMode:     api.CSIVolumeAccessModeMultiNodeMultiWriter,
				AttachmentMode: api.CSIVolumeAttachmentModeFilesystem,
			}},
		}
		if g.chance(40) {
			volume.Topologies = []*api.CSITopology{{Segments: map[string]string{"zone": "z1"}}}
		}
		volumes = append(volumes, volume)
	}
	return volumes
}

func (g *generator) csiVolumeID(number int) string { return fmt.Sprint(g.name, "-volume", number) }
