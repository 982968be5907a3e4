package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/clock"
	"drover/e2e/harness"
	"drover/sandbox"
)

// run is one seed, played on the cluster.
type run struct {
	script
	t *testing.T
	c *harness.Cluster
	// jobSuffix keeps this run's jobs apart from what earlier runs have left, as earlierAllocs does its directories.
	jobSuffix     string
	earlierAllocs map[string]bool
	// deployed is the truth once the jobs are deployed.
	deployed state

	witness witness
	// firstSeen holds a time for each process ID, and cache a cachedAnswer for each URL.
	firstSeen, cache sync.Map

	// background is the witness and the timers that end faults. Ending ctx ends them.
	background sync.WaitGroup
	ctx        context.Context
	cancel     context.CancelFunc

	// gate holds drover's requests back. It guards these fields, and those of the attempts.
	gate        sync.Mutex
	attempts    []*attempt
	moment      moment
	pending     []*strike
	struck      int
	excused     int
	holds       []interval
	lie         lie
	outageWatch *outageWatch
	// wasSecondNodeDrained is true if that was not drover's doing.
	wasSecondNodeDrained bool

	mu              sync.Mutex
	known           records
	wasDisabled     map[string]bool
	isClusterHarmed bool
	// hasLostNode is true once Nomad has shown a node as down.
	hasLostNode bool
	timeline    []string
}

// attempt is one drover process. A run has another after each that it kills.
type attempt struct {
	process    *harness.Process
	hasStarted chan struct{}
	stateDir   string
	wasKilled  atomic.Bool
	// toldOf holds the IDs in the answers that drover has had.
	toldOf sync.Map

	before   state
	approved time.Time
	requests []request
	stops    []stop
	charges  []charge
	isOver   bool
	result   harness.Result
}

func newRun(t *testing.T, c *harness.Cluster, s script, number int) *run {
	r := &run{
		script: s, t: t, c: c, jobSuffix: fmt.Sprintf("-%04d", number),
		pending: slices.Clone(s.strikes), wasDisabled: map[string]bool{},
		known: newRecords(), witness: witness{versions: map[string]string{}},
	}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	earlier := map[string]bool{}
	for _, dir := range r.readDirectories() {
		earlier[dir.alloc] = true
	}
	r.earlierAllocs = earlier
	return r
}

func (r *run) play() {
	term := r.raftTerm()
	r.stage()
	for {
		a := r.runDrover()
		truth := r.observe()
		r.notef("drover has exited with %d, after %d requests; in truth %v", a.result.Code, r.moment.requests, truth.copies)
		if !a.wasKilled.Load() {
			r.takeSample()
			r.noteUnplannedHarm(term)
			r.judgeExit(a, truth)
		}
		r.settleCharges(a)
		if !a.wasKilled.Load() {
			return
		}
	}
}

func (r *run) stage() {
	r.background.Go(func() { r.keepWitnessing(r.ctx) })
	r.background.Go(func() { r.keepProbing(r.ctx) })
	r.setOthersEligible(!r.action.isTogether)
	for _, spec := range r.action.jobs {
		r.c.Submit(r.job(spec))
	}
	for _, spec := range r.action.jobs {
		r.c.AwaitAllocs(r.job(spec), "all to be up", func(l sandbox.Allocs) bool {
			return len(l.Where(isUp)) == max(spec.count, 1)
		})
		if spec.version != "" {
			r.c.AwaitDeployed(r.job(spec))
		}
	}
	r.setOthersEligible(true)
	r.deployed = r.observe()
	r.takeSample()
	if r.action.stage != nil {
		r.action.stage(r)
	}
	if deadline := r.action.drain; deadline != nil {
		r.must(r.drain(r.action.nodes[0], *deadline))
	}
	r.gate.Lock()
	defer r.gate.Unlock()
	r.strikeDue("drover has not started")
}

// setOthersEligible opens or closes every node but c1.
func (r *run) setOthersEligible(isEligible bool) {
	for _, client := range r.c.Clients[1:] {
		r.c.SetEligible(client.Name, isEligible)
	}
}

