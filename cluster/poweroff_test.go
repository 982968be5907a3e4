package cluster

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// drainedNode is a node whose one allocation has ended, and runs on another node.
type drainedNode struct {
	*Builder
	now       time.Time
	node      *Node
	spec      *Group
	old, next *Alloc
	reading   *PowerOffReading
	notes     NodeNotes
}

func newDrainedNode() *drainedNode {
	now := time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC)
	spec := &Group{Name: "app", Tasks: []TaskSpec{{Name: "main", Role: RoleMain, Driver: "docker", KillTimeout: time.Minute}}}
	newAlloc := func(id, node string, state TaskState) *Alloc {
		return &Alloc{
			ID: id, Name: "db.app[0]", Namespace: DefaultNamespace, JobID: "db", Group: "app", JobType: ServiceJob, Spec: spec,
			NodeID: node, NodeName: node, DesiredStatus: DesiredRun, ClientStatus: ClientRunning,
			Tasks: []Task{{Name: "main", State: state, StartedAt: now.Add(-time.Hour)}},
		}
	}
	d := &drainedNode{
		Builder: NewBuilder(), now: now, spec: spec, old: newAlloc("old", "c1", TaskDead), next: newAlloc("next", "c2", TaskRunning),
		node:    &Node{ID: "c1", Status: NodeReady, LastDrain: LastDrain{Status: DrainComplete, UpdatedAt: now.Add(-20 * time.Second)}},
		reading: &PowerOffReading{NodeID: "c1", At: now},
	}
	d.old.DesiredStatus = DesiredStop
	d.old.ClientStatus = ClientComplete
	d.old.ShouldMigrate = true
	d.old.NextID = d.next.ID
	d.next.CreateIndex = 2
	return d
}

func (d *drainedNode) snapshot() *Snapshot {
	d.PutNode(d.node)
	d.PutJob(&Job{Namespace: DefaultNamespace, ID: "db"})
	d.PutAlloc(d.old)
	if d.next != nil {
		d.PutAlloc(d.next)
	}
	PowerOffReadingTable.Put(d.Builder, d.reading)
	return d.Snapshot()
}

func (d *drainedNode) migrates() {
	d.spec.HasStickyDisk = true
	d.spec.MigratesDisk = true
}

func (d *drainedNode) nextHasNotStarted(events ...TaskEvent) {
	d.next.ClientStatus = ClientPending
	d.next.Tasks = []Task{{Name: "main", State: TaskPending, Events: events}}
}

func (d *drainedNode) nextIsBlocked() {
	d.next = nil
	d.old.NextID = ""
	d.PutEval(&Eval{ID: "e", Namespace: DefaultNamespace, JobID: "db", Status: EvalBlocked})
}

func (d *drainedNode) ghost(age time.Duration) {
	d.AddGhostAlloc(GhostAlloc{Alloc: &Alloc{ID: "ghost", Name: "web.app[0]", NodeID: "c1", Spec: d.spec}, VanishedAt: d.now.Add(-age)})
}

func (d *drainedNode) lists(allocs string) { d.node.LastDrain.Meta = Labels{DrainAllocsKey: allocs} }

func (d *drainedNode) exited(age time.Duration, before ...TaskEvent) {
	d.old.Tasks[0].Events = slices.Concat(before, []TaskEvent{{Type: TaskTerminated, Time: d.now.Add(-age)}})
}

