package watch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"drover/clock"
	"drover/cluster"
	"drover/nomad"
)

// fakeNomad plays a server on a simulated clock, which a real agent cannot run
// on. That is how deadlines of seconds and minutes are tested exactly and at once.
type fakeNomad struct {
	mu       sync.Mutex
	index    uint64
	tables   map[cluster.Kind]*fakeTable
	streams  map[*fakeStream]bool
	requests []fakeRequest
	fakeFaults
}

type fakeFaults struct {
	down, frozen, noLeader bool
	status                 int  // answer everything with this
	mute, noStream         bool // streams send only heartbeats; are refused
	latency                func() time.Duration
	clock                  time.Duration
	failReads              bool
	refusesFilters         bool // otherwise they are ignored
	leaderDied             bool // and the server has yet to notice
}

type fakeRequest struct {
	at  time.Time
	url string
}

type fakeTable struct {
	index uint64
	rows  map[string]fakeRow
}

// fakeRow has the fields of every kind of record.
type fakeRow struct {
	ID, Namespace, JobID, NodeID, Name, TaskGroup, AllocID, ServiceName string `json:",omitempty"`
	DesiredStatus, ClientStatus, Status, Type                           string `json:",omitempty"`

	TaskStates      map[string]struct{ State string } `json:",omitempty"`
	TaskGroups      []fakeGroup                       `json:",omitempty"`
	StatusUpdatedAt int64                             `json:",omitempty"`
	Job             *fakeRow                          `json:",omitempty"`

	ModifyTime                                    int64
	Version, JobVersion                           uint64 `json:",omitempty"`
	ModifyIndex, JobModifyIndex, AllocModifyIndex uint64
}

type fakeGroup struct {
	Name          string
	ShutdownDelay time.Duration
}

var kinds = []cluster.Kind{cluster.KindAlloc, cluster.KindNode, cluster.KindJob, cluster.KindEval, cluster.KindDeployment, cluster.KindService}

func newFakeNomad() *fakeNomad {
	f := &fakeNomad{index: 10, tables: map[cluster.Kind]*fakeTable{}, streams: map[*fakeStream]bool{}}
	for _, kind := range kinds {
		f.tables[kind] = &fakeTable{index: 1, rows: map[string]fakeRow{}}
	}
	return f
}

func (f *fakeNomad) client() *nomad.Client {
	client, err := nomad.New(nomad.Config{Address: "fake", Transport: f})
	if err != nil {
		panic(err)
	}
	return client
}

func (f *fakeNomad) set(change func(*fakeFaults)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.fakeFaults)
	for s := range f.streams {
		if f.down {
			s.end()
		}
	}
}

// write stores a row, and returns the frame that announces it.
func (f *fakeNomad) write(kind cluster.Kind, id string, edit func(*fakeRow)) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	row, ok := f.tables[kind].rows[id]
	if !ok {
		row = fakeRow{ID: id, Name: id, Namespace: "default", JobID: "web", TaskGroup: "app", ServiceName: "http", AllocID: "web", Type: "service",
			DesiredStatus: "run", ClientStatus: "running", Status: "running", StatusUpdatedAt: 1,
			TaskStates: map[string]struct{ State string }{"main": {"running"}}}
		if kind == cluster.KindJob {
			row.TaskGroups = []fakeGroup{{Name: "app"}}
		}
	}
	f.index++
	row.ModifyIndex, row.JobModifyIndex, row.AllocModifyIndex, row.ModifyTime = f.index, f.index, f.index, time.Now().UnixNano()
	if edit != nil {
		edit(&row)
	}
	f.tables[kind].rows[id], f.tables[kind].index = row, f.index
	return frame(kind, "ServiceRegistration", f.index, row, false)
}

// remove deletes a row. As in Nomad, only jobs and services have an event for that.
func (f *fakeNomad) remove(kind cluster.Kind, id string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	row, ok := f.tables[kind].rows[id]
	if !ok {
		return ""
	}
	f.index++
	delete(f.tables[kind].rows, id)
	f.tables[kind].index = f.index
	if kind != cluster.KindJob && kind != cluster.KindService {
		return ""
	}
	return frame(kind, "PlanResult", f.index, row, true)
}

