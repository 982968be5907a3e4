// Package fit_test compares drover's answers on what fits with what a real scheduler
// does. The server is real and the nodes are simulated, so no task runs.
package fit_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"golang.org/x/sync/errgroup"

	"drover/bench/rig"
	"drover/cluster"
	"drover/e2e/harness"
	"drover/nomad"
	"drover/sandbox"
	"drover/watch"
)

var (
	firstSeed  = flag.Int("seed", 0, "the seed of the first case")
	caseCount  = flag.Int("cases", 2*casesPerServer, "how many cases to run")
	showsCases = flag.Bool("show", false, "log each case that Nomad placed though drover said that it would not fit")
)

// casesPerServer share one scheduler configuration. Each has datacenters of its own.
const casesPerServer = 25

// lateTimeout is how long a placement that drover promised may come after the scheduler seems idle.
const lateTimeout = 20 * time.Second

type testCase struct {
	*generator
	nodes    []*rig.Node
	jobs     []*api.Job
	volumes  []*api.CSIVolume
	question *question
}

func newCase(r *rig.Rig, seed int) *testCase {
	c := &testCase{generator: newGenerator(seed, r.Nomad.Version)}
	for i := range 2 + c.IntN(5) {
		c.nodes = append(c.nodes, c.node(r, i))
	}
	for i := range 2 + c.IntN(pick(c.generator, 3, 7)) {
		c.jobs = append(c.jobs, c.job(i))
	}
	// Nomad knows of a plugin only once it has been healthy.
	if slices.ContainsFunc(c.nodes, func(n *rig.Node) bool { return n.CSINodePlugins[c.name].Healthy }) {
		c.volumes = c.csiVolumes()
	}
	return c
}

func TestFitAgreesWithTheScheduler(t *testing.T) {
	t.Parallel()
	counts := &tally{byOutcome: map[string]int{}}
	t.Cleanup(func() {
		t.Logf("\n%s", counts)
		if counts.byOutcome["all: fits, placed"] == 0 || counts.byOutcome["all: does not fit, not placed"] == 0 {
			t.Error("the cases do not include both answers")
		}
	})
	end := *firstSeed + *caseCount
	for seed := *firstSeed; seed < end; seed += casesPerServer {
		t.Run(fmt.Sprint("from seed ", seed), func(t *testing.T) {
			t.Parallel()
			runCases(t, seed, min(end, seed+casesPerServer), counts)
		})
	}
}

func runCases(t *testing.T, first, end int, counts *tally) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*harness.WaitTimeout)
	defer cancel()
	r, err := rig.Start(ctx, nil)
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, r.Close()) })
	var cases []*testCase
	for seed := first; seed < end; seed++ {
		cases = append(cases, newCase(r, seed))
	}
	round := first / casesPerServer
	config := api.SchedulerConfiguration{SchedulerAlgorithm: api.SchedulerAlgorithmBinpack}
	if round%4 >= 2 {
		config.SchedulerAlgorithm = api.SchedulerAlgorithmSpread
	}
	configure(ctx, t, r, config)
	before := fill(ctx, t, r, cases)
	config.PreemptionConfig.ServiceSchedulerEnabled = round%2 == 1
	configure(ctx, t, r, config)

	snap := readCluster(ctx, t, r)
	for _, c := range cases {
		c.question = c.ask(snap)
	}
	forEach(t, cases, func(c *testCase) error { return c.question.carryOut(ctx, r) })
	after := awaitOutcomes(ctx, t, r, cases)
	for _, c := range cases {
		c.judge(t, before, after, counts)
	}
}

func configure(ctx context.Context, t *testing.T, r *rig.Rig, config api.SchedulerConfiguration) {
	t.Helper()
	_, _, err := r.API.Operator().SchedulerSetConfiguration(&config, sandbox.WriteOptions(ctx, ""))
	harness.Must(t, err)
}

