package nomad

import (
	"io"
	"strings"
	"testing"

	"drover/cluster"
)

// freshAllocDecoder decodes each allocation into memory of its own.
type freshAllocDecoder struct{ wire wireAlloc }

func (d *freshAllocDecoder) EmptyWire() any {
	d.wire = wireAlloc{}
	return &d.wire
}

func (d *freshAllocDecoder) Record(names *interner) *cluster.Alloc { return d.wire.ToRecord(names) }

// BenchmarkDecodeAllocs reads a list of 1,000 allocations, of two tasks each,
// with and without the reuse in reusable.go.
func BenchmarkDecodeAllocs(b *testing.B) {
	const (
		event     = `{"Type":"Started","Time":1700000000000000000,"DisplayMessage":"Task started by client"}`
		task      = `{"State":"running","Events":[` + event + `,` + event + `,` + event + `,` + event + `]}`
		resources = `{"Cpu":{"CpuShares":100},"Memory":{"MemoryMB":64}}`
		alloc     = `{"ID":"a","Name":"web.app[0]","JobID":"web","DesiredStatus":"run","ClientStatus":"running",` +
			`"TaskStates":{"main":` + task + `,"proxy":` + task + `},` +
			`"AllocatedResources":{"Tasks":{"main":` + resources + `,"proxy":` + resources + `}}}`
	)
	list := "[" + strings.Repeat(alloc+",", 999) + alloc + "]"
	client, err := New(Config{Transport: cannedTransport(func() io.Reader { return strings.NewReader(list) })})
	if err != nil {
		b.Fatal(err)
	}
	measure := func(decoder recordDecoder[cluster.Alloc]) func(*testing.B) {
		return func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := readList(b.Context(), client, newRead("/", nil), decoder, func(*cluster.Alloc) {}); err != nil {
					b.Fatal(err)
				}
			}
		}
	}
	b.Run("reused", measure(AllocKind.newDecoder()))
	b.Run("fresh", measure(new(freshAllocDecoder)))
}
