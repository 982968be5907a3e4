package harness

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// WaitTimeout bounds every wait. Only a failing test reaches it.
const WaitTimeout = 90 * time.Second

// A condition is polled quickly at first, and then less often.
const (
	minPollInterval = 5 * time.Millisecond
	maxPollInterval = 100 * time.Millisecond
	// runInterval is for a condition that starts a program each time.
	runInterval = 300 * time.Millisecond
)

// Await fails the test unless the condition becomes true within WaitTimeout.
func Await(tb testing.TB, what string, condition func() bool) {
	tb.Helper()
	if !eventually(condition) {
		tb.Fatalf("gave up waiting for %s", what)
	}
}

// eventually reports whether the condition becomes true within WaitTimeout.
func eventually(condition func() bool) bool {
	return poll(minPollInterval, maxPollInterval, condition)
}

// poll is eventually, with a pause that doubles from interval up to maxInterval.
func poll(interval, maxInterval time.Duration, condition func() bool) bool {
	deadline := time.Now().Add(WaitTimeout)
	for !condition() {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(interval)
		interval = min(2*interval, maxInterval)
	}
	return true
}

// Must fails the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func containsAll(text string, parts []string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
