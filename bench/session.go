package main

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"drover/bench/rig"
	"drover/e2e/harness"
)

const (
	// screenWidth is enough for every column of both programs.
	screenWidth  = 200
	screenHeight = 50
	// screenTimeout bounds each wait for something to show.
	screenTimeout = 2 * time.Minute
)

var (
	allocNamePattern = regexp.MustCompile(`[\w-]+\.` + rig.GroupName + `\[\d+\]`)
	// The failed allocations are a problem, so the list is not empty and has its titles.
	problemsColumnsPattern = regexp.MustCompile(`PROBLEM +WHERE`)
)

// session is a program running on a terminal.
type session struct {
	*harness.Terminal
	program
	cmd       *exec.Cmd
	exited    chan struct{}
	startedAt time.Time
	// timeToFirstScreen is how long the first allocation took to show.
	timeToFirstScreen time.Duration
	// listPattern matches the screen while it shows the list that is being measured.
	listPattern *regexp.Regexp
}

// startSession starts a program and returns once it shows allocations.
func (b *bench) startSession(ctx context.Context, p program) (*session, error) {
	cmd := b.command(ctx, p.path, p.args...)
	terminal, err := harness.NewTerminal(cmd, screenWidth, screenHeight)
	if err != nil {
		return nil, err
	}
	s := &session{
		Terminal:    terminal,
		program:     p,
		cmd:         cmd,
		exited:      make(chan struct{}),
		startedAt:   time.Now(),
		listPattern: allocNamePattern,
	}
	if err := cmd.Start(); err != nil {
		s.HangUp()
		return nil, err
	}
	s.StartIO()
	go func() {
		defer close(s.exited)
		_ = cmd.Wait()
	}()

	if err := s.openAllocs(ctx); err != nil {
		s.close()
		return nil, err
	}
	s.timeToFirstScreen = time.Since(s.startedAt)
	return s, nil
}

func (s *session) openAllocs(ctx context.Context) error {
	if err := s.await(ctx, "its first screen", shows(s.readyText)); err != nil {
		return err
	}
	s.Type(s.allocsKey)
	return s.await(ctx, "allocations", allocNamePattern.MatchString)
}

func (s *session) awaitLoaded(ctx context.Context) error {
	if s.loadingText == "" {
		return nil
	}
	return s.await(ctx, "the end of loading", not(shows(s.loadingText)))
}

func (s *session) pid() int { return s.cmd.Process.Pid }

func (s *session) close() {
	_ = s.cmd.Process.Kill()
	<-s.exited
	s.HangUp()
}

// await tests the screen each time that the program writes to it.
func (s *session) await(ctx context.Context, what string, condition screenCondition) error {
	timeout := time.After(screenTimeout)
	for !condition(s.Text()) {
		select {
		case <-s.Changed():
		case <-ctx.Done():
			return ctx.Err()
		case <-s.exited:
			return fmt.Errorf("%s exited before it showed %s:\n%s", s.name, what, s.Text())
		case <-timeout:
			return fmt.Errorf("%s did not show %s:\n%s", s.name, what, s.Text())
		}
	}
	return nil
}

// screenCondition tests the text of a screen.
type screenCondition func(screen string) bool

func shows(text string) screenCondition {
	return func(screen string) bool { return strings.Contains(screen, text) }
}

func not(condition screenCondition) screenCondition {
	return func(screen string) bool { return !condition(screen) }
}
