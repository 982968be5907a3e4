package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"drover/bench/rig"
	"drover/clock"
)

// settle lets a key be drawn, so that no two arrive as one. Its length varies, or
// every key would come at the same moment of a program's frame.
func settle(ctx context.Context) error {
	return clock.Sleep(ctx, 100*time.Millisecond+rand.N(50*time.Millisecond))
}

// timeKeys types keys, and times how long their effect takes to show.
func (s *session) timeKeys(ctx context.Context, keys, what string, effect func(string) bool) (time.Duration, error) {
	took, err := s.react(ctx, what, func() error { s.Type(keys); return nil }, effect)
	return took, errors.Join(err, settle(ctx))
}

// press types keys, and waits for any change.
func (s *session) press(ctx context.Context, keys string) error {
	before := s.StyledText()
	s.Type(keys)
	err := s.await(ctx, "the effect of "+keys, func(string) bool { return s.StyledText() != before })
	return errors.Join(err, settle(ctx))
}

// topRowIs tells by the top row alone, since drover lists allocations that keep
// restarting before the others.
func topRowIs(prefix string) func(string) bool {
	return func(screen string) bool { return strings.HasPrefix(allocName.FindString(screen), prefix) }
}

func measureKeys(ctx context.Context, s *session, r *results) (err error) {
	const moves = 10
	written := s.BytesWritten()
	for i := range moves {
		if err := s.press(ctx, []string{"j", "k"}[i/(moves/2)]); err != nil {
			return err
		}
	}
	r.cursorMoveSize = float64(s.BytesWritten()-written) / moves

	r.firstKey, err = sample(func() (time.Duration, error) {
		first, last, err := searchForOneJob(ctx, s)
		r.lastKey = append(r.lastKey, last)
		return first, err
	})
	slices.Sort(r.lastKey)
	if err == nil && s.ranks {
		r.broadKey, err = sample(func() (time.Duration, error) { return searchForEverything(ctx, s) })
	}
	return err
}

// searchForOneJob times two keys until the list, and not just the typed text, has
// changed: the first, which two fifths of the rows match, and the last, which brings
// one job to the screen.
func searchForOneJob(ctx context.Context, s *session) (first, last time.Duration, err error) {
	const query = "warehouse-0019"
	if err := s.press(ctx, "/"); err != nil {
		return 0, 0, err
	}
	top := allocName.FindString(s.Text())
	narrowed := func(screen string) bool { return allocName.MatchString(screen) && !topRowIs(top)(screen) }
	if first, err = s.timeKeys(ctx, query[:1], "matches of the first key", narrowed); err != nil {
		return 0, 0, err
	}
	s.Type(query[1 : len(query)-1])
	err = s.await(ctx, "matches of all but the last key", shows("warehouse-0010."+rig.Group))
	if err = errors.Join(err, settle(ctx), settle(ctx)); err != nil {
		return 0, 0, err
	}
	if last, err = s.timeKeys(ctx, query[len(query)-1:], "matches of the last key", topRowIs(query+".")); err != nil {
		return 0, 0, err
	}
	return first, last, endSearch(ctx, s, regexp.MustCompile(query+`([^.]|$)`).MatchString, query+".")
}

// searchForEverything times the worst key: an "o" is in every node's name, so
// every row is matched and ranked, and the orders come first.
func searchForEverything(ctx context.Context, s *session) (time.Duration, error) {
	if err := s.press(ctx, "/"); err != nil {
		return 0, err
	}
	took, err := s.timeKeys(ctx, "o", "the orders first", topRowIs("orders-"))
	if err != nil {
		return 0, err
	}
	return took, endSearch(ctx, s, shows("/o"), "orders-")
}

// endSearch clears the search, and leaves the rows that it found for the top of the list.
func endSearch(ctx context.Context, s *session, queryShown func(string) bool, found string) error {
	if _, err := s.timeKeys(ctx, "\x1b", "the end of the search", not(queryShown)); err != nil {
		return err
	}
	s.Type("g")
	return errors.Join(s.await(ctx, "the top of the list", not(topRowIs(found))), settle(ctx))
}
