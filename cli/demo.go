package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"drover/cluster"
	"drover/nomad"
	"drover/sandbox"
)

const (
	// demoGrace stands in for the rules' waiting times, which run to minutes.
	demoGrace = 3 * time.Second
	// demoStartTimeout bounds the start, once Nomad has been fetched.
	demoStartTimeout = 3 * time.Minute
)

func demoCommand() *command {
	return &command{
		name: "demo", argsUsage: "[-- COMMAND...]", isOffline: true,
		summary:        "Start a throwaway Nomad cluster with staged incidents, and open the dashboard or run COMMAND on it",
		defineOwnFlags: func(*flag.FlagSet) runner { return runDemo },
	}
}

func runDemo(ctx context.Context, in *invocation) (int, error) {
	if len(in.args) > 0 && in.args[0] != "drover" && in.args[0] != "nomad" {
		if _, err := exec.LookPath(in.args[0]); err != nil {
			return exitUsage, usagef("cannot run %q: there is no such program", in.args[0])
		}
	}
	progress := func(step string) { fmt.Fprintln(in.stderr, "demo:", cluster.Clean(step)) }
	c, err := startDemo(ctx, progress)
	if err != nil {
		if ctx.Err() != nil {
			err = errors.New("the demo was interrupted; nothing is left of it")
		}
		return exitFailed, err
	}

	var code int
	if len(in.args) > 0 {
		progress(fmt.Sprintf("Nomad is at %s; add -grace 0s to see the incidents at once", c.Addr))
		code, err = runOnDemo(ctx, in, c)
	} else {
		progress(fmt.Sprintf("opening with -grace %s, so that the incidents count as problems at once", demoGrace))
		code, err = openDemo(ctx, in, c)
	}
	if closeErr := c.Close(); closeErr != nil {
		return max(code, exitFailed), errors.Join(err, closeErr)
	}
	progress("the cluster is removed")
	return code, err
}

// startDemo turns ACLs on, because raw_exec on an open port would let any local
// user run commands as this one.
func startDemo(ctx context.Context, progress sandbox.Progress) (*sandbox.Cluster, error) {
	if err := sandbox.CheckSupported(); err != nil {
		return nil, err
	}
	bin, err := sandbox.Source{}.ObtainNomad(ctx, progress)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, demoStartTimeout)
	defer cancel()
	c, err := sandbox.Start(ctx, sandbox.Options{
		Clients:     sandbox.DefaultClients(3),
		ClientHCL:   []string{sandbox.ReportUsageHCL},
		ACL:         true,
		NomadSource: sandbox.Source{Path: bin.Path},
		Progress:    progress,
	})
	if err != nil {
		return nil, err
	}
	incidents := []sandbox.Incident{sandbox.DrainWithNoRoom, sandbox.BlockedPlacement, sandbox.SlowStop, sandbox.HealthyJob}
	if sandbox.HasPerl(ctx) {
		incidents = append(incidents, sandbox.BadDeploy)
	} else {
		progress("leaving out " + sandbox.BadDeploy.Name + ", which needs perl")
	}
	if err := c.Stage(ctx, incidents...); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func openDemo(ctx context.Context, in *invocation, c *sandbox.Cluster) (int, error) {
	// The newest incident must be older than the grace on the first screen.
	select {
	case <-ctx.Done():
		return exitFailed, nil
	case <-time.After(demoGrace):
	}
	inner := &invocation{stdin: in.stdin, stdout: in.stdout, stderr: in.stderr, signals: in.signals}
	defer inner.close()
	run := dashboardCommand().defineAllFlags(inner)
	// The variables may describe a real cluster.
	inner.connection = connection{config: nomad.Config{Address: c.Addr, Token: c.Token, ReadOnly: inner.config.ReadOnly}, isDemo: true}
	if err := inner.flags.Set("grace", demoGrace.String()); err != nil {
		return exitFailed, err
	}
	if err := inner.flags.Set("history", demoHistoryFolder(c)); err != nil {
		return exitFailed, err
	}
	return run(ctx, inner)
}

// demoHistoryFolder is removed with the cluster, and keeps the demo out of real history.
func demoHistoryFolder(c *sandbox.Cluster) string { return filepath.Join(c.Dir, "history") }

// runOnDemo runs the command with the demo's address in place of any other, and
// with this drover and its nomad first on PATH.
func runOnDemo(ctx context.Context, in *invocation, c *sandbox.Cluster) (int, error) {
	bin := filepath.Dir(c.Nomad.Path)
	self, err := os.Executable()
	if err == nil {
		err = os.Symlink(self, filepath.Join(bin, "drover"))
	}
	if err != nil {
		return exitFailed, err
	}
	program := in.args[0]
	if program == "drover" || program == "nomad" {
		program = filepath.Join(bin, program)
	}

	cmd := exec.CommandContext(ctx, program, in.args[1:]...)
	cmd.Stdin = in.stdin
	cmd.Stdout = in.stdout
	cmd.Stderr = in.stderr
	cmd.Env = append(envWithoutCluster(), c.Env()...)
	cmd.Env = append(cmd.Env, "DROVER_HISTORY="+demoHistoryFolder(c))
	cmd.Env = append(cmd.Env, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	// An interactive shell ignores SIGTERM, but not a hang-up.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGHUP) }
	cmd.WaitDelay = 5 * time.Second
	err = cmd.Run()
	if cmd.ProcessState == nil {
		return exitFailed, fmt.Errorf("cannot run %s: %w", in.args[0], err)
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}
