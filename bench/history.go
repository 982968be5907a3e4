package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"drover/clock"
)

// pastTimePattern matches the moment that a replay shows.
var pastTimePattern = regexp.MustCompile(`PAST +\S+ \S+`)

// runHistory measures what recording costs, and how fast the recording replays.
func (b *bench) runHistory(ctx context.Context) error {
	allocCount := slices.Max(b.allocCounts)
	if err := errors.Join(b.printEnvironment(ctx), b.fillServer(ctx, allocCount)); err != nil {
		return err
	}
	// This one bypasses the relay, which then counts the other's bytes alone.
	without := results{program: b.droverProgram()}
	without.args = []string{"-no-history", "-address", b.rig.Addr}
	plain, err := b.measureStartup(ctx, &without)
	if err != nil {
		return err
	}
	defer plain.close()
	dir := filepath.Join(b.homeDir, "history")
	printHeader(fmt.Sprintf("At %d allocations", allocCount), "drover")
	printRow("First screen, live", without.timeToFirstScreen.String())
	if err := b.printRecordingCost(ctx, plain, dir); err != nil {
		return err
	}
	plain.close()
	return b.printReplayTimes(ctx, dir)
}

// printRecordingCost runs a drover that records beside one that does not.
func (b *bench) printRecordingCost(ctx context.Context, plain *session, dir string) error {
	p := b.droverProgram()
	p.args = []string{"-history", dir}
	s, err := b.startAndLoad(ctx, p)
	if err != nil {
		return err
	}
	defer s.close()
	if err := awaitFirstMoment(ctx, dir); err != nil {
		return err
	}
	printRow("The first moment", formatNumber(megabytes(folderSize(dir)), " MB"))

	b.logf("idle")
	sizeBefore := folderSize(dir)
	if _, err := b.measureUsage(ctx, s, b.idleWindow, nil); err != nil {
		return err
	}
	printRow("History, idle", formatNumber(megabytes(folderSize(dir)-sizeBefore)/b.idleWindow.Hours(), " MB/h"))

	b.logf("busy")
	sizeBefore = folderSize(dir)
	plainCPUBefore := cpuTime(plain.pid())
	busy, err := b.measureBusyUsage(ctx, s, nil)
	if err != nil {
		return err
	}
	segments, _ := filepath.Glob(filepath.Join(dir, "*", "*.segment"))
	printRow("History, busy", formatNumber(megabytes(folderSize(dir)-sizeBefore)/b.busyWindow.Minutes(), " MB/min"))
	printRow("Segments", fmt.Sprint(len(segments)))
	printRow("Bytes from the server, busy", formatNumber(busy.serverMBPerMinute, " MB/min"))
	printRow("Own CPU, busy", formatNumber(busy.cpuPercent, "%"))
	printRow("The same, with -no-history", formatNumber(100*(cpuTime(plain.pid())-plainCPUBefore).Seconds()/b.busyWindow.Seconds(), "%"))
	printRow("Peak memory", formatNumber(peakMiB(s.pid()), " MiB"))
	printRow("The same, with -no-history", formatNumber(peakMiB(plain.pid()), " MiB"))
	return nil
}

// printReplayTimes opens the middle of the busy window, since a segment is read whole.
func (b *bench) printReplayTimes(ctx context.Context, dir string) error {
	replay := results{program: b.droverProgram()}
	replay.args = []string{"replay", "-history", dir, "-at", time.Now().Add(-b.busyWindow / 2).Format(time.RFC3339)}
	replay.readyText = "PAST"
	s, err := b.measureStartup(ctx, &replay)
	if err != nil {
		return err
	}
	defer s.close()
	steps, err := sample(func() (time.Duration, error) {
		shown := pastTimePattern.FindString(s.Text())
		start := time.Now()
		s.Type(",")
		err := s.await(ctx, "an earlier moment", not(shows(shown)))
		return time.Since(start), err
	})
	printRow("First screen, replay", replay.timeToFirstScreen.String())
	printRow("A step back", steps.String())
	return err
}

// awaitFirstMoment waits until a folder has grown, and then has all but stopped.
func awaitFirstMoment(ctx context.Context, dir string) error {
	const idleGrowth = 10_000
	ctx, cancel := context.WithTimeout(ctx, screenTimeout)
	defer cancel()
	for {
		size := folderSize(dir)
		if err := clock.Sleep(ctx, warmUpDuration); err != nil {
			return fmt.Errorf("nothing was recorded: %w", err)
		}
		if size > idleGrowth && folderSize(dir)-size < idleGrowth {
			return nil
		}
	}
}

func folderSize(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			size += info.Size()
		}
		return err
	})
	return size
}
