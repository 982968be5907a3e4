package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"drover/clock"
)

// fillRateFactor is how many times -rate fills the rest of a segment, to shorten the run.
const fillRateFactor = 5

// busyRecording is what the first segment took in while the cluster was busy.
type busyRecording struct {
	segment           string // its path
	firstMomentMB     float64
	changesMB         float64 // in length
	serverMBPerMinute float64
	start             time.Time
	length            time.Duration // the busy window, or less if the segment was full before
}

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
	printHeader(fmt.Sprintf("At %d allocations", allocCount), "drover")
	printRow("First screen, live", without.timeToFirstScreen.String())

	dir := filepath.Join(b.homeDir, "history")
	p := b.droverProgram()
	p.args = []string{"-history", dir}
	recorder, err := b.startAndLoad(ctx, p)
	if err != nil {
		return err
	}
	defer recorder.close()
	busy, err := b.printRecordingCost(ctx, recorder, plain, dir)
	if err != nil {
		return err
	}
	plain.close()
	end, err := b.printShareOfStream(ctx, dir, busy)
	if err != nil {
		return err
	}
	recorder.close()
	if err := b.printWorstMoment(ctx, dir, end, without.timeToFirstScreen); err != nil {
		return err
	}
	return b.printSteps(ctx, dir, busy.start.Add(busy.length-time.Second))
}

// printRecordingCost runs a drover that records beside one that does not.
func (b *bench) printRecordingCost(ctx context.Context, recorder, plain *session, dir string) (r busyRecording, err error) {
	if err := awaitFirstMoment(ctx, dir); err != nil {
		return r, err
	}
	r.segment = segmentsIn(dir)[0]
	r.firstMomentMB = megabytes(folderSize(dir))
	printRow("The first moment of a segment", formatNumber(r.firstMomentMB, " MB"))

	b.logf("idle")
	if _, err := b.measureUsage(ctx, recorder, b.idleWindow, nil); err != nil {
		return r, err
	}
	printRow("History, idle", formatNumber((megabytes(folderSize(dir))-r.firstMomentMB)/b.idleWindow.Hours(), " MB/h"))

	b.logf("busy")
	sizeBefore := segmentSize(r.segment)
	plainCPUBefore := cpuTime(plain.pid())
	r.start = time.Now()
	busy, err := b.measureBusyUsage(ctx, recorder, nil)
	if err != nil {
		return r, err
	}
	plainCPUPercent := 100 * (cpuTime(plain.pid()) - plainCPUBefore).Seconds() / time.Since(r.start).Seconds()
	r.length = min(time.Since(r.start), modifiedAt(r.segment).Sub(r.start))
	r.changesMB = megabytes(segmentSize(r.segment) - sizeBefore)
	r.serverMBPerMinute = busy.serverMBPerMinute
	printRow("Own CPU, busy", formatNumber(busy.cpuPercent, "%"))
	printRow("The same, with -no-history", formatNumber(plainCPUPercent, "%"))
	printRow("What history adds to it", fmt.Sprintf("%.0f%%", 100*(busy.cpuPercent/plainCPUPercent-1)))
	printRow("Peak memory", formatNumber(peakMiB(recorder.pid()), " MiB"))
	printRow("The same, with -no-history", formatNumber(peakMiB(plain.pid()), " MiB"))
	return r, nil
}

// printShareOfStream fills the first segment, to learn how long one lasts at -rate. It
// returns when the segment ended.
func (b *bench) printShareOfStream(ctx context.Context, dir string, r busyRecording) (end time.Time, err error) {
	life := r.length
	if len(segmentsIn(dir)) == 1 {
		b.logf("filling the segment")
		updates, err := b.fillSegment(ctx, dir)
		if err != nil {
			return end, err
		}
		life += time.Duration(updates / float64(b.updatesPerSecond) * float64(time.Second))
	}
	changesPerMinute := r.changesMB / r.length.Minutes()
	perMinute := changesPerMinute + r.firstMomentMB/life.Minutes()
	printRow("Changes, busy", formatNumber(changesPerMinute, " MB/min"))
	printRow("A segment lasts, busy", formatNumber(life.Minutes(), " min"))
	printRow("History, busy, with first moments", formatNumber(perMinute, " MB/min"))
	printRow("Bytes from the server, busy", formatNumber(r.serverMBPerMinute, " MB/min"))
	printRow("History's share of them", "1/"+formatNumber(r.serverMBPerMinute/perMinute, ""))
	nextBegan, _, _ := strings.Cut(filepath.Base(segmentsIn(dir)[1]), "-")
	end, err = time.Parse("20060102T150405Z", nextBegan)
	// The next segment needs its first moment, and a few more to step to.
	return end, errors.Join(err, awaitFirstMoment(ctx, dir))
}

// fillSegment restarts tasks until a second segment begins, and returns how many.
func (b *bench) fillSegment(ctx context.Context, dir string) (updates float64, err error) {
	const (
		checkInterval = 100 * time.Millisecond
		timeout       = 15 * time.Minute
	)
	ctx, stopLoad := context.WithTimeout(ctx, timeout)
	defer stopLoad()
	go func() {
		defer stopLoad()
		for len(segmentsIn(dir)) == 1 {
			if clock.Sleep(ctx, checkInterval) != nil {
				return
			}
		}
	}()
	start := time.Now()
	perSecond, err := b.rig.RestartTasks(ctx, fillRateFactor*b.updatesPerSecond)
	if err == nil && len(segmentsIn(dir)) == 1 {
		err = errors.New("the segment did not fill")
	}
	return perSecond * time.Since(start).Seconds(), err
}

// segmentsIn lists the oldest first.
func segmentsIn(dir string) []string {
	paths, _ := filepath.Glob(filepath.Join(dir, "*", "*.segment"))
	return paths
}

// segmentSize includes the segment's index.
func segmentSize(path string) int64 {
	return folderSize(path) + folderSize(strings.TrimSuffix(path, ".segment")+".index")
}

// modifiedAt is zero for a file that is absent.
func modifiedAt(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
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