func frame(kind cluster.Kind, eventType string, index uint64, row fakeRow, deleted bool) string {
	topic := map[cluster.Kind]string{"alloc": "Allocation", "node": "Node", "job": "Job", "eval": "Evaluation", "deployment": "Deployment", "service": "Service"}[kind]
	row.JobVersion = 0
	payload, _ := json.Marshal(row)
	return fmt.Sprintf(`{"Index":%d,"Events":[{"Topic":%q,"Type":%q,"Index":%[1]d,"Payload":{"Deleted":%[4]t,%[2]q:%[5]s}}]}`+"\n", index, topic, eventType, deleted, payload)
}

func (f *fakeNomad) send(frames ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for s := range f.streams {
		for _, frame := range frames {
			if !f.mute && !f.frozen {
				s.frames <- frame
			}
		}
	}
}

// sendUnchangedNode does what a client's report on its allocations does to its node:
// the row is sent again as it was, and the table's index moves.
func (f *fakeNomad) sendUnchangedNode(id string) {
	f.mu.Lock()
	f.index++
	nodes := f.tables[cluster.KindNode]
	nodes.index = f.index
	sent := frame(cluster.KindNode, "AllocationUpdated", f.index, nodes.rows[id], false)
	f.mu.Unlock()
	f.send(sent)
}

// put writes a row and announces it.
func (f *fakeNomad) put(kind cluster.Kind, id string, edit func(*fakeRow)) {
	f.send(f.write(kind, id, edit))
}

// save returns a function that restores the tables as they are now.
func (f *fakeNomad) save() (restore func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	saved := map[cluster.Kind]*fakeTable{}
	for kind, t := range f.tables {
		saved[kind] = &fakeTable{t.index, maps.Clone(t.rows)}
	}
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.tables = saved
	}
}

// state lists every row with its index, as stateOf does for a snapshot.
func (f *fakeNomad) state() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var rows []string
	for kind, t := range f.tables {
		for _, row := range t.rows {
			rows = append(rows, fmt.Sprint(kind, " ", row.ID, " ", row.ModifyIndex))
		}
	}
	slices.Sort(rows)
	return rows
}

func stateOf(s *cluster.Snapshot) []string {
	var rows []string
	add := func(kind cluster.Kind, id string, index uint64) {
		rows = append(rows, fmt.Sprint(kind, " ", id, " ", index))
	}
	for a := range s.Allocs() {
		add(cluster.KindAlloc, a.ID, a.ModifyIndex)
	}
	for _, n := range s.Nodes() {
		add(cluster.KindNode, n.ID, n.ModifyIndex)
	}
	for _, j := range s.Jobs() {
		add(cluster.KindJob, j.ID, j.ModifyIndex)
	}
	for e := range s.Evals() {
		add(cluster.KindEval, e.ID, e.ModifyIndex)
	}
	for d := range s.Deployments() {
		add(cluster.KindDeployment, d.ID, d.ModifyIndex)
	}
	for v := range s.Services() {
		add(cluster.KindService, v.ID, v.ModifyIndex)
	}
	slices.Sort(rows)
	return rows
}

// requestTimes lists the times of the requests whose URL holds text.
func (f *fakeNomad) requestTimes(text string) []time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	var times []time.Time
	for _, r := range f.requests {
		if strings.Contains(r.url, text) {
			times = append(times, r.at)
		}
	}
	return times
}

func (f *fakeNomad) faults() fakeFaults {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.fakeFaults
}

// sleep reports whether ctx is still live after d.
func sleep(ctx context.Context, d time.Duration) bool { return clock.Sleep(ctx, d) == nil }

