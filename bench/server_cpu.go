package main

import (
	"context"
	"time"

	"drover/clock"
)

// dashboardCount is a team that has all left drover open.
const dashboardCount = 10

// serverCPU is what an idle server takes of one core, in percent.
type serverCPU struct{ alone, withDashboards float64 }

func (b *bench) measureServerCPU(ctx context.Context) (cpu serverCPU, err error) {
	b.logf("the server by itself, and with %d dashboards", dashboardCount)
	if err := b.awaitIdleServer(ctx); err != nil {
		return cpu, err
	}
	pid := b.rig.Servers[0].PID()
	before := cpuTime(pid)
	start := time.Now()
	if err := clock.Sleep(ctx, b.idleWindow); err != nil {
		return cpu, err
	}
	cpu.alone = 100 * (cpuTime(pid) - before).Seconds() / time.Since(start).Seconds()

	// Ten recordings would only slow the next program's start.
	p := b.droverProgram()
	p.args = []string{"-no-history"}
	var last *session
	for range dashboardCount {
		last, err = b.startAndLoad(ctx, p)
		if err != nil {
			return cpu, err
		}
		defer last.close()
	}
	idle, err := b.measureIdleUsage(ctx, last)
	cpu.withDashboards = idle.serverCPUPercent
	return cpu, err
}
