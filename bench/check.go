package main

import (
	"context"
	"fmt"
	"time"
)

// timeCheck fails unless check finds all well.
func (b *bench) timeCheck(ctx context.Context) (timings, error) {
	b.logf("timing check")
	return sample(func() (time.Duration, error) {
		if err := b.awaitIdleServer(ctx); err != nil {
			return 0, err
		}
		start := time.Now()
		if out, err := b.command(ctx, b.droverPath, "check").CombinedOutput(); err != nil {
			return 0, fmt.Errorf("drover check: %w\n%s", err, out)
		}
		return time.Since(start), nil
	})
}
