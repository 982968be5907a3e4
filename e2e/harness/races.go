package harness

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// raceReportHeader begins each report of the race detector.
const raceReportHeader = "WARNING: DATA RACE"

// IgnoringResizeRace returns a copy for a scenario that resizes the terminal and
// also hands it to a shell. On taking the terminal back, Bubble Tea 2.2 stores the
// same values again in fields that its resize listener reads, without a lock. Any
// other data race still fails the test.
func (d *Drover) IgnoringResizeRace() *Drover {
	logPath := filepath.Join(d.Home, "races")
	d.tb.Cleanup(func() {
		files, _ := filepath.Glob(logPath + ".*")
		for _, file := range files {
			reports, err := os.ReadFile(file)
			Must(d.tb, err)
			for _, report := range strings.Split(string(reports), raceReportHeader)[1:] {
				if !resizeRacePattern.MatchString(report) {
					d.tb.Errorf("a data race in drover:%s", report)
				}
			}
		}
	})
	return d.With("GORACE=atexit_sleep_ms=0 exitcode=0 log_path=" + logPath)
}

// resizeRacePattern matches a report in which one of the two accesses is the listener's own.
var resizeRacePattern = regexp.MustCompile(
	` by goroutine \d+:\n +charm\.land/bubbletea/v2\.\(\*Program\)\.checkResize\(\)`)
