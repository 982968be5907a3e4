// Package clock holds the one way in which drover waits for a length of time.
package clock

import (
	"context"
	"time"
)

// Sleep waits for d. It returns ctx's error, at once, if ctx has ended.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}
