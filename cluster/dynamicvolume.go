package cluster

import "cmp"

// DynamicVolume is what the servers know of a dynamic host volume, and its node does not say.
type DynamicVolume struct {
	ID, Namespace string
	// Capabilities is nil until the volume has been read by ID.
	Capabilities []VolumeCapability
	ModifyIndex  uint64
}

// VolumeCapability is one way in which a volume may be used.
type VolumeCapability struct{ AccessMode, AttachmentMode string }

// DynamicVolumeTable holds the dynamic host volumes whose names some job asks for.
var DynamicVolumeTable = &Table[string, DynamicVolume]{
	Key:     func(v *DynamicVolume) string { return v.ID },
	field:   func(s *Snapshot) *tableData[string, DynamicVolume] { return &s.storage.dynamicVolumes },
	compare: func(x, y *DynamicVolume) int { return cmp.Compare(x.ID, y.ID) },
}
