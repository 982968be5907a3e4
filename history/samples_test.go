package history

import (
	"slices"
	"testing"
	"time"

	"drover/cluster"
	"drover/rules"
)

func TestSamplesAreTakenOnlyWhileDroverCanSee(t *testing.T) {
	dir := t.TempDir()
	b := cluster.NewBuilder()
	b.PutNode(&cluster.Node{ID: "c1", Status: cluster.NodeReady, Eligible: true})
	writer := NewWriter(dir, DefaultLimits)
	for n := range 60 {
		b.Connection.State = cluster.Live
		if n >= 25 && n < 45 {
			b.Connection.State = cluster.Stale
		}
		var findings []Finding
		if n >= 45 {
			findings = []Finding{{ID: "a", Severity: rules.Critical}}
		}
		if err := writer.Write(second(n), time.Duration(n)*time.Second, b.Snapshot(), findings); err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	samples, err := ReadSamples(dir, Span{From: second(5), To: second(50)})
	if err != nil {
		t.Fatal(err)
	}
	type seen struct{ second, critical, openNodes int }
	var got []seen
	for _, s := range samples {
		got = append(got, seen{int(s.At.Sub(testStart).Seconds()), s.Critical, s.OpenNodes})
	}
	if want := []seen{{11, 0, 1}, {21, 0, 1}, {45, 1, 1}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
