package poller

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"drover/cluster"
)

const maxOutputBytes = 512

// checkHistory is a check's result as last written. It is kept while the check is unknown.
type checkHistory struct {
	result    cluster.CheckResult
	taskStart time.Time
}

// writeReading puts together what is known of a copy's checks, and writes it if it is new.
func (r *run) writeReading(c *checkedCopy) {
	c.needsWrite = false
	if c.startedAt.IsZero() {
		return // Its checks fail until its tasks have started.
	}
	reading := &cluster.CheckReading{AllocID: c.alloc.ID, Job: c.alloc.JobKey()}
	if c.hasNomadChecks {
		reading.Results = slices.Clone(c.results)
		reading.WhyUnknown = c.whyUnknown
	}
	c.isMissingInConsul = false
	if c.hasConsulChecks {
		results, whyUnknown := r.consulResults(c)
		reading.Results = append(reading.Results, results...)
		reading.WhyUnknown = cmp.Or(reading.WhyUnknown, whyUnknown)
	}
	c.isUnsettled = false
	for i := range reading.Results {
		c.addHistory(&reading.Results[i], r.serverNow())
	}

	old := cmp.Or(c.written, &cluster.CheckReading{})
	if old.WhyUnknown == reading.WhyUnknown && slices.Equal(old.Results, reading.Results) {
		return
	}
	c.written = reading
	r.write(func(b *cluster.Builder) { cluster.CheckReadingTable.Put(b, reading) })
}

// historyOf finds or adds the history of a check.
func (c *checkedCopy) historyOf(checkID string) *checkHistory {
	i := slices.IndexFunc(c.history, func(h checkHistory) bool { return h.result.ID == checkID })
	if i < 0 {
		i = len(c.history)
		c.history = append(c.history, checkHistory{result: cluster.CheckResult{ID: checkID}})
	}
	return &c.history[i]
}

// addHistory adds to a fresh result what earlier ones showed. It takes out what would
// differ at each run of a check that goes on passing.
func (c *checkedCopy) addHistory(result *cluster.CheckResult, now time.Time) {
	history := c.historyOf(result.ID)
	old := history.result
	start := c.alloc.CheckedTaskStart(c.spec, result.Task)
	if old.Status == result.Status && old.IsSince(start) == result.IsSince(start) {
		result.RanAt = old.RanAt
	}
	passes := result.Status == cluster.CheckSuccess && result.IsSince(start)
	result.HasPassed = passes || old.HasPassed && history.taskStart.Equal(start)
	result.FailingSince = old.FailingSince
	result.PassingSince = old.PassingSince
	wasFailing := !old.FailingSince.IsZero() && old.PassingSince.IsZero()
	switch {
	case result.Status == cluster.CheckSuccess && wasFailing:
		result.PassingSince = now
	case result.Status == cluster.CheckFailure && !wasFailing:
		result.FailingSince = now
		result.PassingSince = time.Time{}
	}
	if result.Status == cluster.CheckSuccess {
		result.Output = ""
	} else {
		result.Output = cluster.MaskCredentials(cutOutput(result.Output))
	}
	*history = checkHistory{result: *result, taskStart: start}
	c.isUnsettled = c.isUnsettled || !passes && c.alloc.RunsChecksOf(c.spec, result.Task)
}

func cutOutput(output string) string {
	if len(output) <= maxOutputBytes {
		return output
	}
	return strings.ToValidUTF8(output[:maxOutputBytes], "") + "..."
}
