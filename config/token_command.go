package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"drover/human"
)

const (
	// commandTimeout leaves time to find a passphrase or a hardware key.
	commandTimeout = 2 * time.Minute
	// maxCommandOutput is how much of a command's output is kept.
	maxCommandOutput = 64 << 10
	maxComplaint     = 200
)

// Terminal is where a token command may prompt. Either file is used only if it is a terminal.
type Terminal struct{ In, Err *os.File }

func runTokenCommand(ctx context.Context, command string, terminal *Terminal) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var stdout, stderr limitedBuffer
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = 500 * time.Millisecond // an agent that it has started may keep the pipes open
	restoreTerminal := func() {}
	if terminal == nil {
		// gpg's agent draws its prompt on the terminal that GPG_TTY names.
		cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GPG_TTY=") })
		detachFromTerminal(cmd)
	} else {
		restoreTerminal = terminal.attach(cmd)
	}
	err := cmd.Run()
	// A prompt that is killed leaves the echo off. Restoring always would stop a drover in the background.
	if cmd.ProcessState != nil && !cmd.ProcessState.Exited() {
		restoreTerminal()
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, errors.New("it did not end in time")
	case ctx.Err() != nil:
		return nil, errors.New("it was interrupted")
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return nil, fmt.Errorf("it failed (%w)%s", err, complaint(stderr.kept.String(), stdout.kept.String()+"\n"+command))
	}
	return stdout.kept.Bytes(), nil
}

// attach returns what restores the terminal's modes.
func (t *Terminal) attach(cmd *exec.Cmd) (restore func()) {
	if term.IsTerminal(int(t.Err.Fd())) {
		cmd.Stderr = t.Err
	}
	modes, err := term.GetState(int(t.In.Fd()))
	if err != nil {
		return func() {}
	}
	cmd.Stdin = t.In
	return func() { _ = term.Restore(int(t.In.Fd()), modes) }
}

// A program may repeat a whole argument, or only the part of it that is the secret.
var (
	wholeArgument = regexp.MustCompile(`[^\s'"]+`)
	argumentPart  = regexp.MustCompile("[^\\s'\"`\\\\=:;,|&<>()${}]+")
)

// complaint is the last line of a command's standard error, without the words of private.
func complaint(stderr, private string) string {
	const shortestToken = 6
	stderr = strings.TrimSpace(stderr)
	line := stderr[strings.LastIndexByte(stderr, '\n')+1:]
	for _, word := range slices.Concat(wholeArgument.FindAllString(private, -1), argumentPart.FindAllString(private, -1)) {
		if len(word) >= shortestToken {
			line = strings.ReplaceAll(line, word, "[hidden]")
		}
	}
	if line == "" {
		return ""
	}
	return ": " + human.Truncate(hideTokens(line), maxComplaint)
}

// limitedBuffer drops what comes after maxCommandOutput.
type limitedBuffer struct{ kept bytes.Buffer }

func (b *limitedBuffer) Write(p []byte) (int, error) {
	b.kept.Write(p[:min(len(p), maxCommandOutput-b.kept.Len())])
	return len(p), nil
}
