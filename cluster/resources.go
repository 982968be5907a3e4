package cluster

import "slices"

// Resources is an amount of a node: what a group asks for, what an allocation
// holds, or what a node offers.
type Resources struct {
	CPU      int // MHz
	MemoryMB int
	DiskMB   int
	Cores    int // reserved whole
	// Ports and Devices are those that an allocation holds. Groups and nodes have
	// fields of their own.
	Ports   []Port
	Devices []Device
	// OldSum is what Nomad before 1.9.4 counts on top of CPU and MemoryMB.
	OldSum Adjustment
}

// Adjustment is a difference in CPU and memory. It may be negative.
type Adjustment struct{ CPU, MemoryMB int32 }

// Device is a number of devices of one kind, named VENDOR/TYPE/MODEL.
type Device struct {
	Name  string
	Count int
}

// DeviceAsk is a task's device block. Its name is TYPE, VENDOR/TYPE or VENDOR/TYPE/MODEL.
type DeviceAsk struct {
	Name        string
	Count       int
	Constraints []Constraint
}

// NodeDevice is a node's healthy devices of one kind.
type NodeDevice struct {
	Device
	Attributes map[string]DeviceAttribute
}

// DeviceAttribute is a string, a bool or a float64. Only a number has a unit.
type DeviceAttribute struct {
	Value any
	Unit  string
}

// PeakResources adds up the resources of a group's tasks as Nomad's scheduler
// does: tasks that never run at the same time share CPU and memory.
type PeakResources struct {
	cpu, memoryMB amountByRole
	unshared      Resources // what is held through every phase
}

type amountByRole [RolePoststop + 1]int

func (a *amountByRole) peak() int {
	running := a[RoleMain] + a[RolePoststart] + a[RolePoststartSidecar]
	return max(a[RoleSidecar]+max(a[RolePrestart], running), a[RolePoststop])
}

// oldAdjustment is for Nomad before 1.9.4, which leaves out poststart tasks, and
// counts sidecars beside poststop tasks.
func (a *amountByRole) oldAdjustment() int32 {
	oldPeak := a[RoleSidecar] + max(a[RolePrestart], a[RoleMain], a[RolePoststop])
	return int32(oldPeak - a.peak())
}

// Add counts one task.
func (p *PeakResources) Add(role Role, task Resources) {
	p.memoryMB[role] += task.MemoryMB
	// Reserved cores, and their MHz, are never shared.
	if task.Cores > 0 {
		p.unshared.Cores += task.Cores
		p.unshared.CPU += task.CPU
	} else {
		p.cpu[role] += task.CPU
	}
	p.unshared.Ports = slices.Concat(p.unshared.Ports, task.Ports)
	p.unshared.Devices = slices.Concat(p.unshared.Devices, task.Devices)
}

// Total is what the tasks counted so far need together.
func (p *PeakResources) Total() Resources {
	total := p.unshared
	total.CPU += p.cpu.peak()
	total.MemoryMB = p.memoryMB.peak()
	total.OldSum = Adjustment{CPU: p.cpu.oldAdjustment(), MemoryMB: p.memoryMB.oldAdjustment()}
	return total
}
