package cluster

import (
	"cmp"
	"strconv"
)

// storageTables hold CSI volumes, and claims on sticky host volumes. The health of
// a CSI plugin is in Node.CSIPlugins.
type storageTables struct {
	csiVolumes     tableData[VolumeKey, CSIVolume]
	stickyClaims   tableData[JobKey, StickyClaims]
	dynamicVolumes tableData[string, DynamicVolume]
}

// The values of Volume.Type.
const (
	VolumeTypeHost = "host"
	VolumeTypeCSI  = "csi"
)

// SourceFor is the name of the volume that the allocation with an index gets.
func (v Volume) SourceFor(index int) string {
	if v.PerAlloc {
		return v.Source + "[" + strconv.Itoa(index) + "]"
	}
	return v.Source
}

// VolumeKey names a CSI volume.
type VolumeKey struct{ Namespace, ID string }

// CSIVolume is a registered CSI volume.
type CSIVolume struct {
	Namespace, ID      string
	PluginID           string
	ControllerRequired bool
	// AccessMode is that of its present claims, and empty without any.
	AccessMode  string
	WriterCount int
	Topologies  []Labels // from which it can be reached; none for everywhere

	// HasClaims means that Readers and Writers have been read, as they are while
	// work waits for the volume. They are the IDs of the allocations with a claim,
	// which may have ended or been collected.
	HasClaims        bool
	Readers, Writers []string
	Capabilities     []VolumeCapability // read with the claims

	ModifyIndex uint64
}

// CSIVolumeTable holds the CSI volumes, while some job uses one.
var CSIVolumeTable = &Table[VolumeKey, CSIVolume]{
	Key:   (*CSIVolume).Key,
	field: func(s *Snapshot) *tableData[VolumeKey, CSIVolume] { return &s.storage.csiVolumes },
	compare: func(x, y *CSIVolume) int {
		return cmp.Or(cmp.Compare(x.ID, y.ID), cmp.Compare(x.Namespace, y.Namespace))
	},
}

// Key names the volume.
func (v *CSIVolume) Key() VolumeKey { return VolumeKey{Namespace: v.Namespace, ID: v.ID} }

// CSIVolumeOf finds the CSI volume that a job's allocation with an index asks for, or returns nil.
func (s *Snapshot) CSIVolumeOf(job JobKey, wanted Volume, index int) *CSIVolume {
	if wanted.Type != VolumeTypeCSI {
		return nil
	}
	return CSIVolumeTable.Get(s, VolumeKey{Namespace: job.Namespace, ID: wanted.SourceFor(index)})
}

// ClaimsThatExclude lists the allocations whose claims leave none for a new reader or writer.
func (v *CSIVolume) ClaimsThatExclude(readOnly bool) []string {
	switch {
	case v.AccessMode == "single-node-reader-only" && readOnly:
		return v.Readers
	case v.AccessMode == "single-node-writer" && readOnly && len(v.Writers) == 0:
		return v.Readers
	case v.AccessMode == "single-node-writer", v.AccessMode == "multi-node-single-writer" && !readOnly:
		return v.Writers
	}
	return nil
}

// StickyClaims are all the claims of one job on sticky host volumes.
type StickyClaims struct {
	Job    JobKey
	Claims []StickyClaim
}

// StickyClaim ties a group to one dynamic host volume. It outlives the allocation that made it.
type StickyClaim struct {
	ID                   string
	Group                string
	VolumeID, VolumeName string
}

// StickyClaimsTable holds the claims of the jobs that have a sticky volume and cannot be placed.
var StickyClaimsTable = &Table[JobKey, StickyClaims]{
	Key:     func(c *StickyClaims) JobKey { return c.Job },
	field:   func(s *Snapshot) *tableData[JobKey, StickyClaims] { return &s.storage.stickyClaims },
	compare: func(x, y *StickyClaims) int { return x.Job.Compare(y.Job) },
}

// What Status.Unchecked calls the parts of storage.
const (
	UncheckedCSIVolumes   = "CSI volumes"
	UncheckedStickyClaims = "sticky volume claims"
)
