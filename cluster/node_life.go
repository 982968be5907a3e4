package cluster

import (
	"slices"
	"time"
)

// uptimeTolerance allows for whole seconds, and for the age of a node's sample.
const uptimeTolerance = 3 * time.Second

// NodeLife is what shows later whether a node has rebooted or its agent has
// restarted. Nomad has no boot ID, and a quick reboot never shows as down.
type NodeLife struct {
	ReadAt        time.Time `json:"read_at"`     // on the servers' clock
	MeasuredAt    time.Time `json:"measured_at"` // on the node's clock
	UptimeSeconds int64     `json:"uptime"`      // 0 if the node cannot measure it
	// DriversUpdated is by name. An agent stamps every driver when it starts.
	DriversUpdated map[string]time.Time `json:"drivers_updated"`
	HealthyDrivers []string             `json:"healthy_drivers"`
	// DriverEventAt is when the health of a driver last changed, which stamps that driver too.
	DriverEventAt time.Time `json:"driver_event_at,omitzero"`
	Version       string    `json:"version"`
}

// LifeOf takes a node that was read by ID, and its usage.
func LifeOf(n *Node, usage NodeUsage, now time.Time) NodeLife {
	life := NodeLife{
		ReadAt: now, MeasuredAt: usage.MeasuredAt, UptimeSeconds: int64(usage.Uptime.Seconds()),
		DriversUpdated: map[string]time.Time{}, Version: n.Version,
	}
	for _, driver := range n.Drivers {
		life.DriversUpdated[driver.Name] = driver.Updated
		if driver.Healthy {
			life.HealthyDrivers = append(life.HealthyDrivers, driver.Name)
		}
	}
	for _, event := range n.Events {
		if event.Subsystem == "Driver" {
			life.DriverEventAt = event.Time
		}
	}
	return life
}

// Uptime is how long the machine had been up.
func (l NodeLife) Uptime() time.Duration { return time.Duration(l.UptimeSeconds) * time.Second }

// HasRebootedSince is not misled by a node's clock that was stepped, or by an old sample.
func (l NodeLife) HasRebootedSince(before NodeLife) bool {
	if l.UptimeSeconds == 0 || before.UptimeSeconds == 0 {
		return false
	}
	if l.Uptime() < before.Uptime() {
		return true
	}
	// A node that had only just booted may have been up for longer by now.
	gained := l.Uptime() - before.Uptime()
	elapsed := l.ReadAt.Sub(before.ReadAt)
	hasBootTimeMoved := gained+uptimeTolerance < l.MeasuredAt.Sub(before.MeasuredAt)
	return hasBootTimeMoved && gained+uptimeTolerance < elapsed && l.Uptime() < elapsed+uptimeTolerance
}

// HasAgentRestartedSince is not misled by one driver whose health has changed.
func (l NodeLife) HasAgentRestartedSince(before NodeLife) bool {
	if l.Version != before.Version || l.HasRebootedSince(before) {
		return true
	}
	for name, updated := range l.DriversUpdated {
		if updated.Equal(before.DriversUpdated[name]) {
			return false
		}
	}
	if len(l.DriversUpdated) == 1 {
		return !l.DriverEventAt.After(before.DriverEventAt)
	}
	return len(l.DriversUpdated) > 1
}

// DriversLostSince names the drivers that were healthy, and are not now.
func (l NodeLife) DriversLostSince(before NodeLife) []string {
	isHealthy := func(name string) bool { return slices.Contains(l.HealthyDrivers, name) }
	return slices.DeleteFunc(slices.Clone(before.HealthyDrivers), isHealthy)
}
