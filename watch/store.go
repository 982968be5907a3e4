package watch

import (
	"fmt"
	"slices"
	"time"

	"drover/cluster"
	"drover/nomad"
)

// store is the mirror's data. It outlives sessions, and belongs to one goroutine.
type store struct {
	*cluster.Builder
	// lastSnapshot has the indexes by job, which the builder updates only for a snapshot.
	lastSnapshot *cluster.Snapshot
	now          func() time.Time

	// tables has one entry for each kind, in the order in which lists are applied.
	tables []anyTable
	// These are the tables that other code refers to by name.
	allocs      *table[string, cluster.Alloc]
	nodes       *table[string, cluster.Node]
	jobs        *table[cluster.JobKey, cluster.Job]
	evals       *table[string, cluster.Eval]
	deployments *table[string, cluster.Deployment]
	services    *table[string, cluster.Service]

	fetches fetchQueue
	// allocsLackingTasks holds the IDs of those whose latest version came from a light list.
	allocsLackingTasks map[string]struct{}
	// hasNewAllocStatus means that since the last snapshot an allocation has appeared, or changed its status.
	hasNewAllocStatus bool

	hasListed   bool // until then, no change adds an event
	isStreaming bool // changes are seen as they happen, not found by comparing lists

	listedAt time.Time // of the first lists
	// rebuiltEvents has, by Seq, the listedState of each event that was made of the first lists.
	rebuiltEvents map[uint64]string

	keepsEarlierEvents      bool // from the recall on, and so only with history
	keepFrom                time.Time
	allocsWithEarlierEvents []string // oldest first; some may be gone
}

func newStore(now func() time.Time) *store {
	s := &store{Builder: cluster.NewBuilder(), now: now, allocsLackingTasks: map[string]struct{}{}}

	// One line for each kind. With nil for the two functions, records are stored as they come:
	//
	//	addTable(s, nomad.SomeKind, nil, nil)
	//
	// Allocations come last, since storing them looks at the others.
	s.nodes = addTable(s, nomad.NodeKind, s.putNode, s.dropNode)
	s.jobs = addTable(s, nomad.JobKind, s.putJob, s.dropJob)
	s.evals = addTable(s, nomad.EvalKind, s.putEval, nil)
	s.deployments = addTable(s, nomad.DeploymentKind, s.putDeployment, nil)
	s.services = addTable(s, nomad.ServiceKind, s.putService, s.dropService)
	s.allocs = addTable(s, nomad.AllocKind, s.putAlloc, s.dropAlloc)
	return s
}

func (s *store) putEval(old, e *cluster.Eval, _ source) {
	s.PutEval(e)
	s.addEvent(describeEvalChange(old, e))
}

func (s *store) putDeployment(old, d *cluster.Deployment, _ source) {
	s.PutDeployment(d)
	s.addEvent(describeDeploymentChange(old, d))
}

// snapshot returns the data as it stands.
func (s *store) snapshot() *cluster.Snapshot {
	s.forgetOldGhosts()
	s.lastSnapshot = s.Snapshot()
	return s.lastSnapshot
}

func (s *store) canReadNamespace(namespace string) bool {
	_, found := slices.BinarySearch(s.Access.Namespaces, namespace)
	return found
}

// beforeFirstLists prepares for the first lists of a session.
func (s *store) beforeFirstLists(access cluster.Access) {
	s.Access = access
	s.isStreaming = false
	s.fetches.restart()
	for _, t := range s.tables {
		t.reset()
	}
}

// afterFirstLists follows the first lists of a session.
func (s *store) afterFirstLists(isStreaming bool) {
	s.isStreaming = isStreaming
	s.addBlindTime()
	if !s.hasListed {
		s.hasListed = true
		s.listedAt = s.now()
		s.addRecentEvents()
	}
}

// applyEvent takes in one event from the stream.
func (s *store) applyEvent(e nomad.Event) error {
	if e.Kind == "" {
		return nil // a topic that drover did not ask for
	}
	if a, ok := e.Record.(*cluster.Alloc); ok && a.HasEnded() && s.Alloc(a.ID) == nil {
		// A list that showed it gone arrived before the event that it had ended.
		s.forgetGhost(a.ID)
	}
	for _, t := range s.tables {
		if t.spec().Name() == e.Kind {
			return t.applyEvent(e)
		}
	}
	return fmt.Errorf("the mirror has no table for the kind %q", e.Kind)
}
