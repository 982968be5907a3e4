package actions

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"drover/clock"
	"drover/cluster"
	"drover/consul"
	"drover/crash"
	"drover/human"
	"drover/nomad"
)

const (
	// maxNodesReadByID is the number above which one list of nodes is cheaper.
	maxNodesReadByID = 16
	// consulPausePerCheck spaces the reads of Consul, each of which lists every check.
	consulPausePerCheck = 100 * time.Microsecond
)

// servingReader reads from the servers, the nodes and Consul what Snapshot.Serving
// needs to know. One lasts for a plan or a run, and may be used from any goroutine.
type servingReader struct {
	client         *nomad.Client
	consulAddress  string
	consulSettings *consul.Settings
	timing         timing

	mu           sync.Mutex
	firstSeen    map[allocStart]time.Time
	nextConsulAt time.Time
}

// allocStart is the latest start of any task of an allocation, on its node's clock.
type allocStart struct {
	allocID   string
	unixNanos int64
}

func (e *Executor) newServingReader() *servingReader {
	return &servingReader{
		client: e.client, consulAddress: e.opts.ConsulAddress, consulSettings: e.opts.ConsulSettings,
		timing: e.timing, firstSeen: map[allocStart]time.Time{},
	}
}

// servingReading is what one read found.
type servingReading struct {
	// snap holds the jobs, the copies that are meant to run with their own specs, their
	// nodes, and the jobs' allocations that are no longer meant to run.
	snap *cluster.Snapshot
	// checksReadAt is when drover began to ask for checks, on its own clock.
	checksReadAt time.Time
	clockSkew    time.Duration
	sinceStart   map[string]time.Duration // by allocation ID
	nodeAnswers  map[string]nodeAnswer    // by allocation ID
	consul       *consul.Health
	whyNoConsul  string
}

// nodeAnswer is what an allocation's node said of its checks.
type nodeAnswer struct {
	results   []cluster.CheckResult
	whyUnread string
	isSilent  bool // the node gave no answer at all
}

// read reads the copies of some groups, or with allocIDs only those of them. It
// fails only if the servers do: what a node or Consul does not say is unknown.
func (r *servingReader) read(ctx context.Context, groups []groupKey, allocIDs ...string) (*servingReading, error) {
	fresh := newFreshSnapshot(r.client)
	var jobs []cluster.JobKey
	for _, group := range groups {
		jobs = appendUnique(jobs, group.job)
	}
	isWanted := func(a *cluster.Alloc) bool {
		return isMeantToRun(a) && slices.Contains(groups, groupOf(a)) && (len(allocIDs) == 0 || slices.Contains(allocIDs, a.ID))
	}
	var copies []*cluster.Alloc
	for _, key := range jobs {
		found, err := r.readCopies(ctx, fresh, key, isWanted)
		if err != nil {
			return nil, err
		}
		copies = append(copies, found...)
	}
	if err := r.readNodes(ctx, fresh, copies); err != nil {
		return nil, err
	}
	reading := &servingReading{snap: fresh.Snapshot(), checksReadAt: time.Now(), clockSkew: r.client.ClockSkew()}
	reading.sinceStart = r.timesSinceStart(copies)
	running := filter(copies, func(a *cluster.Alloc) bool {
		node := reading.snap.Node(a.NodeID)
		return a.ClientStatus == cluster.ClientRunning && (node == nil || node.Status == cluster.NodeReady)
	})
	reading.nodeAnswers = r.askNodes(ctx, running)
	if slices.ContainsFunc(copies, hasConsulChecks) {
		reading.consul, reading.whyNoConsul = r.askConsul(ctx)
	}
	return reading, ctx.Err()
}

func hasConsulChecks(a *cluster.Alloc) bool { return a.Spec != nil && a.Spec.ConsulCheckCount(a) > 0 }

func hasNomadChecks(a *cluster.Alloc) bool { return a.Spec != nil && a.Spec.NomadCheckCount() > 0 }

// readCopies reads a job and its wanted allocations, and gives each the spec of its own version.
func (r *servingReader) readCopies(
	ctx context.Context, fresh freshSnapshot, key cluster.JobKey, isWanted func(*cluster.Alloc) bool,
) ([]*cluster.Alloc, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timing.callTimeout)
	defer cancel()
	job, err := r.client.Job(ctx, key)
	if nomad.IsGone(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	fresh.PutJob(job)
	allocs, err := r.client.JobAllocs(ctx, key)
	if err != nil {
		return nil, err
	}
	type groupVersion struct {
		group   string
		version uint64
	}
	specs := map[groupVersion]*cluster.Group{}
	for _, a := range allocs {
		if !isMeantToRun(a) {
			fresh.PutAlloc(a)
		}
	}
	copies := filter(allocs, isWanted)
	for _, a := range copies {
		version := groupVersion{group: a.Group, version: a.JobVersion}
		if job.Spec != nil && job.Spec.Version == a.JobVersion {
			specs[version] = job.Group(a.Group)
		}
		if specs[version] == nil {
			whole, err := r.client.Alloc(ctx, a.ID)
			if err != nil {
				return nil, err
			}
			specs[version] = whole.Spec
		}
		a.Spec = specs[version]
		fresh.PutAlloc(a)
	}
	return copies, nil
}

