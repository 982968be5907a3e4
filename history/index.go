package history

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"drover/cluster"
	"drover/overview"
	"drover/rules"
)

// An index lets a reader draw a week's time bar without opening a segment. It has lines
// as a segment does, uncompressed. A segment can be read without it.
const (
	beginLine   = "begin"
	blindLine   = "blind"    // why drover cannot see; empty once it can
	findingLine = "findings" // that have opened or changed severity
	clearedLine = "-findings"
	endLine     = "end" // the segment's size
)

// Finding is what history keeps of a row that was a warning or critical. It leaves out the
// text, which may quote a log or a check. Replay runs the rules again for that.
type Finding struct {
	ID       string
	Rule     rules.Rule
	Severity rules.Severity
	Subject  cluster.Subject
}

type finding struct {
	ID       string         `json:"id"`
	Rule     string         `json:"rule"`
	Severity rules.Severity `json:"severity"`
	Subject  subject        `json:"subject"`
}

var (
	findingConverter = newConverter[Finding, finding]()
	stringConverter  = newConverter[string, string]()
	sizeConverter    = newConverter[int64, int64]()
)

// FindingsOf lists the rows of a result that history keeps, the hidden ones too. A new
// cause of the same trouble is no new finding.
func FindingsOf(result rules.Result) []Finding {
	var findings []Finding
	for _, f := range result.RowsAsFirstFound() {
		if f.Severity >= rules.Warning {
			findings = append(findings, Finding{ID: f.ID, Rule: f.Rule, Severity: f.Severity, Subject: f.Subject})
		}
	}
	return findings
}

type indexWriter struct {
	file     *os.File
	lines    lineWriter
	whyBlind string
	open     map[string]Finding

	sampledAt      time.Time
	totals         *overview.Totals // of the latest sample, without its findings
	totalsRevision uint64
}

func createIndex(path string) (*indexWriter, error) {
	file, err := createPrivateFile(path)
	return &indexWriter{file: file, lines: lineWriter{out: file}}, err
}

func (w *indexWriter) write(at time.Time, snap *cluster.Snapshot, findings []Finding) error {
	w.lines.at = at
	if w.open == nil {
		w.lines.begin(beginLine)
	}
	if why := whyBlind(&snap.Status); why != w.whyBlind {
		w.lines.add(blindLine, why)
		w.whyBlind = why
	}
	// At a recording's first moment, the rules may not have run yet.
	if w.open != nil {
		w.addSampleIfDue(snap, findings)
	}
	open := map[string]Finding{}
	for _, f := range findings {
		open[f.ID] = f
		if w.open[f.ID] != f {
			w.lines.add(findingLine, findingConverter.toStored(&f))
		}
		delete(w.open, f.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(w.open)) {
		w.lines.add(clearedLine, id)
	}
	w.open = open
	w.lines.endLine()
	return w.lines.err
}

func (w *indexWriter) writeEnd(at time.Time, segmentSize int64) error {
	w.lines.at = at
	w.lines.add(endLine, segmentSize)
	w.lines.endLine()
	return w.lines.err
}

// index is what an index file says. A span that is still open at its end has no To.
type index struct {
	Span
	segmentSize int64 // 0 unless the segment was closed
	blind       []Gap
	findings    []FindingSpan
	openAt      map[string]int // the position in findings, by ID
}

// readIndex returns what it could read, also with an error. A missing file is an empty index.
func readIndex(path string) (*index, error) {
	x := &index{openAt: map[string]int{}}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return x, nil
	}
	if err != nil {
		return x, err
	}
	defer func() { _ = file.Close() }()
	return x, readLines(file, x.apply)
}

func (x *index) apply(l line) error {
	switch l.kind {
	case beginLine:
		x.From = l.at
	case endLine:
		x.To = l.at
		return decodeEach(l.values, sizeConverter, func(size *int64) { x.segmentSize = *size })
	case blindLine:
		return decodeEach(l.values, stringConverter, func(why *string) { x.setBlind(l.at, *why) })
	case clearedLine:
		return decodeEach(l.values, stringConverter, func(id *string) { x.endFinding(l.at, *id) })
	case findingLine:
		return decodeEach(l.values, findingConverter, func(f *Finding) {
			x.endFinding(l.at, f.ID)
			x.openAt[f.ID] = len(x.findings)
			x.findings = append(x.findings, FindingSpan{Finding: *f, Span: Span{From: l.at}})
		})
	}
	return nil
}

func (x *index) setBlind(at time.Time, why string) {
	if last := len(x.blind) - 1; last >= 0 && x.blind[last].To.IsZero() {
		if x.blind[last].WhyBlind == why {
			return
		}
		x.blind[last].To = at
	}
	if why != "" {
		x.blind = append(x.blind, Gap{Span: Span{From: at}, WhyBlind: why})
	}
}

func (x *index) endFinding(at time.Time, id string) {
	if i, ok := x.openAt[id]; ok {
		x.findings[i].To = at
		delete(x.openAt, id)
	}
}
