package tui

import (
	"context"
	"fmt"
	"testing"
	"time"

	"drover/clock"
	"drover/cluster"
	"drover/nomad"
)

// ledgerFiles stands in for a node's answers, which e2e/investigate gets from a real agent.
type ledgerFiles struct {
	Fetcher
	isFrozen bool
	reads    int
}

func (l *ledgerFiles) TemplateFiles(context.Context, *cluster.Alloc) ([]cluster.File, error) {
	return []cluster.File{
		{Path: "main/secrets/env", Kind: cluster.RegularFile},
		{Path: "main/local/db.conf", Kind: cluster.RegularFile},
	}, nil
}

func (l *ledgerFiles) ListFiles(ctx context.Context, _ *cluster.Alloc, _ string) (cluster.FileList, error) {
	if l.isFrozen {
		_ = clock.Sleep(ctx, nomad.FileTimeout)
		return cluster.FileList{}, fmt.Errorf("no answer: %w", context.DeadlineExceeded)
	}
	old := time.Now().Add(-time.Hour)
	return cluster.FileList{Files: []cluster.File{
		{Path: "pipe", Kind: cluster.FIFO, Modified: old},
		{Path: "main", Kind: cluster.Directory, Modified: old},
		{Path: "odd\n\x1b[2J", Kind: cluster.RegularFile, Size: 2048, Modified: old},
		{Path: "alloc", Kind: cluster.Directory, Modified: old},
	}}, nil
}

func (l *ledgerFiles) ReadFile(_ context.Context, _ *cluster.Alloc, path string, _ bool) (cluster.FileContent, error) {
	l.reads++
	const text = "[db]\r\n\tpool = 2\n\x1b[2J\n"
	file := cluster.File{Path: path, Kind: cluster.RegularFile, Size: int64(len(text)), Modified: time.Now()}
	return cluster.FileContent{File: file, Data: []byte(text)}, nil
}

func TestTheNodeIsNeverAskedAboutAFIFO(t *testing.T) {
	story(t, func(t *testing.T, d *driver, _ *cluster.Builder) {
		files := &ledgerFiles{Fetcher: d.m.fetcher}
		d.m.fetcher = files
		d.press("2 f")
		d.press("/pipe enter enter")
		d.shows("pipe is a FIFO")
		if files.reads > 0 {
			t.Error("it was read")
		}
	})
}

func TestAFrozenNodeBlocksNothing(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, _ *cluster.Builder) {
		files := &ledgerFiles{Fetcher: d.m.fetcher, isFrozen: true}
		d.m.fetcher = files
		d.press("2 f")
		d.shows("Asking c2")
		d.press("esc")
		d.lacks("Asking c2")
		d.press("t b")
		d.wait(nomad.FileTimeout + time.Second)
		d.shows("Node c2 did not answer within 10s")
		files.isFrozen = false
		d.press("r")
		d.shows("rendered template")
	})
}

func TestTheKeysShowBesideANotice(t *testing.T) {
	rewindStory(t, func(_ *testing.T, d *driver) {
		d.m.notice = "-grace 3s replaces the usual waits"
		d.press("2")
		d.shows(d.m.notice, "V versions", "f files", "< rewind")
	})
}
