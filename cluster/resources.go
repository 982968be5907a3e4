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

// Device is a number of devices of one kind. An ask names it "gpu",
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

// Peak adds up the resources of a group's tasks as Nomad's scheduler does:
// tasks that never run at the same time share CPU and memory.
type Peak struct{ before, during, after, fixed Resources }

// Add counts one task.
func (p *Peak) Add(role Role, r Resources) {
	shared := Resources{CPU: r.CPU, MemoryMB: r.MemoryMB}
	r.MemoryMB = 0
	if r.Cores > 0 {
		shared.CPU = 0
	} else {
		r.CPU = 0
	}
	p.fixed = p.fixed.Plus(r)
	switch role {
	case RolePrestart:
		p.before = p.before.Plus(shared)
	case RoleSidecar:
		p.before, p.during = p.before.Plus(shared), p.during.Plus(shared)
	case RolePoststop:
		p.after = p.after.Plus(shared)
	default:
		p.during = p.during.Plus(shared)
	}
}

// Total is what the tasks counted so far need together.
func (p *Peak) Total() Resources {
	return p.fixed.Plus(Resources{
		CPU:      max(p.before.CPU, p.during.CPU, p.after.CPU),
		MemoryMB: max(p.before.MemoryMB, p.during.MemoryMB, p.after.MemoryMB),
	})
}
