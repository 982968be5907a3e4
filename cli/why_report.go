package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"drover/cluster"
	"drover/logs"
	"drover/nomad"
	"drover/rules"
)

// whyReadTimeout bounds each of why's own reads, so that a frozen node does not hold it up.
const whyReadTimeout = 2 * time.Second

// whyReport is all that why says, and what -json prints.
type whyReport struct {
	At         time.Time           `json:"at,omitzero"` // with -at
	Status     rules.Status        `json:"status"`
	Error      string              `json:"error,omitempty"`
	Matches    []string            `json:"matches,omitempty"` // of an ambiguous name
	Subject    *cluster.Subject    `json:"subject"`
	State      string              `json:"state"`
	Drain      *whyDrain           `json:"drain,omitempty"` // of a node that has had one
	Copies     []whyCopy           `json:"copies"`
	Findings   []*rules.Finding    `json:"findings"`
	Changes    []whyChange         `json:"changes"`
	Log        *whyLog             `json:"log"`
	Incomplete []string            `json:"incomplete"`
	Unchecked  []cluster.Unchecked `json:"unchecked"`
	Hidden     int                 `json:"hidden"`

	snap *cluster.Snapshot
	now  time.Time
	// onset says when the worst finding began, and after which changes.
	onset string
	// lastChange is the job's latest, however long ago. It may be nil.
	lastChange *rules.JobChange
	// valuesOf holds the versions with their values, by number. Only a terminal gets them.
	valuesOf map[uint64]cluster.JobVersion
	// otherProblems counts the rows above info that are not about the subject.
	otherProblems int
}

// whyChange is a change that came just before the trouble.
type whyChange struct {
	Time    time.Time  `json:"time"`
	Text    string     `json:"text"`
	Version *uint64    `json:"version"` // nil for a change to a node
	Fields  []whyField `json:"fields"`
}

type whyField struct {
	Field string `json:"field"`
	Type  string `json:"type"`
	Old   string `json:"old,omitempty"`
	New   string `json:"new,omitempty"`

	shortField string
}

// whyLog is the telling part of a task's log. The line that tells most is the last.
type whyLog struct {
	AllocID string            `json:"alloc_id"`
	Task    string            `json:"task"`
	Stream  cluster.LogStream `json:"stream"`
	Lines   []string          `json:"lines"`
	Command string            `json:"command"`

	cause string // the same, as a finding words it
}

// emptyWhyReport has lists that are [] in JSON, and not null.
func emptyWhyReport() *whyReport {
	return &whyReport{
		Status:     rules.StatusUnknown,
		Copies:     []whyCopy{},
		Findings:   []*rules.Finding{},
		Changes:    []whyChange{},
		Incomplete: []string{},
		Unchecked:  []cluster.Unchecked{},
	}
}

func newWhyReport(snap *cluster.Snapshot, subject cluster.Subject, all rules.Result) *whyReport {
	result := all.About(snap, subject)
	r := emptyWhyReport()
	r.snap = snap
	r.now = result.At
	r.Subject = &subject
	r.Status = result.Status()
	r.Findings = result.Findings
	r.Incomplete = cleanAll(result.Incomplete)
	r.Hidden = len(result.Hidden)
	for _, row := range all.Findings {
		hasRow := func(own *rules.Finding) bool {
			return own.ID == row.ID || slices.ContainsFunc(own.Related, func(f *rules.Finding) bool { return f.ID == row.ID })
		}
		if row.Severity > rules.Info && !slices.ContainsFunc(r.Findings, hasRow) {
			r.otherProblems++
		}
	}
	// The report makes its own reads of versions and logs, and says so if they fail.
	r.Unchecked = slices.DeleteFunc(cleanUnchecked(result.Unchecked), cluster.Unchecked.IsEvidence)
	r.describeState()
	return r
}

// readEvidence adds what changed, and what the failed task wrote.
func (r *whyReport) readEvidence(ctx context.Context, client *nomad.Client, showsValues bool) {
	r.readChanges(ctx, client, showsValues)
	r.readLog(ctx, client)
	r.nameDrainToken(ctx, client)
}

// worstRow is the findings of the first row, if there is one.
func (r *whyReport) worstRow() []*rules.Finding {
	if len(r.Findings) == 0 {
		return nil
	}
	return slices.Collect(r.Findings[0].All())
}

// changedJob is the job whose versions may explain the subject's trouble, or nil.
func (r *whyReport) changedJob() *cluster.Job {
	key := r.Subject.JobKey()
	switch r.Subject.Kind {
	case cluster.KindAlloc:
		key = r.snap.Alloc(r.Subject.ID).JobKey()
	case cluster.KindNode:
		if len(r.Findings) == 0 {
			return nil
		}
		key = r.Findings[0].Job
	}
	job := r.snap.Job(key)
	if job == nil {
		return nil
	}
	return cmp.Or(r.snap.Job(cluster.JobKey{Namespace: job.Namespace, ID: job.ParentID}), job)
}

