package rules

import (
	"strconv"
	"testing"

	"drover/cluster"
)

// largeWorld builds a healthy cluster of 1,500 nodes, with 20 copies of each service,
// a registration for each copy, and three system jobs.
func largeWorld(allocs int) *world {
	w := &world{Status: cluster.NewBuilder().Status, now: now}
	for i := range 1500 {
		w.node("node" + strconv.Itoa(i)).Capacity = cluster.Resources{CPU: 64000, MemoryMB: 64000}
	}
	for i := range 3 {
		agent := w.job("agent"+strconv.Itoa(i), cluster.SystemJob, 1, 64)
		for _, node := range w.nodes {
			w.run(agent, 0, node)
		}
	}
	for i := 0; len(w.allocs) < allocs; i++ {
		job := w.job("service"+strconv.Itoa(i), cluster.ServiceJob, 20, 256)
		w.deploy(job, cluster.DeploymentSuccessful, day, 20)
		w.eval(job, cluster.EvalComplete, day)
		for index := range 20 {
			a := w.run(job, index, w.nodes[len(w.allocs)%len(w.nodes)])
			w.services = append(w.services, &cluster.Service{ID: w.id(), Name: job.ID, Namespace: job.Namespace, JobID: job.ID, AllocID: a.ID})
		}
	}
	return w
}

func BenchmarkEvaluate(b *testing.B) {
	for _, c := range []struct {
		name   string
		allocs int
		setup  func(*world)
	}{
		{"30000/healthy", 30_000, func(*world) {}},
		{"100000/healthy", 100_000, func(*world) {}},
		{"100000/5000 findings", 100_000, func(w *world) {
			for i := range 1000 {
				copies := w.allocs[4500+80*i:]
				kill(copies[0], hour, minute)
				restart(copies[20], exit3, 3*minute, 2*minute, minute)
				crash(copies[40], hour, 1)
			}
		}},
		{"100000/1500 blocked jobs", 100_000, func(w *world) {
			for i := range 1500 {
				w.blockedJob("big"+strconv.Itoa(i), 60000+i)
			}
		}},
		{"100000/500 nodes down", 100_000, func(w *world) {
			for _, node := range w.nodes[:500] {
				w.down(node, hour)
			}
			w.services = nil
		}},
		{"100000/500 nodes draining", 100_000, func(w *world) {
			for _, node := range w.nodes[:500] {
				drain(node, hour)
			}
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			w := largeWorld(c.allocs)
			c.setup(w)
			snap, found := w.snapshot(), 0
			b.ReportAllocs()
			for b.Loop() {
				found = len(Evaluate(snap, now, Options{}).byID)
			}
			b.ReportMetric(float64(found), "findings")
		})
	}
}
