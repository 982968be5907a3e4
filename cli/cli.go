// Package cli is drover's command line: commands, flags, the environment, text
// and JSON output, and exit codes.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"golang.org/x/term"

	"drover/actions"
	"drover/cluster"
	"drover/config"
)

// The exit codes of every command but check, which has its own.
const (
	exitOK     = 0
	exitFailed = 1
	exitUsage  = 2
)

// command is one of drover's commands.
type command struct {
	name      string // empty for the dashboard
	argsUsage string // as the usage line shows them
	summary   string
	targets   actions.Targets // what a shell offers as its arguments
	isHidden  bool            // left out of help and completion
	isOffline bool            // takes no connection flags
	// coversAllClusters, if set, reports whether the flags ask for every named cluster.
	coversAllClusters func() bool
	// defineOwnFlags declares the command's own flags, and returns what runs once they
	// are parsed. It is also called just to list the flags.
	defineOwnFlags func(*flag.FlagSet) runner
	// reportError, if set, reports an error in the command's own way, and picks the
	// exit code. Flags that could be parsed are set by then.
	reportError func(*invocation, error) int
}

// runner returns an exit code, or an error that becomes one line on standard
// error. The context ends on ctrl-c, SIGTERM or a hang-up.
type runner func(ctx context.Context, in *invocation) (int, error)

// invocation is one run of a command.
type invocation struct {
	connection
	flags          *flag.FlagSet
	args           []string // those that are not flags, with all that follow "--"
	stdin          *os.File
	stdout, stderr *os.File
	signals        *signalWatcher
}

// usageError is a mistake in how the command was called.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func isUsageError(err error) bool {
	_, ok := errors.AsType[usageError](err)
	return ok
}

// Main runs the command that args name, and returns its exit code.
func Main(args []string) int {
	ctx, signals := watchSignals()
	defer signals.close()
	// net/http logs a 429 that comes before its request, which would spoil the screen.
	log.SetOutput(io.Discard)

	cmd, args := findCommand(args)
	in := &invocation{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, signals: signals}
	defer in.close()
	run := cmd.defineAllFlags(in)
	var code int
	var err error
	in.args, err = parseFlags(in.flags, args)
	if err == nil {
		err = in.chooseCluster(cmd)
	}
	if err == nil {
		code, err = run(ctx, in)
	}
	if errors.Is(err, flag.ErrHelp) {
		code = exitOK
		err = printHelp(in.stdout, cmd)
	}
	switch {
	case err == nil:
		return code
	case cmd.reportError != nil:
		return cmd.reportError(in, err)
	}
	in.printError(err)
	if isUsageError(err) {
		return exitUsage
	}
	return max(code, exitFailed)
}

// chooseCluster completes the connection, once the flags are parsed.
func (in *invocation) chooseCluster(cmd *command) error {
	if isTerminal(in.stdin) || isTerminal(in.stderr) {
		in.terminal = &config.Terminal{In: in.stdin, Err: in.stderr}
	}
	if cmd.isOffline || cmd.coversAllClusters != nil && cmd.coversAllClusters() {
		return nil
	}
	if err := in.useNamedCluster(in.flags); err != nil {
		return err
	}
	for _, note := range in.withheld() {
		fmt.Fprintln(in.stderr, "drover:", note)
	}
	return nil
}

// defineAllFlags gives the invocation every flag that the command takes.
func (c *command) defineAllFlags(in *invocation) runner {
	in.flags = flag.NewFlagSet(c.title(), flag.ContinueOnError)
	in.flags.SetOutput(io.Discard)
	if !c.isOffline {
		in.define(in.flags)
	}
	return c.defineOwnFlags(in.flags)
}

// flagSet lists every flag that the command takes.
func (c *command) flagSet() *flag.FlagSet {
	var in invocation
	c.defineAllFlags(&in)
	return in.flags
}

func (c *command) title() string {
	if c.name == "" {
		return "drover"
	}
	return "drover " + c.name
}

// printError prints an error as one line.
func (in *invocation) printError(err error) {
	_, _ = fmt.Fprintln(in.stderr, "drover:", cluster.Clean(in.redact(err.Error())))
}

// isInteractive reports whether a person can see the output and answer.
func (in *invocation) isInteractive() bool { return isTerminal(in.stdin) && isTerminal(in.stdout) }

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