var powerOffCases = map[string]struct {
	change func(*drainedNode)
	want   Answer
	says   string
}{
	"everything ended":      {func(*drainedNode) {}, Yes, "nothing runs here"},
	"still stopping":        {func(d *drainedNode) { d.old.ClientStatus = ClientRunning }, No, "still runs"},
	"in a shutdown delay":   {func(d *drainedNode) { d.old.ClientStatus = ClientPending }, No, "still runs"},
	"lost":                  {func(d *drainedNode) { d.old.ClientStatus = ClientLost }, CannotTell, "lost track"},
	"a status of tomorrow":  {func(d *drainedNode) { d.old.ClientStatus = "asleep" }, CannotTell, "lost track"},
	"eligible":              {func(d *drainedNode) { d.node.Eligible = true }, No, "eligible"},
	"draining":              {func(d *drainedNode) { d.node.Draining = true }, No, "not ended the drain"},
	"down":                  {func(d *drainedNode) { d.node.Status = NodeDown }, CannotTell, "down"},
	"initializing":          {func(d *drainedNode) { d.node.Status = NodeInitializing }, CannotTell, "yet to report"},
	"stale":                 {func(d *drainedNode) { d.Connection.State = Stale }, CannotTell, "stale"},
	"a namespace is hidden": {func(d *drainedNode) { d.Access.AllNamespaces = false }, CannotTell, "namespace"},

	"complete, and its task runs":         {func(d *drainedNode) { d.old.Tasks[0].State = TaskRunning }, No, "still runs"},
	"complete, in its task's delay":       {func(d *drainedNode) { d.old.Tasks[0].State = TaskPending }, No, "still runs"},
	"complete, and a task never ran":      {func(d *drainedNode) { d.old.Tasks[0] = Task{State: TaskPending} }, Yes, ""},
	"one vanished":                        {func(d *drainedNode) { d.ghost(time.Minute) }, CannotTell, "web.app[0] (ghost) vanished"},
	"one vanished, and has been killed":   {func(d *drainedNode) { d.ghost(2 * time.Minute) }, Yes, ""},
	"the drain lists one that is gone":    {func(d *drainedNode) { d.lists("old:1h,gone:30s") }, CannotTell, "(gone) vanished"},
	"the drain lists one that is overdue": {func(d *drainedNode) { d.lists("old:1h,gone:5s") }, Yes, ""},
	"the drain's list is not drover's":    {func(d *drainedNode) { d.lists("x,:1h,y:z,much-too-long:1h") }, Yes, ""},
	"the one that is gone was seen to end": {func(d *drainedNode) {
		d.lists("gone:1h")
		d.notes.Ended = []string{"gone"}
	}, Yes, ""},
	"an earlier run saw one vanish": {func(d *drainedNode) {
		d.notes.Vanished = []VanishedAlloc{{ShortID: "gone", EndsBy: d.now.Add(time.Hour)}}
	}, CannotTell, "for 1h"},

	"docker is unhealthy":      {func(d *drainedNode) { d.node.Drivers = []Driver{{Name: "docker", Detected: true}} }, CannotTell, "docker"},
	"docker is gone":           {func(d *drainedNode) { d.node.Drivers = []Driver{{Name: "docker"}} }, CannotTell, "docker"},
	"podman is unhealthy":      {func(d *drainedNode) { d.node.Drivers = []Driver{{Name: "podman", Detected: true}} }, CannotTell, "podman"},
	"drivers that ran nothing": {func(d *drainedNode) { d.node.Drivers = []Driver{{Name: "exec", Detected: true}, {Name: "podman"}} }, Yes, ""},
	"a container just ended":   {func(d *drainedNode) { d.exited(time.Second) }, CannotTell, "ended unasked"},
	"and docker stays healthy": {func(d *drainedNode) { d.exited(time.Minute) }, Yes, ""},
	"dockerd died during a stop": {func(d *drainedNode) {
		d.exited(time.Second, TaskEvent{Type: TaskKilling, Time: d.now.Add(-2 * time.Second)})
		d.old.Tasks[0].Events[1].Message = `Exit Code: 0, Exit Message: "unexpected EOF"`
	}, CannotTell, "no exit code"},
	"a container was stopped": {func(d *drainedNode) {
		d.exited(time.Second, TaskEvent{Type: TaskKilling, Time: d.now.Add(-2 * time.Second)})
	}, Yes, ""},

	"the agent was asked long ago": {func(d *drainedNode) { d.reading.At = d.now.Add(-time.Hour) }, CannotTell, "not been asked"},
	"the agent is dead":            {func(d *drainedNode) { d.reading.WhySilent = "no path" }, CannotTell, "does not answer"},
	"a volume is claimed":          {func(d *drainedNode) { d.reading.Claimed = []VolumeKey{{ID: "data"}} }, No, "CSI volume data"},
	"a volume is unread":           {func(d *drainedNode) { d.reading.WhyClaimsUnknown = "denied" }, CannotTell, "may still be mounted"},
	"a host volume": {func(d *drainedNode) {
		d.spec.Volumes = []Volume{{Type: VolumeTypeHost, Source: "pg"}, {Type: VolumeTypeHost, Source: "certs", ReadOnly: true}}
	}, Yes, "data that stays here: host volume pg"},
}

