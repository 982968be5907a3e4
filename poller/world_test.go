package poller

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"drover/clock"
	"drover/cluster"
	"drover/nomad"
)

const bytesPerMB = 1 << 20

// world plays the mirror and the nodes on a simulated clock.
type world struct {
	t      *testing.T
	poller *Poller
	stop   func()

	mu        sync.Mutex
	builder   *cluster.Builder
	unchecked []cluster.Unchecked
	reports   int
	calls     []fakeCall
	running   int
	peak      int // of running

	failing       map[string]bool             // by allocation ID
	memory        map[string]map[string]int64 // MemoryStats, by allocation ID
	frozen        map[string]bool             // by node ID
	diskUsedMB    int64                       // of 1000
	roundTrip     time.Duration
	loadTime      time.Duration
	statsInterval time.Duration
	checkInterval time.Duration
}

type fakeCall struct {
	at                    time.Time
	nodeID, allocID, what string
}

func inWorld(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		test(&world{
			t: t, poller: New(Options{}), builder: cluster.NewBuilder(),
			failing: map[string]bool{}, memory: map[string]map[string]int64{}, frozen: map[string]bool{},
			roundTrip: 5 * time.Millisecond, statsInterval: time.Second, checkInterval: 2 * time.Second,
		})
	})
}

func (w *world) change(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

// addJob runs copies named JOB-0, JOB-1 and so on, spread over the nodes n0, n1 and so on.
func (w *world) addJob(job string, copies, nodes int) *cluster.Group {
	spec := &cluster.Group{
		Name:     "app",
		Tasks:    []cluster.TaskSpec{{Name: "main", Role: cluster.RoleMain, MemoryMB: 100}},
		Services: []cluster.ServiceSpec{{Name: job, Checks: []cluster.CheckSpec{{Name: "ready", Interval: w.checkInterval}}}},
	}
	for i := range copies {
		nodeID := fmt.Sprint("n", i%nodes)
		w.builder.PutNode(&cluster.Node{ID: nodeID, Name: nodeID, Status: cluster.NodeReady})
		w.builder.PutAlloc(&cluster.Alloc{
			ID: fmt.Sprint(job, "-", i), Namespace: "default", JobID: job, Group: "app", NodeID: nodeID, Spec: spec,
			DesiredStatus: cluster.DesiredRun, ClientStatus: cluster.ClientRunning, TasksKnown: true,
			Tasks: []cluster.Task{{Name: "main", State: cluster.TaskRunning, StartedAt: time.Now().Add(-time.Hour)}},
		})
	}
	return spec
}

func (w *world) changeAlloc(id string, change func(*cluster.Alloc)) {
	w.change(func() {
		a := new(*w.builder.Alloc(id))
		a.Tasks = slices.Clone(a.Tasks)
		change(a)
		w.builder.PutAlloc(a)
	})
}

func (w *world) snapshot() *cluster.Snapshot {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.builder.Snapshot()
}

func (w *world) session(readsOnce bool) Session {
	client, err := nomad.New(nomad.Config{Address: "fake", Transport: w})
	if err != nil {
		w.t.Fatal(err)
	}
	return Session{
		Client: client, Latest: w.snapshot, ReadsOnce: readsOnce, LoadTime: w.loadTime,
		Write: func(write func(*cluster.Builder)) { w.change(func() { write(w.builder) }) },
		Report: func(unchecked ...cluster.Unchecked) {
			w.change(func() {
				w.unchecked = unchecked
				w.reports++
			})
		},
	}
}

func (w *world) start() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	session := w.session(false)
	running.Go(func() { w.poller.Run(ctx, session) })
	w.stop = func() {
		cancel()
		running.Wait()
	}
	w.t.Cleanup(w.stop)
}

// readOnce returns how long a single pass took.
func (w *world) readOnce() time.Duration {
	began := time.Now()
	w.poller.Run(w.t.Context(), w.session(true))
	return time.Since(began)
}

func (w *world) serving(allocID string) cluster.Serving {
	s := w.snapshot()
	return s.Serving(s.Alloc(allocID))
}

// await fails unless a copy has an answer within so much time.
func (w *world) await(limit time.Duration, allocID string, want cluster.Answer) cluster.Serving {
	w.t.Helper()
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		got := w.serving(allocID)
		if got.Answer == want {
			return got
		}
		if time.Since(began) >= limit {
			w.t.Fatalf("after %v %s is %s (%s), want %s", limit, allocID, got.Answer, got.Reason, want)
		}
	}
}

// expectUnchecked fails unless an entry holds all the words or, given none, unless it is absent.
func (w *world) expectUnchecked(what string, words ...string) {
	w.t.Helper()
	var text string
	w.change(func() {
		for _, u := range w.unchecked {
			if u.What == what {
				text += u.Why + ": " + u.Cure
			}
		}
	})
	lacks := func(word string) bool { return !strings.Contains(text, word) }
	if slices.ContainsFunc(words, lacks) || len(words) == 0 && text != "" {
		w.t.Errorf("of %s it says %q, want %q", what, text, words)
	}
}

func (w *world) countCalls(what string, since time.Time) int {
	count := 0
	w.change(func() {
		for _, c := range w.calls {
			if strings.Contains(c.what, what) && !c.at.Before(since) {
				count++
			}
		}
	})
	return count
}

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	call := fakeCall{at: time.Now(), nodeID: r.URL.Query().Get("node_id"), what: "host stats"}
	latency := w.roundTrip
	w.change(func() {
		if rest, ok := strings.CutPrefix(r.URL.Path, "/v1/client/allocation/"); ok {
			call.allocID, call.what, _ = strings.Cut(rest, "/")
			call.nodeID = w.builder.Alloc(call.allocID).NodeID
		}
		w.calls = append(w.calls, call)
		w.running++
		w.peak = max(w.peak, w.running)
		if w.frozen[call.nodeID] {
			latency = time.Hour
		}
	})
	defer w.change(func() { w.running-- })
	if err := clock.Sleep(r.Context(), latency); err != nil {
		return nil, err
	}
	reply := httptest.NewRecorder()
	err := json.NewEncoder(reply).Encode(w.answer(call))
	return reply.Result(), err
}

func (w *world) answer(call fakeCall) any {
	type object = map[string]any
	w.mu.Lock()
	defer w.mu.Unlock()
	measuredAt := time.Now().Truncate(w.statsInterval).UnixNano()
	switch call.what {
	case "checks":
		ranAt := time.Now().Truncate(w.checkInterval)
		result := object{"Check": "ready", "Status": "success", "Output": ranAt.String(), "Timestamp": ranAt.Unix()}
		if w.failing[call.allocID] {
			result["Status"] = "failure"
			result["Output"] = "password=hunter2 " + strings.Repeat("x", 3000)
		}
		return object{"id": result}
	case "stats":
		if w.memory[call.allocID] == nil {
			return object{}
		}
		task := object{"ResourceUsage": object{"MemoryStats": w.memory[call.allocID]}, "Timestamp": measuredAt}
		return object{"Tasks": object{"main": task}}
	}
	disk := object{"Used": w.diskUsedMB * bytesPerMB, "Available": (1000 - w.diskUsedMB) * bytesPerMB}
	return object{"AllocDirStats": disk, "Timestamp": measuredAt}
}