// isUp holds for a service once it is healthy, and for other work once it has started.
func isUp(a *api.AllocationListStub) bool {
	if a.JobType != api.JobTypeService {
		return a.ClientStatus != api.AllocClientStatusPending
	}
	return a.DeploymentStatus != nil && a.DeploymentStatus.Healthy != nil && *a.DeploymentStatus.Healthy
}

// runDrover returns when drover has ended, and no request of its is being judged.
func (r *run) runDrover() *attempt {
	drover := harness.NewDrover(r.t)
	a := &attempt{hasStarted: make(chan struct{}), stateDir: drover.StateDir, before: r.observe()}
	drover = drover.With("NOMAD_ADDR=" + r.startProxies(a))
	if binary := os.Getenv(binaryEnv); binary != "" {
		drover.Prepare = func(cmd *exec.Cmd) { cmd.Path = binary }
	}
	r.gate.Lock()
	r.attempts = append(r.attempts, a)
	r.gate.Unlock()
	r.notef("drover starts; in truth %v", a.before.copies)
	a.process = drover.Start(r.args()...)
	close(a.hasStarted)
	defer func() {
		r.gate.Lock()
		defer r.gate.Unlock()
		a.isOver = true
		r.outageWatch = nil
	}()
	// Every fault ends within seconds, so a drover that outlasts this wait would never end.
	a.result = a.process.Wait()
	return a
}

func (r *run) currentAttempt() *attempt {
	if len(r.attempts) == 0 {
		return nil
	}
	return r.attempts[len(r.attempts)-1]
}

func (r *run) args() []string {
	args := strings.Fields(r.action.args)
	for _, spec := range r.action.jobs {
		if i := slices.Index(args, spec.name); i >= 0 {
			args[i] = r.jobID(spec)
		}
	}
	if r.action.moreArgs != nil {
		args = append(args, r.action.moreArgs(r)...)
	}
	return args
}

// strikeDue strikes the faults whose moment has come or has been skipped, and reports whether there were any.
func (r *run) strikeDue(where string) bool {
	due := len(r.pending)
	r.pending = slices.DeleteFunc(r.pending, func(s *strike) bool {
		if s.moment.compare(r.moment) > 0 {
			return false
		}
		r.takeSample()
		r.notef("FAULT %v (%s): %s", r.moment, where, s.fault.name)
		r.strike(s)
		return true
	})
	return len(r.pending) < due
}

func (r *run) strike(s *strike) {
	if !s.fault.sparesCluster {
		r.outageWatch = nil
	}
	err := s.fault.strike(r, s.dice)
	if errors.Is(err, errNoTarget) {
		r.notef("  %v", err)
		return
	}
	if err != nil {
		r.t.Errorf("the test could not make %q happen: %v", s.fault.name, err)
	}
	r.struck++
	if !s.fault.sparesCluster {
		r.record(func(*records) { r.isClusterHarmed = true })
		time.Sleep(s.pause)
	}
}

// undoAfter ends a fault after a time, or when the run ends.
func (r *run) undoAfter(lasts time.Duration, what string, undo func() error) {
	r.background.Go(func() {
		_ = clock.Sleep(r.ctx, lasts)
		if err := undo(); err != nil {
			r.t.Errorf("the test could not end a fault: %v", err)
		}
		r.notef("%s", what)
	})
}

func (r *run) endFaults() {
	r.gate.Lock()
	r.cancel()
	r.gate.Unlock()
	r.background.Wait()
}

func (r *run) hasHadFault() bool { return r.struck > 0 || r.wasClusterHarmed() }

func (r *run) wasClusterHarmed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.isClusterHarmed
}

// wasStoppedEarlier reports whether an attempt before a told the copy to stop.
func (r *run) wasStoppedEarlier(c copyState, a *attempt) bool {
	return slices.ContainsFunc(r.attempts, func(earlier *attempt) bool {
		return earlier != a && slices.ContainsFunc(earlier.stops, func(st stop) bool { return st.covers(c) })
	})
}

func (r *run) record(change func(*records)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.known)
}

func (r *run) readRecords() records {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.known.clone()
}

func (r *run) must(err error) {
	r.t.Helper()
	harness.Must(r.t, err)
}
