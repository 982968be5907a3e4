package nomad

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"drover/cluster"
)

var streamedKinds = []*KindSpec{
	&AllocKind.KindSpec, &NodeKind.KindSpec, &JobKind.KindSpec,
	&EvalKind.KindSpec, &DeploymentKind.KindSpec, &ServiceKind.KindSpec,
}

func readStream(t *testing.T, body string) ([]Event, error) {
	stream, err := clientAnswering(t, body).Subscribe(t.Context(), "*", streamedKinds)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	var events []Event
	err = stream.Follow(func(e Event) { events = append(events, e) })
	return events, err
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
		if events, _ := readStream(t, "{}\n"+tc.frame); len(events) != 1 || events[0].IsRemoval != tc.removed {
			t.Errorf("%s: got %+v", tc.name, events)
		}
	}
}

func TestANodeIsDecodedUnlessItOnlyEchoesItsAllocations(t *testing.T) {
	const node = `{"Node":{"ID":"n","Name":"c1"}}`
	events, err := readStream(t, "{}\n"+eventFrame("Node", "NodeDrain", node)+eventFrame("Node", "AllocationUpdated", node)+
		eventFrame("Node", "NodeDrain", `{}`)+eventFrame("Node", "NodeDrain", `{"Node":{"ID":"n","Name":7}}`))
	if len(events) != 3 || events[0].Record.(*cluster.Node).Name != "c1" || !slices.Equal(events[1:], []Event{{Index: 9, Kind: cluster.KindNode, IsUnchanged: true}, {Index: 9, Kind: cluster.KindNode}}) {
		t.Errorf("got %+v", events)
	}
	if !strings.Contains(err.Error(), `the field "Name"`) {
		t.Errorf("ended with %v", err)
	}
}

func TestAnAllocationKeepsNothingOfTheOneBefore(t *testing.T) {
	allocs := []string{
		`{"ID":"rich","DesiredStatus":"stop","NextAllocation":"x","DeploymentStatus":{"Healthy":true},"RescheduleTracker":{"Events":[{"RescheduleTime":5}]},
		"TaskStates":{"a":{"Failed":true,"Restarts":2,"Events":[{"Type":"Terminated","ExitCode":3,"Details":{"oom_killed":"true"}},{"Type":"Killed"}]},"b":{"State":"dead"}},
		"AllocatedResources":{"Tasks":{"a":{"Cpu":{"CpuShares":5},"Networks":[{"ReservedPorts":[{"Value":80}]}]},"b":{"Memory":{"MemoryMB":7}}},
		"TaskLifecycles":{"b":{"Hook":"prestart"}},"Shared":{"DiskMB":9,"Ports":[{"Value":81}]}}}`,
		`{"ID":"sparse","DesiredStatus":"run","TaskStates":{"b":{"Events":[{}]},"c":{}},"AllocatedResources":{"Tasks":{"a":{"Memory":{"MemoryMB":1}},"b":{"Memory":{"MemoryMB":2}}}}}`,
		`{"ID":"bare","DesiredStatus":"run"}`,
		`{"ID":"null","DesiredStatus":"run","TaskStates":null,"AllocatedResources":null}`,
	}
	listed := func(rows ...string) []*cluster.Alloc {
		got, err := clientAnswering(t, "["+strings.Join(rows, ",")+"]").NodeAllocs(t.Context(), "n")
		if err != nil {
			t.Fatal(err)
		}
		return got
	}
	streamed := func(rows ...string) (got []*cluster.Alloc) {
		body := "{}\n"
		for _, row := range rows {
			body += eventFrame("Allocation", "AllocationUpdated", `{"Allocation":`+row+`}`)
		}
		events, _ := readStream(t, body)
		for _, e := range events {
			got = append(got, e.Record.(*cluster.Alloc))
		}
		return got
	}
	for _, read := range []func(...string) []*cluster.Alloc{listed, streamed} {
		for _, first := range allocs {
			for _, second := range allocs {
				if got, want := read(first, second), slices.Concat(read(first), read(second)); len(got) != 2 || !reflect.DeepEqual(got, want) {
					t.Errorf("together %+v, apart %+v", got, want)
				}
			}
		}
	}
}

func TestANewerNomadIsTolerated(t *testing.T) {
	events, err := readStream(t, "{}\n"+`{"Hint":[1,{"x":null}]}`+
		eventFrame("Quantum", "Entangled", `{"Qubit":{"ID":"q"}}`)+
		eventFrame("Allocation", "AllocationHibernated",
			`{"Novel":1,"Allocation":{"ID":"a","DesiredStatus":"hibernate","ClientStatus":"asleep","Dreams":{"of":["sheep"]},
			"TaskStates":{"main":{"State":"paused","Events":[{"Type":"Dozed","Details":{"depth":"3"}}]}}}}`))
	if len(events) != 2 || !strings.Contains(err.Error(), "closed the event stream") {
		t.Fatalf("got %+v, %v", events, err)
	}
	if a := events[1].Record.(*cluster.Alloc); a.DesiredStatus != "hibernate" || a.ClientStatus != "asleep" || a.HasEnded() || a.Tasks[0].Events[0].Type != "Dozed" {
		t.Errorf("got %+v", a)
	}
}

func TestAStreamThatSaysNothingIsRefused(t *testing.T) {
	if _, err := clientAnswering(t, "").Subscribe(t.Context(), "*", streamedKinds); err == nil {
		t.Error("an empty 200 counted as a subscription")
	}
}

func TestAGroupAsksForItsBusiestPhase(t *testing.T) {
	job, err := clientAnswering(t, `{"ID":"a","Periodic":null,"ParameterizedJob":{"Payload":""},"TaskGroups":[{"Name":"g",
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
	if ask := g.Requested; ask.CPU != 950 || ask.MemoryMB != 560 || ask.Cores != 2 || ask.DiskMB != 300 || len(g.Ports) == 0 || g.Ports[0].Number != 80 {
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
		events, err := readStream(t, body)
		if FaultOf(err) == 0 || cluster.Clean(err.Error()) != err.Error() {
			t.Errorf("the stream ended with %q", err)
		}
		for _, e := range events {
			if e.Record != nil && reflect.ValueOf(e.Record).Elem().FieldByName("ID").IsZero() {
				t.Errorf("a record without an ID: %+v", e)
			}
		}
	})
}
