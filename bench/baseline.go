package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// baseline is what any program has to compare with.
type baseline struct {
	floor   timings
	floorMB float64
	cli     time.Duration
	cliMiB  float64
}

func (b *bench) measureBaseline(ctx context.Context) (base baseline, err error) {
	b.say("the floor and Nomad's own command")
	if base.floor, err = sample(func() (time.Duration, error) {
		if err := b.awaitQuietServer(ctx); err != nil {
			return 0, err
		}
		received, began := b.relay.received.Load(), time.Now()
		err := b.listLightly(ctx)
		base.floorMB = float64(b.relay.received.Load()-received) / 1e6
		return time.Since(began), err
	}); err != nil {
		return base, err
	}

	cmd := b.command(ctx, b.rig.Nomad.Path, "alloc", "status", "-json")
	cmd.Stdout = writerFunc(func(p []byte) (int, error) {
		// It prints once it has everything, and cannot exit before this has been read.
		if base.cliMiB == 0 {
			base.cliMiB = peakMiB(cmd.Process.Pid)
		}
		return len(p), nil
	})
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return base, fmt.Errorf("nomad alloc status -json: %w", err)
	}
	base.cli = time.Since(began)
	return base, nil
}

// listLightly reads and unzips the cheapest list of all allocations, and decodes nothing.
func (b *bench) listLightly(ctx context.Context) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, b.relay.url+"/v1/allocations?namespace=*&task_states=false", nil)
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