func TestSafeToPowerOff(t *testing.T) {
	for name, tc := range powerOffCases {
		d := newDrainedNode()
		tc.change(d)
		if got := d.snapshot().SafeToPowerOff("c1", d.now, d.notes); got.Safe != tc.want || !strings.Contains(got.Reason, tc.says) {
			t.Errorf("%s: got %s (%s), want %s (%s)", name, got.Safe, got.Reason, tc.want, tc.says)
		}
	}
}

func TestDiskThatIsHandedOn(t *testing.T) {
	for name, tc := range map[string]struct {
		change                      func(*drainedNode)
		isAwaited, isNeeded, isLeft bool
	}{
		"copied":                               {change: func(*drainedNode) {}},
		"not copied yet":                       {change: func(d *drainedNode) { d.nextHasNotStarted(TaskEvent{Type: TaskReceived}) }, isAwaited: true, isNeeded: true},
		"copied, and its task is being set up": {change: func(d *drainedNode) { d.nextHasNotStarted(TaskEvent{Type: TaskSetup}) }},
		"not copied yet, in a list that gives no link": {change: func(d *drainedNode) {
			d.nextHasNotStarted()
			d.old.NextID = ""
			d.old.NextUnknown = true
		}, isAwaited: true, isNeeded: true},
		"an ordinary disk": {change: func(d *drainedNode) {
			d.nextHasNotStarted()
			*d.spec = Group{}
		}},
		"sticky, and does not migrate": {change: func(d *drainedNode) {
			d.nextHasNotStarted()
			d.spec.MigratesDisk = false
		}, isLeft: true},
		"its replacement ended before it started": {change: func(d *drainedNode) {
			d.nextHasNotStarted()
			d.next.ClientStatus = ClientLost
		}, isLeft: true},
		"its replacement is blocked": {change: (*drainedNode).nextIsBlocked, isNeeded: true, isLeft: true},
		"it waits to be rescheduled": {change: func(d *drainedNode) {
			d.nextIsBlocked()
			d.old.DesiredStatus = DesiredRun
			d.old.ClientStatus = ClientFailed
		}, isAwaited: true, isNeeded: true},
	} {
		d := newDrainedNode()
		d.migrates()
		tc.change(d)
		snap := d.snapshot()
		verdict := snap.SafeToPowerOff("c1", d.now, NodeNotes{})
		if (verdict.Blocker == BlockedByDisk) != tc.isAwaited || strings.Contains(verdict.Reason, "stays here") != tc.isLeft {
			t.Errorf("%s: got %s (%s)", name, verdict.Safe, verdict.Reason)
		}
		if why := snap.WhyDiskIsNeeded(d.old); (why != "") != tc.isNeeded {
			t.Errorf("%s: why it is needed: %q", name, why)
		}
	}
}

func TestDrainListsWhatMayHaveAProcess(t *testing.T) {
	d := newDrainedNode()
	d.next.NodeID = "c1"
	vanished := []VanishedAlloc{{ShortID: "gone", EndsBy: d.now.Add(time.Hour + vanishedMargin)}}
	if got := d.snapshot().ListDrainAllocs("c1", vanished, d.now); got != "gone:1h0m0s,next:1m0s" {
		t.Errorf("got %q", got)
	}
}
