package history_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"drover/cluster"
	"drover/history"
	"drover/history/historytest"
)

// BenchmarkBusy fills a segment at 30,000 allocations. After two restarts of each, its task
// has all the ten events that Nomad keeps, so records are as large as they get.
func BenchmarkBusy(b *testing.B) {
	for _, restarts := range []int{0, 2} {
		b.Run(fmt.Sprint("restarts=", restarts), func(b *testing.B) {
			dir := b.TempDir()
			busy := historytest.NewBusy(30_000, restarts)
			start := busy.Now
			end := busy.RecordSegments(b, dir, 1)[0]
			b.Run("open", func(b *testing.B) {
				benchmarkOpen(b, dir, end.Add(-time.Second))
				b.ReportMetric(end.Sub(start).Minutes(), "min/segment")
				b.ReportMetric(firstSegmentMB(b, dir)/end.Sub(start).Minutes(), "MB/min")
			})
			b.Run("recall", func(b *testing.B) {
				for b.Loop() {
					if history.ReadRecording(b.Context(), dir, &cluster.Snapshot{}, end.Add(-time.Second), time.Hour).Snapshot == nil {
						b.Fatal("nothing is recalled")
					}
				}
			})
			b.Run("write", func(b *testing.B) { benchmarkWrite(b, busy) })
		})
	}
}

func benchmarkOpen(b *testing.B, dir string, at time.Time) {
	var reader *history.Reader
	before := heapMB()
	for b.Loop() {
		var err error
		reader, err = history.Open(dir)
		if err != nil || reader.At(at) == nil {
			b.Fatal("the moment does not open:", err)
		}
	}
	b.ReportMetric(heapMB()-before, "MB-held")
	runtime.KeepAlive(reader)
}

// benchmarkWrite times a second's changes, and the making of them.
func benchmarkWrite(b *testing.B, busy *historytest.Busy) {
	dir := b.TempDir()
	writer := history.NewWriter(dir, history.DefaultLimits)
	start := busy.Now
	write := func() {
		if err := writer.Write(busy.Now, busy.Now.Sub(start), busy.Snapshot(), nil); err != nil {
			b.Fatal(err)
		}
	}
	write()
	firstMB := firstSegmentMB(b, dir)
	for b.Loop() {
		busy.PassSecond()
		write()
	}
	b.ReportMetric(firstMB, "MB-first")
	if err := writer.Close(); err != nil {
		b.Fatal(err)
	}
}

func firstSegmentMB(b *testing.B, dir string) float64 {
	files, _ := filepath.Glob(filepath.Join(dir, "*.segment"))
	info, err := os.Stat(files[0])
	if err != nil {
		b.Fatal(err)
	}
	return float64(info.Size()) / 1e6
}

func heapMB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}
