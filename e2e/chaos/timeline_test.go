package chaos

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// timeOfDay gives a time as drover prints it, with milliseconds.
func timeOfDay(t time.Time) string { return t.UTC().Format("15:04:05.000") }

func (r *run) notef(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.timeline = append(r.timeline, timeOfDay(time.Now())+" "+fmt.Sprintf(format, args...))
}

// report prints a line about the run, and all that is known of one that has failed.
func (r *run) report() {
	summary := fmt.Sprintf("seed %d: %v", r.seed, r.script)
	if a := r.currentAttempt(); a != nil {
		summary += fmt.Sprintf(": %d struck, %d excused, exit %d", r.struck, r.excused, a.result.Code)
	}
	r.t.Log(summary)
	if !r.t.Failed() && os.Getenv(timelineEnv) == "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.t.Logf("the timeline:\n%s", strings.Join(r.timeline, "\n"))
	for _, a := range r.attempts {
		r.t.Log(a.result)
	}
	r.t.Logf("to replay it: %s=%d go test ./e2e/chaos -run TestChaos -count=1", seedsEnv, r.seed)
}