func (f *fakeNomad) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx := r.Context()
	f.mu.Lock()
	f.requests = append(f.requests, fakeRequest{time.Now(), r.URL.RequestURI()})
	f.mu.Unlock()
	for f.faults().frozen && sleep(ctx, 100*time.Millisecond) {
		continue
	}
	faults := f.faults()
	status, index := http.StatusOK, uint64(0)
	var body io.ReadCloser
	text := func(s string) io.ReadCloser { return io.NopCloser(strings.NewReader(s)) }
	switch stream := r.URL.Path == "/v1/event/stream"; {
	case faults.down:
		return nil, errors.New("connection refused")
	case faults.status != 0:
		status, body = faults.status, text("try later")
	case faults.leaderDied:
		status = http.StatusInternalServerError
		body = text("rpc error: failed to get conn: dial tcp 10.0.0.3:4647: connect: connection refused")
	case stream && faults.noStream:
		status, body = http.StatusInternalServerError, text("EventBroker not configured")
	case stream:
		body = f.subscribe(ctx)
	case faults.noLeader && !r.URL.Query().Has("stale"):
		sleep(ctx, 5*time.Second)
		status, body = http.StatusInternalServerError, text("No cluster leader")
	default:
		var data []byte
		after, _ := strconv.ParseUint(r.URL.Query().Get("index"), 10, 64)
		for waited := 0; ; waited++ {
			if status, index, data = f.answer(r); after == 0 || index > after || waited == 300 || !sleep(ctx, 100*time.Millisecond) {
				break
			}
		}
		body = io.NopCloser(bytes.NewReader(data))
	}
	// The answer is fixed before the delay, so events can overtake it.
	if faults.latency != nil {
		sleep(ctx, faults.latency())
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return &http.Response{StatusCode: status, Status: http.StatusText(status), Body: body, Header: http.Header{
		"X-Nomad-Index": {strconv.FormatUint(index, 10)},
		"Date":          {time.Now().Add(faults.clock).UTC().Format(http.TimeFormat)},
	}}, nil
}

func (f *fakeNomad) answer(r *http.Request) (status int, index uint64, body []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	path, id, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/v1/"), "/")
	kind := cluster.Kind(strings.NewReplacer("allocation", "alloc", "evaluation", "eval").Replace(strings.TrimSuffix(path, "s")))
	table := f.tables[kind]
	switch {
	case path == "namespaces":
		return http.StatusOK, 1, []byte(`[{"Name":"default"}]`)
	case path == "acl":
		return http.StatusBadRequest, 0, []byte("ACL support disabled")
	case path == "agent" || path == "operator":
		return http.StatusOK, 1, []byte("{}")
	case table == nil, path == "node" && strings.HasPrefix(id, "pool"):
		// A kind that this fake does not model has no objects.
		return http.StatusOK, 1, []byte("[]")
	case path == "services":
		return http.StatusOK, table.index, []byte(`[{"Namespace":"default","Services":[{"ServiceName":"http"}]}]`)
	case id != "" && kind != cluster.KindService:
		row, ok := table.rows[id]
		if f.failReads {
			return http.StatusInternalServerError, 0, []byte("out of order")
		} else if !ok {
			return http.StatusNotFound, table.index, []byte(kind + " not found")
		}
		body, _ = json.Marshal(row)
		return http.StatusOK, table.index, body
	}
	if f.refusesFilters && r.URL.Query().Has("filter") {
		return http.StatusRequestURITooLong, 0, nil
	}
	rows := []fakeRow{}
	for _, row := range table.rows {
		row.TaskGroups, row.StatusUpdatedAt, row.Job, row.AllocModifyIndex = nil, 0, nil, 0
		if r.URL.Query().Get("task_states") == "false" {
			row.TaskStates = nil
		}
		if !r.URL.Query().Has("per_page") {
			rows = append(rows, row)
		}
	}
	body, _ = json.Marshal(rows)
	return http.StatusOK, table.index, body
}

type fakeStream struct {
	nomad  *fakeNomad
	ctx    context.Context
	end    context.CancelFunc
	frames chan string
	rest   string
}

func (f *fakeNomad) subscribe(ctx context.Context) *fakeStream {
	s := &fakeStream{nomad: f, frames: make(chan string, 100_000), rest: "{}\n"}
	s.ctx, s.end = context.WithCancel(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.streams[s] = true
	return s
}

func (s *fakeStream) Read(p []byte) (int, error) {
	for s.rest == "" {
		select {
		case s.rest = <-s.frames:
		case <-time.After(30 * time.Second):
			if !s.nomad.faults().frozen {
				s.rest = "{}\n"
			}
		case <-s.ctx.Done():
			return 0, io.EOF
		}
	}
	n := copy(p, s.rest)
	s.rest = s.rest[n:]
	return n, nil
}

func (s *fakeStream) Close() error {
	s.end()
	s.nomad.mu.Lock()
	defer s.nomad.mu.Unlock()
	delete(s.nomad.streams, s)
	return nil
}
