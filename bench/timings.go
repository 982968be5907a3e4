package main

import (
	"fmt"
	"slices"
	"time"
)

// A timing is repeated maxSamples times, or only minSamples if that takes longer than sampleBudget.
// A large server collects its garbage during some starts and not others, so
// those need many samples, slow as they are.
const (
	minSamples   = 5
	maxSamples   = 9
	sampleBudget = 70 * time.Second
)

// timings is one measurement, repeated, in rising order.
type timings []time.Duration

// sample repeats a measurement.
func sample(measureOnce func() (time.Duration, error)) (timings, error) {
	var all timings
	start := time.Now()
	for len(all) < maxSamples {
		if len(all) >= minSamples && time.Since(start) >= sampleBudget {
			break
		}
		elapsed, err := measureOnce()
		if err != nil {
			return nil, err
		}
		all = append(all, elapsed)
	}
	slices.Sort(all)
	return all, nil
}

func (t timings) median() time.Duration { return t[len(t)/2] }

// String gives the median and the range, or "" without samples.
func (t timings) String() string {
	if len(t) == 0 {
		return ""
	}
	fastest := t[0]
	slowest := t[len(t)-1]
	if t.median() >= time.Second {
		return fmt.Sprintf("%.1f s (%.1f–%.1f)", t.median().Seconds(), fastest.Seconds(), slowest.Seconds())
	}
	return fmt.Sprintf("%.0f ms (%.0f–%.0f)", milliseconds(t.median()), milliseconds(fastest), milliseconds(slowest))
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
