package history

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"drover/cluster"
	"drover/overview"
	"drover/rules"
)

// SampleInterval is how often an index gets the cluster's totals.
const SampleInterval = 10 * time.Second

const totalsLine = "totals"

// Sample is the cluster's totals at one time. There is none for a time at which drover could not see.
type Sample struct {
	At time.Time
	overview.Totals
}

type totals struct {
	Critical         int `json:"critical"`
	Warnings         int `json:"warnings"`
	Wanted           int `json:"wanted"`
	Serving          int `json:"serving"`
	Unknown          int `json:"unknown"`
	Nodes            int `json:"nodes"`
	OpenNodes        int `json:"open_nodes"`
	CPU              int `json:"cpu"`
	ReservedCPU      int `json:"reserved_cpu"`
	MemoryMB         int `json:"memory_mb"`
	ReservedMemoryMB int `json:"reserved_memory_mb"`
}

var totalsConverter = newConverter[overview.Totals, totals]()

// addSampleIfDue adds the totals to the moment that is being written.
func (w *indexWriter) addSampleIfDue(snap *cluster.Snapshot, findings []Finding) {
	if w.whyBlind != "" || w.lines.at.Sub(w.sampledAt) < SampleInterval {
		return
	}
	w.sampledAt = w.lines.at
	if w.totals == nil || w.totalsRevision != snap.Revision {
		w.totals = new(overview.TotalsOf(snap))
		w.totalsRevision = snap.Revision
	}
	sample := *w.totals
	for _, f := range findings {
		if f.Severity == rules.Critical {
			sample.Critical++
		} else {
			sample.Warnings++
		}
	}
	w.lines.add(totalsLine, totalsConverter.toStored(&sample))
}

// ReadSamples gives a span's samples in order. It opens no segment, and skips what is damaged.
func ReadSamples(dir string, span Span) ([]Sample, error) {
	files, err := listSegments(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// A segment's name begins with the time of its first moment.
	earliest := span.From.Add(-maxSegmentSpan - maxPause).UTC().Format(segmentNameLayout)
	tooLate := span.To.Add(time.Second).UTC().Format(segmentNameLayout)
	var samples []Sample
	for _, file := range files {
		if name := filepath.Base(file.path); name >= earliest && name < tooLate {
			samples = append(samples, readSamplesOf(file.path+indexSuffix, span)...)
		}
	}
	slices.SortStableFunc(samples, func(a, b Sample) int { return a.At.Compare(b.At) })
	return samples, nil
}

func readSamplesOf(indexPath string, span Span) []Sample {
	file, err := os.Open(indexPath)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	var samples []Sample
	// The reader's overview names any damage.
	_ = readLines(file, func(l line) error {
		if l.kind != totalsLine || !span.Contains(l.at) {
			return nil
		}
		return decodeEach(l.values, totalsConverter, func(t *overview.Totals) {
			samples = append(samples, Sample{At: l.at, Totals: *t})
		})
	})
	return samples
}
