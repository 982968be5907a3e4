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

// Deed is one run, as the audit log remembers it. Its times are on the local clock.
type Deed struct {
	User, Cluster  string
	Title, Message string
	Subjects       []cluster.Subject // everything that it was to act on
	Started        time.Time

	// These are empty while it runs, and if drover was killed meanwhile.
	Ended    time.Time
	Outcome  Outcome
	Summary  string
	Verdicts []Verdict
}

// historyBytes is how much of the audit log's end is read.
const historyBytes = 8 << 20

// History reads the latest runs from the audit log, oldest first. It passes
// over lines that it cannot read.
func (e *Executor) History() ([]Deed, error) {
	info, err := os.Stat(e.opts.Audit)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	file, err := os.Open(filepath.Clean(e.opts.Audit))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(io.NewSectionReader(file, max(info.Size()-historyBytes, 0), historyBytes))
	lines.Buffer(nil, historyBytes+1)

	var deeds []Deed
	runs := map[string]int{}
	for lines.Scan() {
		var line auditLine
		if json.Unmarshal(lines.Bytes(), &line) != nil || line.Version != auditVersion {
			continue
		}
		if line.Plan != nil {
			runs[line.Run] = len(deeds)
			deeds = append(deeds, deedOf(&line))
		} else if i, begun := runs[line.Run]; begun && line.Result != nil {
			deeds[i].Ended, deeds[i].Outcome, deeds[i].Summary = line.Time, line.Result.Outcome, line.Result.Summary
			deeds[i].Verdicts = line.Result.Verdicts
		}
	}
	return deeds, lines.Err()
}

func deedOf(line *auditLine) Deed {
	plan := line.Plan
	d := Deed{User: line.User, Cluster: line.Cluster, Title: plan.Title, Message: plan.Message, Started: line.Time}
	for _, target := range plan.Targets {
		d.Subjects = append(d.Subjects, cluster.Subject(target))
	}
	for i := range plan.Steps {
		d.Subjects = append(d.Subjects, cluster.Subject(plan.Steps[i].Target))
	}
	d.Subjects = slices.Compact(d.Subjects)
	return d
}