func forEach[T any](t *testing.T, items []T, do func(T) error) {
	t.Helper()
	var group errgroup.Group
	group.SetLimit(16)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	harness.Must(t, group.Wait())
}

// fill runs as much of the cases' jobs as Nomad places, and scales the rest away, so
// that no blocked evaluation takes room after drover has looked.
func fill(ctx context.Context, t *testing.T, r *rig.Rig, cases []*testCase) sandbox.Allocs {
	wanted := map[groupKey]int{}
	var nodes []*rig.Node
	for _, c := range cases {
		nodes = append(nodes, c.nodes...)
		for _, job := range c.jobs {
			for _, group := range job.TaskGroups {
				if *job.Type != api.JobTypeSystem {
					wanted[groupKey{*job.ID, *group.Name}] = *group.Count
				}
			}
		}
	}
	harness.Must(t, r.AddNodes(ctx, nodes))
	if isAtLeast(r.Nomad.Version, "1.6.0") {
		_, err := r.API.NodePools().Register(&api.NodePool{Name: otherPool}, sandbox.WriteOptions(ctx, ""))
		harness.Must(t, err)
	}
	forEach(t, cases, func(c *testCase) error { return c.register(ctx, r) })
	for {
		allocs, err := r.Settle(ctx)
		harness.Must(t, err)
		running := countRunning(allocs)
		// Nomad refuses two changes to one job at once.
		shortGroupOf := map[string]groupKey{}
		for key, count := range wanted {
			if running[key] < count {
				shortGroupOf[key.job] = key
			}
		}
		if len(shortGroupOf) == 0 {
			return allocs
		}
		for _, key := range shortGroupOf {
			wanted[key] = running[key]
		}
		forEach(t, slices.Collect(maps.Values(shortGroupOf)), func(key groupKey) error { return scale(ctx, r, key, wanted[key]) })
	}
}

func (c *testCase) register(ctx context.Context, r *rig.Rig) error {
	for _, volume := range c.volumes {
		// CSIVolumes.Register expects a reply, which older servers do not send.
		request := api.CSIVolumeRegisterRequest{Volumes: []*api.CSIVolume{volume}}
		if _, err := r.API.Raw().Write("/v1/volume/csi/"+volume.ID, request, nil, sandbox.WriteOptions(ctx, "")); err != nil {
			return fmt.Errorf("%s: %w", volume.ID, err)
		}
	}
	for _, job := range c.jobs {
		if _, _, err := r.API.Jobs().Register(job, sandbox.WriteOptions(ctx, "")); err != nil {
			return fmt.Errorf("%s: %w", *job.ID, err)
		}
	}
	return nil
}

// readCluster reads it as drover's commands do.
func readCluster(ctx context.Context, t *testing.T, r *rig.Rig) *cluster.Snapshot {
	client, err := nomad.New(nomad.Config{Address: r.Addr, ReadOnly: true})
	harness.Must(t, err)
	defer client.Close()
	snap, err := watch.OnceToPlan(ctx, client, watch.Options{})
	harness.Must(t, err)
	return snap
}

func awaitOutcomes(ctx context.Context, t *testing.T, r *rig.Rig, cases []*testCase) sandbox.Allocs {
	var allocs sandbox.Allocs
	settleUntil := func(waitCtx context.Context, isDone func(*question) bool) error {
		return sandbox.Await(waitCtx, "Nomad to act", func() (bool, error) {
			var err error
			allocs, err = r.Settle(ctx)
			return err == nil && !slices.ContainsFunc(cases, func(c *testCase) bool { return !isDone(c.question) }), err
		})
	}
	harness.Must(t, settleUntil(ctx, func(q *question) bool { return q.hasBegun(allocs) }))
	lateCtx, cancel := context.WithTimeout(ctx, lateTimeout)
	defer cancel()
	// judge reports the cases for which this wait fails.
	_ = settleUntil(lateCtx, func(q *question) bool { return q.packing.Fits != cluster.Yes || q.isPlaced(allocs) })
	harness.Must(t, ctx.Err())
	return allocs
}
