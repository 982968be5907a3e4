package actions

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"drover/cluster"
)

// AuditRecord is one run, as the audit log remembers it. Its times are on the local clock.
type AuditRecord struct {
	Run                 string
	User, Cluster       string
	ClusterName, Region string // either may be empty
	Title, Message      string
	Subjects            []cluster.Subject // everything that it was to act on
	Started             time.Time

	// These are empty while it runs, and if drover was killed meanwhile.
	Ended    time.Time
	Outcome  Outcome
	Summary  string
	Verdicts []Verdict
}

// MayBeOn reports whether the run may have been on a cluster of that name and region.
// The address does not tell: regions share one, and so do clusters behind one tunnel.
// A name or a region that is empty on either side is unknown.
func (r *AuditRecord) MayBeOn(clusterName, region string) bool {
	mayBeSame := func(a, b string) bool { return a == "" || b == "" || a == b }
	return mayBeSame(r.ClusterName, clusterName) && mayBeSame(r.Region, region)
}

// maxHistoryBytes is how much of the audit log's end is read.
const maxHistoryBytes = 8 << 20

// History reads the latest runs from the audit log, oldest first. It passes
// over lines that it cannot read.
func (e *Executor) History() ([]AuditRecord, error) {
	info, err := os.Stat(e.opts.AuditPath)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	file, err := os.Open(filepath.Clean(e.opts.AuditPath))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(io.NewSectionReader(file, max(info.Size()-maxHistoryBytes, 0), maxHistoryBytes))
	lines.Buffer(nil, maxHistoryBytes+1)

	var records []AuditRecord
	indexOfRun := map[string]int{}
	for lines.Scan() {
		var line auditLine
		if json.Unmarshal(lines.Bytes(), &line) != nil || line.Version != auditVersion {
			continue
		}
		if line.Plan != nil {
			indexOfRun[line.Run] = len(records)
			records = append(records, newAuditRecord(&line))
		} else if i, ok := indexOfRun[line.Run]; ok && line.Result != nil {
			records[i].Ended = line.Time
			records[i].Outcome = line.Result.Outcome
			records[i].Summary = line.Result.Summary
			records[i].Verdicts = line.Result.Verdicts
		}
	}
	return records, lines.Err()
}

func newAuditRecord(line *auditLine) AuditRecord {
	plan := line.Plan
	record := AuditRecord{
		Run: line.Run, User: line.User, Cluster: line.Cluster, ClusterName: line.ClusterName, Region: line.Region,
		Title: plan.Title, Message: plan.Message, Started: line.Time,
	}
	for _, target := range plan.Targets {
		record.Subjects = append(record.Subjects, cluster.Subject(target))
	}
	for i := range plan.Steps {
		record.Subjects = append(record.Subjects, cluster.Subject(plan.Steps[i].Target))
	}
	record.Subjects = slices.Compact(record.Subjects)
	return record
}
