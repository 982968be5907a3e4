package cluster

import "slices"

// Resources is an amount of a node: what a group asks for, what an allocation
// holds, or what a node offers.
type Resources struct {
	CPU      int // MHz
	MemoryMB int
	DiskMB   int
	Cores    int   // reserved whole
	Ports    []int // asked for by number, held, or kept from jobs by the node
	Devices  []Device
}

// Device is a number of devices of one kind. A job names it "gpu",
// "nvidia/gpu" or "nvidia/gpu/model"; nodes and allocations use all three parts.
type Device struct {
	Name  string
	Count int
}

// Plus returns the sum of two amounts.
func (r Resources) Plus(o Resources) Resources {
	return Resources{
		CPU:      r.CPU + o.CPU,
		MemoryMB: r.MemoryMB + o.MemoryMB,
		DiskMB:   r.DiskMB + o.DiskMB,
		Cores:    r.Cores + o.Cores,
		Ports:    slices.Concat(r.Ports, o.Ports),
		Devices:  slices.Concat(r.Devices, o.Devices),
	}
}

// PeakResources adds up the resources of a group's tasks as Nomad's scheduler
// does: tasks that never run at the same time share CPU and memory.
type PeakResources struct {
	prestart, main, poststop Resources // CPU and memory in each phase
	unshared                 Resources // what is held through every phase
}

// Add counts one task.
func (p *PeakResources) Add(role Role, task Resources) {
	shared := Resources{MemoryMB: task.MemoryMB}
	unshared := task
	unshared.MemoryMB = 0
	// Reserved cores, and their MHz, are never shared.
	if task.Cores <= 0 {
		shared.CPU = task.CPU
		unshared.CPU = 0
	}
	p.unshared = p.unshared.Plus(unshared)
	switch role {
	case RolePrestart:
		p.prestart = p.prestart.Plus(shared)
	case RoleSidecar:
		p.prestart = p.prestart.Plus(shared)
		p.main = p.main.Plus(shared)
	case RolePoststop:
		p.poststop = p.poststop.Plus(shared)
	default:
		p.main = p.main.Plus(shared)
	}
}

// Total is what the tasks counted so far need together.
func (p *PeakResources) Total() Resources {
	return p.unshared.Plus(Resources{
		CPU:      max(p.prestart.CPU, p.main.CPU, p.poststop.CPU),
		MemoryMB: max(p.prestart.MemoryMB, p.main.MemoryMB, p.poststop.MemoryMB),
	})
}