func (r *whyReport) readChanges(ctx context.Context, client *nomad.Client, showsValues bool) {
	job := r.changedJob()
	if job == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, whyReadTimeout)
	defer cancel()
	r.addChanges(job, r.readVersions(ctx, client, job.Key()))
	if !showsValues || len(r.Changes) == 0 {
		return
	}
	// If this fails, the fields are still named.
	versions, _ := client.JobVersionsWithValues(ctx, job.Key())
	r.valuesOf = map[uint64]cluster.JobVersion{}
	for _, v := range versions {
		r.valuesOf[v.Version] = v
	}
}

// addRecordedChanges does with the versions that the snapshot holds.
func (r *whyReport) addRecordedChanges() {
	job := r.changedJob()
	if job == nil {
		return
	}
	var versions []cluster.JobVersion
	if history := cluster.JobHistoryTable.Get(r.snap, job.Key()); history != nil {
		versions = history.Versions
	}
	r.addChanges(job, versions)
}

func (r *whyReport) addChanges(job *cluster.Job, versions []cluster.JobVersion) {
	changes := rules.ChangesOf(r.snap, job.Key(), versions)
	if i := slices.IndexFunc(changes, func(c rules.JobChange) bool { return c.Version != nil }); i >= 0 {
		r.lastChange = &changes[i]
	}
	row := r.worstRow()
	first := slices.IndexFunc(row, func(f *rules.Finding) bool { return f.Job == job.Key() || f.Job == r.Subject.JobKey() })
	if first < 0 {
		return
	}
	recent := rules.ChangesBefore(changes, row[first])
	if len(recent) == 0 {
		return
	}
	r.onset = cluster.Clean(rules.DescribeOnset(row[first], recent, r.now))
	for _, change := range recent {
		r.Changes = append(r.Changes, newWhyChange(change))
	}
}

func (r *whyReport) readVersions(ctx context.Context, client *nomad.Client, key cluster.JobKey) []cluster.JobVersion {
	if history := cluster.JobHistoryTable.Get(r.snap, key); history != nil {
		return history.Versions
	}
	versions, err := client.JobVersions(ctx, key)
	if err != nil {
		r.Unchecked = append(r.Unchecked, cluster.Unchecked{What: cluster.UncheckedVersions, Why: cluster.Clean(err.Error())})
	}
	if r.snap.Access.IsManagement {
		client.NameSubmitters(ctx, versions)
	}
	return versions
}

func newWhyChange(change rules.JobChange) whyChange {
	c := whyChange{Time: lineTime(change.Time), Text: cluster.Clean(change.Text), Fields: []whyField{}}
	if change.Version != nil {
		c.Version = &change.Version.Version
		c.Fields = whyFieldsOf(change.Version.Changes)
	}
	return c
}

func whyFieldsOf(changes []cluster.FieldChange) []whyField {
	fields := make([]whyField, len(changes))
	for i, c := range changes {
		fields[i] = whyField{
			Field:      cluster.Clean(c.Field),
			Type:       cluster.Clean(c.Type),
			Old:        cluster.Clean(c.Old),
			New:        cluster.Clean(c.New),
			shortField: cluster.Clean(c.ShortField),
		}
	}
	return fields
}

// taskInTrouble picks the task whose log to show. Its allocation is nil if there is none.
func (r *whyReport) taskInTrouble() (*cluster.Alloc, cluster.TaskLogKey) {
	if r.Subject.Kind == cluster.KindAlloc {
		a := r.snap.Alloc(r.Subject.ID)
		if failure, ok := a.LastFailure(); ok && failure.ProcessRan() && failure.IsCurrent(r.now) {
			return a, cluster.TaskLogKeyOf(a, failure)
		}
	}
	for _, f := range r.worstRow() {
		a, key := rules.LoggingTaskOf(r.snap, f)
		if a != nil && r.owns(a) {
			return a, key
		}
	}
	return nil, cluster.TaskLogKey{}
}

// owns reports whether an allocation is the subject, runs on it, or is its job's or a child's.
func (r *whyReport) owns(a *cluster.Alloc) bool {
	if r.Subject.Kind != cluster.KindJob {
		return r.Subject.ID == a.ID || r.Subject.ID == a.NodeID
	}
	job := r.snap.Job(a.JobKey())
	return a.Namespace == r.Subject.Namespace && (a.JobID == r.Subject.ID || job != nil && job.ParentID == r.Subject.ID)
}

func (r *whyReport) readLog(ctx context.Context, client *nomad.Client) {
	a, key := r.taskInTrouble()
	if a == nil {
		return
	}
	log := cluster.TaskLogTable.Get(r.snap, key)
	if log == nil || r.Subject.Kind != cluster.KindJob && log.AllocID != a.ID {
		ctx, cancel := context.WithTimeout(ctx, whyReadTimeout)
		defer cancel()
		var err error
		log, err = logs.ReadTaskLog(ctx, client, r.snap, a, key)
		if err != nil {
			r.Unchecked = append(r.Unchecked, logs.Unchecked(key.Job, err))
			return
		}
	}
	r.Log = &whyLog{AllocID: log.AllocID, Task: cluster.Clean(key.Task), Stream: log.Stream, Lines: []string{}, cause: rules.DescribeLog(log)}
	if log.Line != "" {
		r.Log.Lines = append(slices.Clone(log.Before), log.Line)
		r.Log.Command = r.snap.Connection.Prefixes.Apply(rules.LogsCommand(a.Namespace, log.AllocID, key.Task, log.Stream))
	}
}
