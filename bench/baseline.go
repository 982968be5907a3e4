package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// baseline is what reading the allocations costs without any dashboard.
type baseline struct {
	// lightList is the time of the cheapest listing of all allocations. The report
	// calls it the floor, since no program that lists them all can be quicker.
	lightList   timings
	lightListMB float64
	// These are the time and the peak memory of `nomad alloc status -json`.
	nomadCLITime time.Duration
	nomadCLIMiB  float64
}

func (b *bench) measureBaseline(ctx context.Context) (baseline, error) {
	b.logf("the floor and Nomad's own command")
	var base baseline
	var err error
	base.lightList, err = sample(func() (time.Duration, error) {
		if err := b.awaitIdleServer(ctx); err != nil {
			return 0, err
		}
		bytesBefore := b.relay.bytesFromServer.Load()
		start := time.Now()
		err := b.fetchLightList(ctx)
		base.lightListMB = megabytes(b.relay.bytesFromServer.Load() - bytesBefore)
		return time.Since(start), err
	})
	if err != nil {
		return base, err
	}

	cmd := b.command(ctx, b.rig.Nomad.Path, "alloc", "status", "-json")
	cmd.Stdout = writerFunc(func(p []byte) (int, error) {
		// It prints once it has everything, and cannot exit before this has been read.
		if base.nomadCLIMiB == 0 {
			base.nomadCLIMiB = peakMiB(cmd.Process.Pid)
		}
		return len(p), nil
	})
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return base, fmt.Errorf("nomad alloc status -json: %w", err)
	}
	base.nomadCLITime = time.Since(start)
	return base, nil
}

// fetchLightList reads and unzips the list of allocations without task states, and decodes nothing.
func (b *bench) fetchLightList(ctx context.Context) error {
	url := b.relay.url + "/v1/allocations?namespace=*&task_states=false"
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK || !resp.Uncompressed {
		return fmt.Errorf("the listing came with status %d and gzip %t", resp.StatusCode, resp.Uncompressed)
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
