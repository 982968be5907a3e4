package rules

import (
	"slices"

	"drover/human"
)

// WithSettlingRows returns the result of the last Update, with each row that has yet
// to settle as severe as it was last reported. A snapshot keeps no trace of a check
// that has stopped failing, so the rules alone drop its row at once.
func (t *Tracker) WithSettlingRows(r Result, opts Options) Result {
	r.firstByID = make(map[string]*Finding, len(t.open))
	for _, o := range t.open {
		r.firstByID[o.latest.ID] = o.first
		if o.reported.Severity == Info || o.recoveryDelay() == RecoveryDelay {
			continue
		}
		i := slices.IndexFunc(r.Findings, func(f *Finding) bool { return f == o.latest })
		switch {
		case i >= 0 && o.latest.Severity < o.reported.Severity:
			r.Findings = slices.Clone(r.Findings)
			r.Findings[i] = rowOf(o.latest, o.latest.Related, o.reported.Severity)
			r.Findings[i].IsWithinWait = false
		case i >= 0 || r.hasTroubleOf(o.latest):
			continue
		default:
			settling := o.settlingRow(r)
			r.firstByID[settling.ID] = o.first
			r = r.withRow(settling, opts)
		}
		slices.SortStableFunc(r.Findings, compareRows)
	}
	return r
}

// RowsAsFirstFound lists the rows, the hidden ones too, each as it was when it took its
// present severity. Another rule may have explained it then. Only a result from
// WithSettlingRows knows that. No two have the same ID.
func (r Result) RowsAsFirstFound() []*Finding {
	rows := slices.Concat(r.Findings, r.Hidden)
	isTaken := make(map[string]bool, len(rows))
	for _, row := range rows {
		isTaken[row.ID] = true
	}
	for i, row := range rows {
		first := r.firstByID[row.ID]
		if first != nil && first.Severity == row.Severity && !isTaken[first.ID] {
			isTaken[first.ID] = true
			rows[i] = first
		}
	}
	return rows
}

// settlingRow stands for an open row that the result lacks.
func (o *openRow) settlingRow(r Result) *Finding {
	f := rowOf(o.worst, nil, o.reported.Severity)
	f.ownSeverity = f.Severity
	f.Causes = nil
	f.IsRecovering = !o.absentSince.IsZero()
	if f.IsRecovering {
		f.Summary = "recovering: no check has failed for " + human.Duration(r.At.Sub(o.absentSince))
		f.addCause(0, "it counts as recovered once no check has failed for %s", human.Duration(o.recoveryDelay()))
	} else {
		f.Summary = "not seen to recover yet"
		f.addCause(0, "a copy is starting, or its checks cannot be read")
	}
	f.addCause(0, "it was: %s", o.worst.Summary)
	f.Fix = jobStatusFix(f.Job, "wait, and see that it holds")
	return f
}

// withRow adds a row about a job, unless the job is stopped or out of scope.
func (r Result) withRow(f *Finding, opts Options) Result {
	if job := r.snap.Job(f.Job); job == nil || job.Stop || !r.snapStatus.InScope(f.Job.Namespace) {
		return r
	}
	f.HiddenBy = opts.hiddenBy(r.snap, f)
	if f.HiddenBy == "" {
		r.Findings = append(slices.Clip(r.Findings), f)
	} else {
		r.Hidden = append(slices.Clip(r.Hidden), f)
	}
	return r
}
