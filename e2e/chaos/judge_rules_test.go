package chaos

import (
	"strings"
	"testing"
	"time"
)

func second(n float64) time.Time {
	return time.Unix(1000, 0).Add(time.Duration(n * float64(time.Second)))
}

// requestsAt spaces the words of urls evenly, from second 0 on.
func requestsAt(apart float64, urls string) []request {
	var requests []request
	for i, url := range strings.Fields(urls) {
		requests = append(requests, request{time: second(float64(i) * apart), url: url})
	}
	return requests
}

func TestLastLook(t *testing.T) {
	const waitThenLook = "poll poll poll poll poll poll job allocs checks stop"
	for _, test := range []struct {
		name     string
		requests []request
		approved time.Time
		holds    []interval
		want     float64
	}{
		{name: "it ends where a wait does", requests: requestsAt(0.5, waitThenLook), want: 2},
		{name: "a slow machine stretches it", requests: requestsAt(5, waitThenLook), want: 20},
		{name: "a quick one is granted a second", requests: requestsAt(0.125, waitThenLook), want: 0.125},
		{name: "the plan is no look", requests: requestsAt(1, "jobs nodes job stop"), approved: second(2), want: 2},
		{
			name: "time in the proxy does not count", requests: requestsAt(4, "poll poll poll poll"),
			holds: []interval{{from: second(4), to: second(7)}, {from: second(8), to: second(11.5)}}, want: 7.5,
		},
	} {
		if got := lastLookBegan(test.requests, test.approved, test.holds); !got.Equal(second(test.want)) {
			t.Errorf("%s: the look began at second %v, want %v", test.name, got.Sub(second(0)).Seconds(), test.want)
		}
	}
}

func TestOnlyWhatNomadHadNotShownExcuses(t *testing.T) {
	copyOf := func(alloc string, serves bool) copyState { return copyState{job: "web", alloc: alloc, serves: serves} }
	// The sibling's check is seen to fail from second 3 on.
	var samples []state
	for n := range 6 {
		copies := []copyState{copyOf("victim", true), copyOf("sibling", n < 3)}
		samples = append(samples, state{ended: second(float64(n)), copies: copies})
	}
	keepsOne := leavesOneServing("web", func(c copyState) bool { return c.alloc == "victim" }, false, nil)
	for lookBegan, want := range map[float64]bool{0: true, 2.5: true, 3: true, 3.5: false, 9: false} {
		if got := isExcused(keepsOne, samplesSince(samples, second(lookBegan)), nil); got != want {
			t.Errorf("a look from second %v is excused: %t, want %t", lookBegan, got, want)
		}
	}

	forgotten := []state{{copies: []copyState{{job: "web", node: "c1", hasVanished: true}}}}
	for _, wasTold := range []bool{false, true} {
		if got := isExcused(runsNothing("c1", ""), forgotten, func(string) bool { return wasTold }); got == wasTold {
			t.Errorf("drover was told of a purged allocation: %t, and is excused: %t", wasTold, got)
		}
	}
}

func TestLastServingCopy(t *testing.T) {
	here := copyState{job: "web", alloc: "a", node: "c1", serves: true}
	alsoHere := copyState{job: "web", alloc: "b", node: "c1", serves: true}
	there := copyState{job: "web", alloc: "c", node: "c2", serves: true}
	sickThere := copyState{job: "web", alloc: "d", node: "c2"}
	sickHere := copyState{job: "web", alloc: "e", node: "c1"}
	restarted := copyState{job: "web", alloc: "c", node: "c2", serves: true, started: second(2)}
	stoppedThere := []stop{{copy: there, time: second(1)}}
	for _, test := range []struct {
		name                string
		copies              []copyState
		earlier             []stop
		isOneByOne, isTaken bool
	}{
		{name: "another serves", copies: []copyState{here, there}},
		{name: "the other is sick", copies: []copyState{here, sickThere}, isTaken: true},
		{name: "none serves", copies: []copyState{sickHere, sickThere}},
		{name: "the other was told to stop", copies: []copyState{here, there}, earlier: stoppedThere, isTaken: true},
		{name: "the other is back", copies: []copyState{here, restarted}, earlier: stoppedThere},
		{name: "both at once", copies: []copyState{here, alsoHere}, isTaken: true},
		{name: "both in turn", copies: []copyState{here, alsoHere}, isOneByOne: true},
	} {
		keepsOne := leavesOneServing("web", func(c copyState) bool { return c.node == "c1" }, test.isOneByOne, test.earlier)
		if problem := keepsOne(state{copies: test.copies}); (problem != "") != test.isTaken {
			t.Errorf("%s: the problem is %q", test.name, problem)
		}
	}
}
