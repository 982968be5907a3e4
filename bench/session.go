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

// Wide enough for every column of both programs.
const screenWidth, screenHeight = 200, 50

// program says how to drive one of the programs under test.
type program struct {
	name, path string
	args       []string
	// toAllocs is typed once the screen shows greeting, and leads to the list of allocations.
	greeting, toAllocs string
	// loading is on screen until the program has read everything.
	loading string
	// failed is on the row of a failed allocation.
	failed string
	// toProblems leads to the list of problems, if it has one.
	toProblems string
	// ranks says that a search puts the best match first.
	ranks bool
	// onlyBytes leaves out every measurement but the bytes from the server.
	onlyBytes bool
}

func (b *bench) droverProgram() program {
	return program{
		name: "drover", path: b.drover, greeting: "Allocs", toAllocs: "2", toProblems: "1", loading: "loading", failed: "failed", ranks: true,
	}
}

func (b *bench) pollingProgram() program {
	p := b.droverProgram()
	p.name, p.args, p.toProblems, p.onlyBytes = "drover -poll", []string{"-poll"}, "", true
	return p
}

// wanderProgram starts on its list of allocations, and has its filter narrow the list as drover's does.
func (b *bench) wanderProgram() program {
	return program{
		name: "wander", path: b.wander, failed: "dead",
		args: []string{"--addr", b.relay.url, "--start-all-tasks", "--filter-with-context=false"},
	}
}

// session is a program on a terminal.
type session struct {
	*harness.Terminal
	program
	cmd    *exec.Cmd
	exited chan struct{}
	began  time.Time
	// firstScreen is how long the first allocation took to show.
	firstScreen time.Duration
	// proof is on the screen while the list being measured is.
	proof *regexp.Regexp
}

var (
	allocName = regexp.MustCompile(`[\w-]+\.` + rig.Group + `\[\d+\]`)
	// The failed canaries are a problem, so the list has its titles.
	problemsTitle = regexp.MustCompile(`PROBLEM +WHERE`)
)

// open starts a program and returns once it shows allocations.
func (b *bench) open(ctx context.Context, p program) (*session, error) {
	s := &session{program: p, cmd: b.command(ctx, p.path, p.args...), exited: make(chan struct{}), proof: allocName}
	var err error
	if s.Terminal, err = harness.NewTerminal(s.cmd, screenWidth, screenHeight); err != nil {
		return nil, err
	}
	s.began = time.Now()
	if err := s.cmd.Start(); err != nil {
		s.HangUp()
		return nil, err
	}
	s.StartIO()
	go func() {
		defer close(s.exited)
		_ = s.cmd.Wait()
	}()

	if err = s.await(ctx, "its first screen", shows(p.greeting)); err == nil {
		s.Type(p.toAllocs)
		err = s.await(ctx, "allocations", allocName.MatchString)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	s.firstScreen = time.Since(s.began)
	return s, nil
}

func (s *session) awaitLoaded(ctx context.Context) error {
	if s.loading == "" {
		return nil
	}
	return s.await(ctx, "the end of loading", not(shows(s.loading)))
}

func (s *session) pid() int { return s.cmd.Process.Pid }

func (s *session) close() {
	_ = s.cmd.Process.Kill()
	<-s.exited
	s.HangUp()
}

// await looks at the screen each time that the program writes to it.
func (s *session) await(ctx context.Context, what string, holds func(screen string) bool) error {
	for patience := time.After(2 * time.Minute); !holds(s.Text()); {
		select {
		case <-s.Changed():
		case <-ctx.Done():
			return ctx.Err()
		case <-s.exited:
			return fmt.Errorf("%s exited before it showed %s:\n%s", s.name, what, s.Text())
		case <-patience:
			return fmt.Errorf("%s did not show %s:\n%s", s.name, what, s.Text())
		}
	}
	return nil
}

// react times the way from a cause to its effect on screen. An effect that was
// there already is an error, and never a time of zero.
func (s *session) react(ctx context.Context, what string, cause func() error, effect func(screen string) bool) (time.Duration, error) {
	if screen := s.Text(); effect(screen) {
		return 0, fmt.Errorf("%s showed %s too early:\n%s", s.name, what, screen)
	}
	caused := make(chan error, 1)
	began := time.Now()
	go func() { caused <- cause() }()
	err := s.await(ctx, what, effect)
	took := time.Since(began)
	if failed := <-caused; failed != nil {
		return 0, failed
	}
	return took, err
}

func shows(text string) func(string) bool {
	return func(screen string) bool { return strings.Contains(screen, text) }
}

func not(holds func(string) bool) func(string) bool {
	return func(screen string) bool { return !holds(screen) }
}
