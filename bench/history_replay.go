package main

import (
	"context"
	"regexp"
	"slices"
	"time"
)

var (
	// pastTimePattern matches the moment that a replay shows.
	pastTimePattern = regexp.MustCompile(`PAST +\S+ \S+`)
	allocRowPattern = regexp.MustCompile(allocNamePattern.String() + `[^│\n]*`)
)

func (b *bench) replayProgram(dir string, at time.Time) program {
	p := b.droverProgram()
	p.args = []string{"replay", "-history", dir, "-at", at.Format(time.RFC3339)}
	p.readyText = "PAST"
	return p
}

// printWorstMoment opens the end of a full segment, and then steps into the next one.
func (b *bench) printWorstMoment(ctx context.Context, dir string, end time.Time, live timings) error {
	b.logf("opening the end of the segment")
	var crossings timings
	var peak float64
	opens, err := sample(func() (time.Duration, error) {
		s, err := b.startAndLoad(ctx, b.replayProgram(dir, end.Add(-time.Second)))
		if err != nil {
			return 0, err
		}
		defer s.close()
		if err := awaitIdle(ctx, s.pid()); err != nil {
			return 0, err
		}
		crossing, err := measureStep(ctx, s, ">")
		crossings = append(crossings, crossing)
		peak = max(peak, peakMiB(s.pid()))
		return s.timeToFirstScreen, err
	})
	if err != nil {
		return err
	}
	slices.Sort(crossings)
	printRow("First screen, at the end of a full segment", opens.String())
	printRow("The same, in live first screens", formatNumber(opens.median().Seconds()/live.median().Seconds(), ""))
	printRow("A step into the next segment", crossings.String())
	printRow("Peak memory, replay", formatNumber(peak, " MiB"))
	return nil
}

// printSteps goes back from a moment and forward again, in the list of allocations.
func (b *bench) printSteps(ctx context.Context, dir string, at time.Time) error {
	s, err := b.startAndLoad(ctx, b.replayProgram(dir, at))
	if err != nil {
		return err
	}
	defer s.close()
	steps := []struct{ key, title string }{
		{",", "A step back, by a change"}, {".", "A step forward, by a change"},
		{"<", "A step back, by a minute"}, {">", "A step forward, by a minute"},
	}
	times := make([]timings, len(steps))
	for range maxSamples {
		for i, step := range steps {
			if err := awaitIdle(ctx, s.pid()); err != nil {
				return err
			}
			took, err := measureStep(ctx, s, step.key)
			if err != nil {
				return err
			}
			times[i] = append(times[i], took)
		}
	}
	for i, step := range steps {
		slices.Sort(times[i])
		printRow(step.title, times[i].String())
	}
	return nil
}

// measureStep ends when the time and the rows have changed, since the rows can come a frame later.
func measureStep(ctx context.Context, s *session, key string) (time.Duration, error) {
	const quietTime = 150 * time.Millisecond
	shown := pastTimePattern.FindString(s.Text())
	start := time.Now()
	s.Type(key)
	if err := s.await(ctx, "another moment", not(shows(shown))); err != nil {
		return 0, err
	}
	took := time.Since(start)
	rows := allocRowPattern.FindAllString(s.Text(), -1)
	for {
		select {
		case <-s.Changed():
			if now := allocRowPattern.FindAllString(s.Text(), -1); !slices.Equal(now, rows) {
				rows = now
				took = time.Since(start)
			}
		case <-time.After(quietTime):
			return took, nil
		}
	}
}
