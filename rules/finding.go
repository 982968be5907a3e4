package rules

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"drover/cluster"
)

// Severity is how much a finding matters. A greater one is worse.
type Severity uint8

// The severities. Their names appear in JSON output.
const (
	Info Severity = iota + 1
	Warning
	Critical
)

func (s Severity) String() string {
	switch s {
	case Info:
		return "info"
	case Warning:
		return "warning"
	case Critical:
		return "critical"
	}
	return "none"
}

// MarshalText writes the severity's name.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads a severity's name.
func (s *Severity) UnmarshalText(text []byte) error {
	for known := Info; known <= Critical; known++ {
		if known.String() == string(text) {
			*s = known
			return nil
		}
	}
	return fmt.Errorf("%q is no severity: use info, warning or critical", text)
}

// Finding is one problem. Its Summary, Causes and Fix are safe for a terminal;
// its ID and Subject hold names as Nomad sent them, so show Name instead.
type Finding struct {
	// ID stays the same for as long as the problem lasts.
	ID   string `json:"id"`
	Rule Rule   `json:"rule"`
	// Severity is the worst of its own and that of anything in Related.
	Severity Severity        `json:"severity"`
	Subject  cluster.Subject `json:"subject"`
	// Since is when it began, on the servers' clock. Where Nomad keeps no record
	// of that, it is the time of the evaluation.
	Since time.Time `json:"since"`
	// IsSinceFirstLook means that Since is only when drover first looked.
	IsSinceFirstLook bool `json:"since_is_first_look,omitempty"`

	Summary string  `json:"summary"`
	Causes  []Cause `json:"causes"`
	Fix     Fix     `json:"fix"`
	// Related are the other findings with the same root cause, worst first. They
	// have no Related of their own.
	Related []*Finding `json:"related"`

	Job      cluster.JobKey `json:"-"` // zero unless it is about one job
	NodeID   string         `json:"-"` // empty unless it is about one node, or an allocation on it
	AllocIDs []string       `json:"-"` // the allocations to look at, the most relevant first
	// IsWithinWait means that it is info only because its waiting time has not passed.
	IsWithinWait bool `json:"-"`
	// IsRecovering means that the copies serve again, but not yet for long enough.
	IsRecovering bool `json:"-"`
	// HiddenBy says what hides it: "muted", "-ignore RULE" or the meta key.
	HiddenBy string `json:"-"`

	ownSeverity Severity // before Related raised it
	harm        harm
	harmSince   time.Time // of a row: when the earliest harm in it began
	priority    int       // of its rule
	causeIDs    []string  // of the findings that would explain it, the best first
	group       string    // of Job; empty unless it is about one group
	rowKey      string    // see RowKey
	failure     string    // how a copy fails, in a few words that stay the same while it does

	// settleTime is how long a Tracker waits before it calls the finding over, where the
	// snapshot keeps no trace of the trouble. Zero stands for RecoveryDelay.
	settleTime time.Duration
	// mayComeFromSpec means that a bad version of the job could cause it. See offerRevert.
	mayComeFromSpec bool
	// isAgeUnknown means that it ranks at once because it began before drover looked.
	isAgeUnknown bool
}

// Title names the kind of problem in at most 18 columns. Work that may yet
// finish by itself is not called stuck.
func (f *Finding) Title() string {
	definition := f.Rule.definition()
	if f.Severity == Info && definition.infoTitle != "" {
		return definition.infoTitle
	}
	return definition.Title
}

// Name is the subject's name, with its namespace unless that is the default
// one. It is safe for a terminal.
func (f *Finding) Name() string {
	return cluster.Clean(f.Subject.QualifiedName())
}

// Owner is the first owner among the jobs of a finding and of those related to it, or empty.
// It is safe for a terminal.
func (f *Finding) Owner(snap *cluster.Snapshot) string {
	for member := range f.All() {
		if job := snap.Job(member.Job); job != nil && job.Owner != "" {
			return cluster.Clean(job.Owner)
		}
	}
	return ""
}

// All yields the finding and then those related to it.
func (f *Finding) All() iter.Seq[*Finding] {
	return func(yield func(*Finding) bool) {
		if !yield(f) {
			return
		}
		for _, related := range f.Related {
			if !yield(related) {
				return
			}
		}
	}
}

// Cause is one line of an explanation. It explains the nearest line before it
// that has a lower Depth. In JSON it is its text alone.
type Cause struct {
	Depth int
	Text  string
}

// MarshalText writes the text.
func (c Cause) MarshalText() ([]byte, error) { return []byte(c.Text), nil }

// UnmarshalText reads a cause, whose depth is lost.
func (c *Cause) UnmarshalText(text []byte) error {
	*c = Cause{Text: string(text)}
	return nil
}

// harm orders findings of one severity.
type harm uint8

const (
	harmNone     harm = iota
	harmDegraded      // a service is short of copies
	harmCluster       // nothing can be scheduled, or data is at risk
	harmOutage        // no copy of a service serves
)

// addCause adds a line to the explanation.
func (f *Finding) addCause(depth int, format string, args ...any) {
	f.Causes = append(f.Causes, Cause{Depth: depth, Text: fmt.Sprintf(format, args...)})
}

// quoteCauses adds the lines of another explanation, starting at a depth.
func (f *Finding) quoteCauses(depth int, causes []Cause) {
	for _, c := range causes {
		f.Causes = append(f.Causes, Cause{Depth: depth + c.Depth, Text: c.Text})
	}
}

// foldUnder names a finding that would explain this one. It need not exist: of
// those that are named, the first that does exist is used.
func (f *Finding) foldUnder(causeID string) { f.causeIDs = append(f.causeIDs, causeID) }

// makeSymptomOf folds a finding under its cause, and takes the cause's explanation and fix.
func (f *Finding) makeSymptomOf(cause *Finding) {
	f.foldUnder(cause.ID)
	f.quoteCauses(1, cause.Causes)
	f.Fix = cause.Fix
}

// maxAllocs bounds Finding.Allocs.
const maxAllocs = 50

// addAlloc adds an allocation to those to look at.
func (f *Finding) addAlloc(a *cluster.Alloc) {
	if len(f.AllocIDs) < maxAllocs && !slices.Contains(f.AllocIDs, a.ID) {
		f.AllocIDs = append(f.AllocIDs, a.ID)
	}
}

// finalize makes a finding ready to be sorted, shown and encoded, once no rule
// will change it.
func (f *Finding) finalize(now time.Time) {
	f.IsSinceFirstLook = f.IsSinceFirstLook || f.Since.IsZero()
	if f.Since.IsZero() || f.Since.After(now) {
		f.Since = now
	}
	f.Since = f.Since.UTC().Truncate(time.Second)
	f.ownSeverity = f.Severity
	if f.harm != harmNone {
		f.harmSince = f.Since
	}
	f.priority = rulesByID[f.Rule].priority
	f.dropRepeatsOfSummary()
	f.Summary = cluster.MaskURLs(cluster.Clean(f.Summary))
	if f.IsRecovering {
		f.Fix.Summary = "wait; if it fails again, " + f.Fix.Summary
	}
	f.Fix.Summary = cluster.Clean(f.Fix.Summary)
	for i := range f.Causes {
		f.Causes[i].Text = cluster.MaskURLs(cluster.Clean(f.Causes[i].Text))
	}
	// In JSON, an empty list is [] and not null.
	if f.Causes == nil {
		f.Causes = []Cause{}
	}
	f.Related = []*Finding{}
}
