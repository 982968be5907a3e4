package main

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// timeCheck fails unless check finds all well.
func (b *bench) timeCheck(ctx context.Context, flags ...string) (timings, error) {
	args := append([]string{"check"}, flags...)
	b.logf("timing %s", strings.Join(args, " "))
	return sample(func() (time.Duration, error) {
		if err := b.awaitIdleServer(ctx); err != nil {
			return 0, err
		}
		start := time.Now()
		if out, err := b.command(ctx, b.droverPath, args...).CombinedOutput(); err != nil {
			return 0, fmt.Errorf("drover check: %w\n%s", err, out)
		}
		return time.Since(start), nil
	})
}
