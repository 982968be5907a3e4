package chaos

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/clock"
	"drover/sandbox"
)

const (
	witnessInterval = 250 * time.Millisecond
	witnessTimeout  = 2 * time.Second
)

// witness records what Nomad shows, asking it directly. That is the most that drover
// could have known. It can excuse drover, and never accuses it.
type witness struct {
	mu      sync.Mutex
	samples []state
	// versions holds the version of each allocation.
	versions map[string]string
}

func (r *run) keepWitnessing(ctx context.Context) {
	for clock.Sleep(ctx, witnessInterval) == nil {
		r.takeSample()
	}
}

// takeSample adds nothing if a read fails. The last sample then stands, which
// errs on drover's side.
func (r *run) takeSample() {
	r.witness.mu.Lock()
	defer r.witness.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), witnessTimeout)
	defer cancel()
	sample, hasEnded, err := r.askNomad(ctx)
	if err != nil {
		return
	}
	var previous state
	if n := len(r.witness.samples); n > 0 {
		previous = r.witness.samples[n-1]
	}
	for _, c := range previous.copies {
		if _, isListed := hasEnded[c.alloc]; !isListed {
			c.hasVanished = true
			c.serves = false
			sample.copies = append(sample.copies, c)
		}
	}
	if text := fmt.Sprint(sample.copies); text != fmt.Sprint(previous.copies) {
		r.notef("Nomad shows %s", text)
	}
	r.witness.samples = append(r.witness.samples, sample)
}

// askNomad also says, of each allocation that Nomad lists, whether it has ended.
func (r *run) askNomad(ctx context.Context) (s state, hasEnded map[string]bool, err error) {
	s = state{began: time.Now(), records: r.readRecords(), directories: r.readDirectories(), finished: r.readFinished()}
	server := r.c.LiveAPI()
	nodes, _, err := server.Nodes().List(sandbox.QueryOptions(ctx, ""))
	if err != nil {
		return s, nil, err
	}
	canBeAsked := map[string]bool{}
	for _, n := range nodes {
		s.isClosed[n.Name] = n.SchedulingEligibility == api.NodeSchedulingIneligible
		canBeAsked[n.Name] = n.Status == api.NodeStatusReady && !s.isDisabled[n.Name]
		if n.Status != api.NodeStatusReady {
			r.noteHarm(n.Name + " is " + n.Status)
			r.record(func(*records) { r.hasLostNode = r.hasLostNode || n.Status == api.NodeStatusDown })
		}
	}
	allocs, _, err := server.Allocations().List(sandbox.QueryOptions(ctx, ""))
	if err != nil {
		return s, nil, err
	}
	hasEnded = map[string]bool{}
	for _, a := range allocs {
		hasEnded[a.ID] = a.ClientStatus == api.AllocClientStatusComplete || a.ClientStatus == api.AllocClientStatusFailed
		if hasEnded[a.ID] || !strings.HasSuffix(a.JobID, r.jobSuffix) {
			continue
		}
		c, err := r.askAboutCopy(ctx, a, canBeAsked[a.NodeName])
		if err != nil {
			return s, nil, err
		}
		c.version, err = r.askVersion(ctx, a.ID)
		if err != nil {
			return s, nil, err
		}
		s.copies = append(s.copies, c)
	}
	slices.SortFunc(s.copies, func(a, b copyState) int { return strings.Compare(a.name+a.alloc, b.name+b.alloc) })
	s.ended = time.Now()
	return s, hasEnded, nil
}

// askVersion must be called with the witness's lock held.
func (r *run) askVersion(ctx context.Context, alloc string) (string, error) {
	if version, isKnown := r.witness.versions[alloc]; isKnown {
		return version, nil
	}
	a, _, err := r.c.LiveAPI().Allocations().Info(alloc, sandbox.QueryOptions(ctx, ""))
	if err != nil {
		return "", err
	}
	r.witness.versions[alloc] = a.Job.TaskGroups[0].Tasks[0].Env["VERSION"]
	return r.witness.versions[alloc], nil
}

func (r *run) askAboutCopy(ctx context.Context, a *api.AllocationListStub, canBeAsked bool) (copyState, error) {
	c := copyState{job: a.JobID, alloc: a.ID, name: a.Name, node: a.NodeName, hasPort: a.JobType == api.JobTypeService}
	task := a.TaskStates["main"]
	if task == nil {
		return c, nil
	}
	c.started = task.StartedAt
	if !c.hasPort || task.State != "running" || a.DesiredStatus != api.AllocDesiredStatusRun {
		return c, nil
	}
	if !canBeAsked {
		c.isUnknown = true
		return c, nil
	}
	checks, err := r.c.Cluster.Agent(a.NodeName).API.Allocations().Checks(a.ID, sandbox.QueryOptions(ctx, ""))
	for _, check := range checks {
		c.serves = check.Status == "success" && check.Timestamp >= task.StartedAt.Unix()
		// A client that has restarted has not run the check yet.
		c.isUnknown = check.Status == "pending"
	}
	return c, err
}

// samplesSince returns what Nomad showed from a time on, beginning with the last
// sample that was complete by then.
func (w *witness) samplesSince(since time.Time) []state {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(samplesSince(w.samples, since))
}

func samplesSince(samples []state, since time.Time) []state {
	first := 0
	for i, s := range samples {
		if s.ended.Before(since) {
			first = i
		}
	}
	return samples[first:]
}

// raftTerm changes with each election. It is empty if the server does not say.
func (r *run) raftTerm() string {
	var self struct{ Stats map[string]map[string]string }
	_, _ = r.c.LiveAPI().Raw().Query("/v1/agent/self", &self, sandbox.QueryOptions(r.c.Context(), ""))
	return self.Stats["raft"]["term"]
}

// noteUnplannedHarm looks for faults that no script asked for, as a busy machine has them.
func (r *run) noteUnplannedHarm(termAtStart string) {
	if r.raftTerm() != termAtStart {
		r.noteHarm("the servers held an election")
	}
	for _, spec := range r.action.jobs {
		if _, err := os.Stat(r.flagPath(portTakenFlag + r.jobID(spec))); err == nil {
			r.noteHarm("a port of " + r.jobID(spec) + " was in use")
		}
	}
}

func (r *run) noteHarm(what string) {
	wasHarmed := false
	r.record(func(*records) {
		wasHarmed = r.isClusterHarmed
		r.isClusterHarmed = true
	})
	if !wasHarmed {
		r.notef("outside the script: %s", what)
	}
}
