package fit_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/nomad/api"

	"drover/cluster"
	"drover/fit"
	"drover/sandbox"
)

func (c *testCase) judge(t *testing.T, before, after sandbox.Allocs, counts *tally) {
	q := c.question
	isPlaced := q.isPlaced(after)
	counts.addAnswer(q.kind, q.packing.Fits, isPlaced)
	if slices.ContainsFunc(q.packing.Stranded, func(s fit.Stranded) bool { return s.IsPinned }) {
		counts.add("with pinned work")
	}
	var evicted, named []string
	for _, a := range c.own(after).WithStatus(api.AllocDesiredStatusEvict, "") {
		evicted = append(evicted, a.ID)
	}
	for _, eviction := range q.packing.Evictions {
		named = append(named, eviction.Alloc.ID)
	}
	slices.Sort(evicted)
	slices.Sort(named)
	if len(evicted) > 0 && len(named) > 0 {
		counts.add(fmt.Sprint("evictions foreseen, with exactly Nomad's victims: ", slices.Equal(evicted, named)))
	}
	switch {
	case q.packing.Fits == cluster.Yes && !isPlaced:
		t.Errorf("drover said that it fits, and Nomad did not place it: %s", c.describe(before, after))
	case q.packing.Fits == cluster.Yes && len(evicted) > 0 && len(named) == 0:
		t.Errorf("Nomad evicted work, and drover did not warn of it: %s", c.describe(before, after))
	case q.packing.Fits == cluster.No && isPlaced && *showsCases:
		t.Logf("drover said that it does not fit, and Nomad placed it: %s", c.describe(before, after))
	}
}

func (c *testCase) own(allocs sandbox.Allocs) sandbox.Allocs {
	return allocs.Where(func(a *api.AllocationListStub) bool { return strings.HasPrefix(a.JobID, c.name+"-") })
}

func (c *testCase) describe(before, after sandbox.Allocs) string {
	spec, _ := json.Marshal(map[string]any{"nodes": c.nodes, "jobs": c.jobs, "volumes": c.volumes})
	var stranded []string
	for _, s := range c.question.packing.Stranded {
		stranded = append(stranded, s.GroupName()+": "+s.Reason)
	}
	return fmt.Sprintf("%s, %s %s\nstranded: %q\nbefore: %v\nafter: %v\n%s",
		c.name, c.question.kind, c.question.text, stranded, c.own(before), c.own(after), spec)
}

// tally counts outcomes by their description.
type tally struct {
	mu        sync.Mutex
	byOutcome map[string]int
}

func (counts *tally) add(outcome string) {
	counts.mu.Lock()
	defer counts.mu.Unlock()
	counts.byOutcome[outcome]++
}

func (counts *tally) addAnswer(kind string, fits cluster.Answer, isPlaced bool) {
	outcome := map[cluster.Answer]string{cluster.Yes: "fits", cluster.No: "does not fit", cluster.CannotTell: "cannot tell"}[fits]
	if isPlaced {
		outcome += ", placed"
	} else {
		outcome += ", not placed"
	}
	counts.add("all: " + outcome)
	counts.add(kind + ": " + outcome)
}

func (counts *tally) String() string {
	var text strings.Builder
	for _, outcome := range slices.Sorted(maps.Keys(counts.byOutcome)) {
		fmt.Fprintf(&text, "%5d  %s\n", counts.byOutcome[outcome], outcome)
	}
	return text.String()
}
