package cli

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"drover/actions"
)

// refreshInterval is the longest wait between two looks at a run, and at the terminal's size.
const refreshInterval = 250 * time.Millisecond

// progressDisplay shows how a run stands, each time that it may have changed.
type progressDisplay interface {
	show(progress *actions.Progress, now time.Time)
	// stop announces that a signal has come.
	stop()
}

const stoppingNotice = "\nStopping. Nothing new is begun."

// printProgress shows a run until it ends.
func (p *actionPrinter) printProgress(ctx context.Context, run *actions.Run) {
	display := p.newProgressDisplay()
	for progress := run.Latest(); ; {
		if ctx.Err() != nil && !progress.IsFinished() {
			display.stop()
			ctx = context.WithoutCancel(ctx)
		}
		display.show(progress, time.Now())
		if progress.IsFinished() {
			return
		}
		waitCtx, cancel := context.WithTimeout(ctx, refreshInterval)
		progress = run.Next(waitCtx, progress)
		cancel()
	}
}

func (p *actionPrinter) newProgressDisplay() progressDisplay {
	width, _ := p.size()
	if name := os.Getenv("TERM"); width == 0 || name == "" || name == "dumb" {
		return newProgressLog(p)
	}
	return newLiveProgress(p)
}

// stepNumber reads " 2/12".
func stepNumber(progress *actions.Progress, i int) string {
	total := strconv.Itoa(len(progress.Steps))
	return fmt.Sprintf("%*d/%s", len(total), i+1, total)
}

// stepPrefix begins a line about a step.
func stepPrefix(progress *actions.Progress, i int, now time.Time) string {
	return now.Format(time.TimeOnly) + " " + stepNumber(progress, i) + " "
}

func hasBegun(s *actions.StepStatus) bool { return s.State != actions.Waiting && !s.Started.IsZero() }