// readNodes leaves out the nodes that are gone, and all of them if the token may not read them.
func (r *servingReader) readNodes(ctx context.Context, fresh freshSnapshot, copies []*cluster.Alloc) error {
	ctx, cancel := context.WithTimeout(ctx, r.timing.callTimeout)
	defer cancel()
	nodeIDs := slices.Collect(maps.Keys(allocsByNode(copies)))
	var err error
	if len(nodeIDs) > maxNodesReadByID {
		_, err = nomad.NodeKind.List(ctx, r.client, nomad.LightList, fresh.PutNode)
		nodeIDs = nil
	}
	for _, id := range nodeIDs {
		err = fresh.readNode(ctx, id)
		if err != nil && !nomad.IsGone(err) {
			break
		}
	}
	if nomad.IsDenied(err) || nomad.IsGone(err) {
		return nil
	}
	return err
}

func allocsByNode(allocs []*cluster.Alloc) map[string][]*cluster.Alloc {
	byNode := map[string][]*cluster.Alloc{}
	for _, a := range allocs {
		byNode[a.NodeID] = append(byNode[a.NodeID], a)
	}
	return byNode
}

// latestStart is when any task of an allocation last started, on its node's clock.
func latestStart(a *cluster.Alloc) time.Time {
	var latest time.Time
	for i := range a.Tasks {
		if started := a.Tasks[i].StartedAt; started.After(latest) {
			latest = started
		}
	}
	return latest
}

// timesSinceStart says how long ago each copy's tasks last started. That is at least
// as long as drover has known of the start, however far ahead the node's clock is.
func (r *servingReader) timesSinceStart(copies []*cluster.Alloc) map[string]time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	times := map[string]time.Duration{}
	for _, a := range copies {
		started := latestStart(a)
		key := allocStart{allocID: a.ID, unixNanos: started.UnixNano()}
		if r.firstSeen[key].IsZero() {
			r.firstSeen[key] = time.Now()
		}
		times[a.ID] = max(r.client.ServerTime().Sub(started), time.Since(r.firstSeen[key]))
	}
	return times
}

// askNodes reads the checks that the nodes run. It calls a node even if its copies have
// none, because the servers go on calling a dead node ready until its heartbeat is overdue.
func (r *servingReader) askNodes(ctx context.Context, copies []*cluster.Alloc) map[string]nodeAnswer {
	var mu sync.Mutex
	answers := map[string]nodeAnswer{}
	var calls errgroup.Group
	calls.SetLimit(maxParallelReads)
	for _, onNode := range allocsByNode(copies) {
		calls.Go(func() error {
			defer crash.Guard()
			var answer nodeAnswer
			for i, a := range onNode {
				switch {
				case answer.isSilent:
				case i == 0 || hasNomadChecks(a):
					answer = r.askNode(ctx, a)
				default:
					answer = nodeAnswer{}
				}
				mu.Lock()
				answers[a.ID] = answer
				mu.Unlock()
			}
			return nil
		})
	}
	_ = calls.Wait() // a failure is an answer
	return answers
}

func (r *servingReader) askNode(ctx context.Context, a *cluster.Alloc) nodeAnswer {
	const maxErrorLength = 100
	ctx, cancel := context.WithTimeout(ctx, r.timing.nodeTimeout)
	defer cancel()
	results, err := r.client.Checks(ctx, a)
	switch {
	case err == nil:
		return nodeAnswer{results: results}
	case ctx.Err() != nil, errors.Is(err, nomad.ErrNodeUnreachable):
		return nodeAnswer{whyUnread: "its node " + a.NodeLabel() + " does not answer", isSilent: true}
	}
	why := "its node " + a.NodeLabel() + " cannot be asked: " + human.Truncate(err.Error(), maxErrorLength)
	return nodeAnswer{whyUnread: why, isSilent: !nomad.IsDenied(err) && !errors.Is(err, nomad.ErrCollected)}
}

func (r *servingReader) askConsul(ctx context.Context) (health *consul.Health, whyNot string) {
	if r.consulAddress == "" {
		return nil, r.consulSettings.Advice("its checks are in Consul, and no Consul address is set (CONSUL_HTTP_ADDR or -consul-address)")
	}
	client, err := consul.New(r.consulAddress, r.consulSettings)
	if err != nil {
		return nil, err.Error()
	}
	defer client.Close()
	r.mu.Lock()
	pause := time.Until(r.nextConsulAt)
	r.mu.Unlock()
	if err := clock.Sleep(ctx, pause); err != nil {
		return nil, err.Error()
	}
	health, err = client.Health(ctx, 0, 0)
	if err != nil {
		return nil, err.Error()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.nextConsulAt = time.Now().Add(time.Duration(health.CheckCount) * consulPausePerCheck)
	return health, ""
}
