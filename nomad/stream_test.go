package nomad

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"drover/cluster"
)

func readStream(t *testing.T, body string) ([]Update, error) {
	stream, err := answering(t, body).Subscribe(t.Context(), "*", true)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	var updates []Update
	err = stream.Follow(func(u Update) { updates = append(updates, u) })
	return updates, err
}

func eventFrame(topic, eventType, payload string) string {
	return fmt.Sprintf(`{"Index":9,"Events":[{"Topic":%q,"Type":%q,"Index":9,"Payload":%s}]}`+"\n", topic, eventType, payload)
}

var removals = []struct {
	name, frame string
	removed     bool
}{
	{"a stop", eventFrame("Job", "JobDeregistered", `{"Job":{"ID":"a","ModifyIndex":9}}`), false},
	{"a purge on 1.9", eventFrame("Job", "JobDeregistered", `{"Job":{"ID":"a","ModifyIndex":4}}`), true},
	{"a purge on 1.11.3", eventFrame("Job", "JobBatchDeregistered", `{"Deleted":true,"Job":{"ID":"a","ModifyIndex":9}}`), true},
	{"a job in a plan", eventFrame("Job", "PlanResult", `{"Job":{"ID":"a","ModifyIndex":4}}`), false},
	{"a registration", eventFrame("Service", "ServiceRegistration", `{"Service":{"ID":"a"}}`), false},
	{"a registration lost in a plan", eventFrame("Service", "PlanResult", `{"Service":{"ID":"a"}}`), true},
	{"a node beside an allocation", eventFrame("Node", "AllocationUpdated", `{"Node":{"ID":"a"}}`), false},
}

func TestWhichEventsAreRemovals(t *testing.T) {
	for _, tc := range removals {
		if updates, _ := readStream(t, "{}\n"+tc.frame); len(updates) != 1 || updates[0].Removed != tc.removed {
			t.Errorf("%s: got %+v", tc.name, updates)
		}
	}
}

func TestANewerNomadIsTolerated(t *testing.T) {
	updates, err := readStream(t, "{}\n"+`{"Hint":[1,{"x":null}]}`+
		eventFrame("Quantum", "Entangled", `{"Qubit":{"ID":"q"}}`)+
		eventFrame("Allocation", "AllocationHibernated",
			`{"Novel":1,"Allocation":{"ID":"a","DesiredStatus":"hibernate","ClientStatus":"asleep","Dreams":{"of":["sheep"]},
			"TaskStates":{"main":{"State":"paused","Events":[{"Type":"Dozed","Details":{"depth":"3"}}]}}}}`))
	if len(updates) != 2 || !strings.Contains(err.Error(), "closed the event stream") {
		t.Fatalf("got %+v, %v", updates, err)
	}
	if a := updates[1].Alloc; a.Desired != "hibernate" || a.Client != "asleep" || a.Ended() || a.Tasks[0].Events[0].Type != "Dozed" {
		t.Errorf("got %+v", a)
	}
}

func TestAStreamThatSaysNothingIsRefused(t *testing.T) {
	if _, err := answering(t, "").Subscribe(t.Context(), "*", true); err == nil {
		t.Error("an empty 200 counted as a subscription")
	}
}

func TestAGroupAsksForItsBusiestPhase(t *testing.T) {
	job, err := answering(t, `{"ID":"a","Periodic":null,"ParameterizedJob":{"Payload":""},"TaskGroups":[{"Name":"g",
		"EphemeralDisk":{"SizeMB":300},"Networks":[{"ReservedPorts":[{"Value":80}],"DynamicPorts":[{"Value":0}]}],"Tasks":[
		{"Name":"main","Resources":{"CPU":100,"MemoryMB":500},"Env":{"KEY":"x"}},
		{"Name":"pinned","Resources":{"CPU":0,"Cores":2,"MemoryMB":10}},
		{"Name":"init","Lifecycle":{"Hook":"prestart"},"Resources":{"CPU":900,"MemoryMB":100}},
		{"Name":"proxy","Lifecycle":{"Hook":"prestart","Sidecar":true},"Resources":{"CPU":50,"MemoryMB":50}}]}]}`).
		Job(t.Context(), cluster.JobKey{ID: "a"})
	if err != nil {
		t.Fatal(err)
	}
	g := job.Group("g")
	if ask := g.Ask; ask.CPU != 950 || ask.MemoryMB != 560 || ask.Cores != 2 || ask.DiskMB != 300 || !slices.Equal(ask.Ports, []int{80}) {
		t.Errorf("asks for %+v", ask)
	}
	if g.Tasks[0].Name != "init" || g.Tasks[1].Name != "proxy" || job.Periodic || !job.Parameterized {
		t.Errorf("got %+v with tasks %+v", job, g.Tasks)
	}
}

func FuzzStream(f *testing.F) {
	for _, tc := range removals {
		f.Add("{}\n" + tc.frame)
	}
	f.Add("{}" + eventFrame("Allocation", "PlanResult", `{"Allocation":{"ID":"a","DesiredStatus":"stop","Job":{"ID":"j","TaskGroups":[null]},
		"TaskStates":{"t":null},"AllocatedResources":{"Tasks":{"t":{"Devices":[null]}}}}}`))
	f.Add("{}" + eventFrame("Node", "NodeDrain", `{"Node":{"ID":"n","StatusUpdatedAt":1,"DrainStrategy":{},"ReservedResources":{"Networks":{"ReservedHostPorts":"1-99999999999,x"}}}}`))
	f.Fuzz(func(t *testing.T, body string) {
		updates, err := readStream(t, body)
		if FaultOf(err) == 0 || cluster.Clean(err.Error()) != err.Error() {
			t.Errorf("the stream ended with %q", err)
		}
		for _, u := range updates {
			if u.Alloc != nil && u.Alloc.ID == "" || u.Node != nil && u.Node.ID == "" || u.Job != nil && u.Job.ID == "" {
				t.Errorf("a record without an ID: %+v", u)
			}
		}
	})
}
