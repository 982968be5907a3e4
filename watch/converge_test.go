package watch

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"drover/rapidtest"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"drover/cluster"
)

func TestMain(m *testing.M) {
	rapidtest.FixSeed()
	goleak.VerifyTestMain(m)
}

// Whatever happens to events on the way, and however they race the lists and
// reads, a minute of calm leaves the mirror equal to the server.
func TestMirrorConverges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			f := smallCluster()
			delays := rapid.SliceOfN(rapid.IntRange(0, 900), 1, 7).Draw(t, "latencies")
			var replies atomic.Int64
			f.latency = func() time.Duration { return time.Duration(delays[int(replies.Add(1))%len(delays)]) * time.Millisecond }
			m := Start(t.Context(), f.client(), Options{Poll: rapid.IntRange(0, 4).Draw(t, "poll") == 0})
			defer m.Close()

			var frames []string
			for range rapid.IntRange(1, 60).Draw(t, "steps") {
				kind := rapid.SampledFrom(kinds).Draw(t, "kind")
				id := fmt.Sprint(rapid.IntRange(0, 3).Draw(t, "id"))
				frame := ""
				switch step := rapid.IntRange(0, 9).Draw(t, "step"); {
				case step < 4:
					frame = f.write(kind, id, nil)
				case step < 6:
					frame = f.remove(kind, id)
				case step < 8 && len(frames) > 0:
					f.send(rapid.SampledFrom(frames).Draw(t, "late or repeated"))
				case step == 8:
					f.set(func(faults *fakeFaults) { faults.down = !faults.down })
				default:
					time.Sleep(time.Duration(rapid.IntRange(0, 12_000).Draw(t, "pause")) * time.Millisecond)
				}
				if frame != "" {
					if frames = append(frames, frame); rapid.IntRange(0, 2).Draw(t, "lost") > 0 {
						f.send(frame)
					}
				}
				synctest.Wait()
			}

			f.set(func(faults *fakeFaults) { faults.down = false })
			time.Sleep(time.Minute)
			s := m.Latest()
			if got, want := stateOf(s), f.state(); !slices.Equal(got, want) || len(s.Incomplete()) > 0 {
				t.Fatalf("the mirror holds\n%q with gaps %q, and the server\n%q", got, s.Incomplete(), want)
			}
			for a := range s.Allocs() {
				if len(a.Tasks) != 1 {
					t.Fatalf("allocation %s lacks its tasks", a.ID)
				}
			}
			if slices.ContainsFunc(s.Jobs(), func(j *cluster.Job) bool { return j.Spec == nil }) ||
				slices.ContainsFunc(s.Nodes(), func(n *cluster.Node) bool { return !n.HasDetails }) {
				t.Fatal("a job or a node lacks its details")
			}
		})
	})
}
