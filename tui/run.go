package tui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"golang.org/x/term"

	"drover/actions"
	"drover/cluster"
	"drover/crash"
	"drover/history"
	"drover/monitor"
	"drover/rules"
	"drover/theme"
	"drover/views"
)

// Options are what a dashboard runs on.
type Options struct {
	Source  monitor.Source
	Clock   monitor.Clock
	Fetcher Fetcher
	// SetFocus is told what is on screen. It must not block.
	SetFocus func(cluster.Focus)
	Executor *actions.Executor
	Rules    rules.Options
	ReadOnly bool
	Query    string // opens Allocs with this search
	Notice   string // stays above the footer

	// Warning is shown at the start, as a message. It may be empty.
	Warning string
	Cluster views.ClusterLabel
	// Clusters is nil in a replay.
	Clusters Clusters

	// HistoryDir is where the past is read from. It is empty if history is off.
	HistoryDir string
	// RecordingErr is why history is not being recorded. It may be nil.
	RecordingErr func() error
	// OnReport is given each live report, on another goroutine. It may be nil.
	OnReport func(monitor.Report)
	// Replay, if set, takes the place of Source, Fetcher and SetFocus.
	Replay *Replay

	In, Out  *os.File
	Terminal theme.Terminal
}

// Replay is history to show with no cluster.
type Replay struct {
	Reader    *history.Reader // of HistoryDir
	At        time.Time
	Namespace string // empty for all
}

// Clusters is what the dashboard can switch to.
type Clusters interface {
	// List contacts nothing, so its rows have no health. One of them is the current one.
	List() views.ClusterList
	// Watch reads the other clusters until ctx ends, and sends the list as it changes.
	Watch(ctx context.Context) <-chan views.ClusterList
}

// Exit is how a dashboard ended.
type Exit struct {
	Results []*actions.Progress // of each action that it ran
	Next    *views.ClusterID    // the cluster to switch to, or nil to quit
}

// CheckSize returns an error if a terminal is too small for the dashboard.
func CheckSize(terminal *os.File) error {
	width, height, err := term.GetSize(int(terminal.Fd()))
	// A terminal that nobody has given a size reports 0x0.
	if err == nil && width > 0 && height > 0 {
		if why := views.TooSmall(width, height); why != "" {
			return errors.New(why)
		}
	}
	return nil
}

// restoreTimeout is how long a terminal gets to take the bytes that restore it.
const restoreTimeout = 500 * time.Millisecond

// Run shows the dashboard until the operator quits or switches cluster, or ctx ends.
// It then stops any action between steps.
func Run(ctx context.Context, opts Options) (Exit, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	modes, err := term.GetState(int(opts.In.Fd()))
	if err != nil {
		return Exit{}, fmt.Errorf("cannot use the terminal: %w", err)
	}
	m := newModel(ctx, opts)
	// The theme has chosen its colours already, so the profile must pass them all.
	program := tea.NewProgram(m, tea.WithContext(ctx), tea.WithoutSignalHandler(),
		tea.WithInput(opts.In), tea.WithOutput(opts.Out), tea.WithColorProfile(colorprofile.ANSI256))
	result := make(chan error, 1)
	exited := make(chan struct{})
	restoreTerminal := func() {
		cancel()
		select {
		case <-exited:
		case <-time.After(restoreTimeout):
			// The program is stuck in a write to a terminal that does not read.
			_ = term.Restore(int(opts.In.Fd()), modes)
		}
	}
	defer crash.OnPanic(restoreTerminal)()
	go func() {
		_, err := program.Run()
		result <- err
		close(exited)
	}()
	select {
	case err = <-result:
	case <-ctx.Done():
		restoreTerminal()
	}
	switch {
	case errors.Is(err, tea.ErrProgramPanic):
		err = errors.New("the dashboard crashed; please report the trace above")
	case ctx.Err() != nil:
		err = nil
	}
	return Exit{Results: m.runs.stopAll(), Next: m.nextCluster.Load()}, err
}
