package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"drover/bench/rig"
	"drover/clock"
)

// keyResults is how a program responds to keys.
type keyResults struct {
	bytesPerCursorMove float64
	// firstKey and lastKey belong to the search for one job.
	firstKey, lastKey timings
	// matchAllKey is a search that every row matches. It is empty for a program that does not rank.
	matchAllKey timings
}

func measureKeys(ctx context.Context, s *session) (keyResults, error) {
	var r keyResults
	var err error
	r.bytesPerCursorMove, err = measureCursorMoves(ctx, s)
	if err != nil {
		return r, err
	}
	r.firstKey, err = sample(func() (time.Duration, error) {
		firstKey, lastKey, err := searchForOneJob(ctx, s)
		r.lastKey = append(r.lastKey, lastKey)
		return firstKey, err
	})
	if err != nil {
		return r, err
	}
	slices.Sort(r.lastKey)
	if s.ranksMatches {
		r.matchAllKey, err = sample(func() (time.Duration, error) { return searchForEverything(ctx, s) })
	}
	return r, err
}

// measureCursorMoves moves five rows down and five up.
func measureCursorMoves(ctx context.Context, s *session) (bytesPerMove float64, err error) {
	const keys = "jjjjjkkkkk"
	bytesBefore := s.BytesWritten()
	for _, key := range keys {
		if err := s.press(ctx, string(key)); err != nil {
			return 0, err
		}
	}
	return float64(s.BytesWritten()-bytesBefore) / float64(len(keys)), nil
}

// searchForOneJob times two keys until the list, and not just the typed text, has
// changed: the first, which two fifths of the rows match, and the last, which brings
// one job to the screen.
func searchForOneJob(ctx context.Context, s *session) (firstKey, lastKey time.Duration, err error) {
	const (
		query = "warehouse-0019"
		last  = len(query) - 1
	)
	if err := s.press(ctx, "/"); err != nil {
		return 0, 0, err
	}
	hasOldTopRow := topRowStartsWith(allocNamePattern.FindString(s.Text()))
	isFiltered := func(screen string) bool { return allocNamePattern.MatchString(screen) && !hasOldTopRow(screen) }
	firstKey, err = s.timeKeys(ctx, query[:1], "matches of the first key", isFiltered)
	if err != nil {
		return 0, 0, err
	}

	s.Type(query[1:last])
	err = s.await(ctx, "matches of all but the last key", shows("warehouse-0010."+rig.GroupName))
	// So many keys get twice the usual time to be drawn.
	err = errors.Join(err, pauseAfterKey(ctx), pauseAfterKey(ctx))
	if err != nil {
		return 0, 0, err
	}
	lastKey, err = s.timeKeys(ctx, query[last:], "matches of the last key", topRowStartsWith(query+"."))
	if err != nil {
		return 0, 0, err
	}
	// In a row, unlike in the prompt, a dot follows the job's name.
	showsQuery := regexp.MustCompile(query + `([^.]|$)`).MatchString
	return firstKey, lastKey, endSearch(ctx, s, showsQuery, query+".")
}

// searchForEverything times the worst key: an "o" is in every node's name, so
// every row is matched and ranked, and the orders come first.
func searchForEverything(ctx context.Context, s *session) (time.Duration, error) {
	if err := s.press(ctx, "/"); err != nil {
		return 0, err
	}
	elapsed, err := s.timeKeys(ctx, "o", "the orders first", topRowStartsWith("orders-"))
	if err != nil {
		return 0, err
	}
	return elapsed, endSearch(ctx, s, shows("/o"), "orders-")
}

// endSearch clears the search, and scrolls from its matches to the top of the list.
func endSearch(ctx context.Context, s *session, showsQuery screenCondition, matchPrefix string) error {
	const escape = "\x1b"
	if _, err := s.timeKeys(ctx, escape, "the end of the search", not(showsQuery)); err != nil {
		return err
	}
	s.Type("g")
	err := s.await(ctx, "the top of the list", not(topRowStartsWith(matchPrefix)))
	return errors.Join(err, pauseAfterKey(ctx))
}

// timeKeys types keys, and times how long their effect takes to show. An effect that
// was on screen already is an error, and never a time of zero.
func (s *session) timeKeys(ctx context.Context, keys, what string, effect screenCondition) (time.Duration, error) {
	if screen := s.Text(); effect(screen) {
		return 0, fmt.Errorf("%s showed %s too early:\n%s", s.name, what, screen)
	}
	start := time.Now()
	s.Type(keys)
	err := s.await(ctx, what, effect)
	elapsed := time.Since(start)
	return elapsed, errors.Join(err, pauseAfterKey(ctx))
}

// press types keys, and waits for any change.
func (s *session) press(ctx context.Context, keys string) error {
	before := s.StyledText()
	s.Type(keys)
	err := s.await(ctx, "the effect of "+keys, func(string) bool { return s.StyledText() != before })
	return errors.Join(err, pauseAfterKey(ctx))
}

// pauseAfterKey lets a key be drawn, so that no two arrive as one. Its length varies, or
// every key would come at the same moment of a program's frame.
func pauseAfterKey(ctx context.Context) error {
	return clock.Sleep(ctx, 100*time.Millisecond+rand.N(50*time.Millisecond))
}

// topRowStartsWith looks at the first allocation alone, since drover lists
// allocations that keep restarting before the others.
func topRowStartsWith(prefix string) screenCondition {
	return func(screen string) bool { return strings.HasPrefix(allocNamePattern.FindString(screen), prefix) }
}
