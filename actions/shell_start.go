package actions

import (
	"errors"
	"io"
	"strings"

	"drover/cluster"
)

// A container runtime that cannot start a command says so on the terminal, and
// gives one of these exit codes, as if the command had run.
const (
	cannotRunExitCode = 126
	notFoundExitCode  = 127
)

// firstOutput passes output on, and keeps the start of it.
type firstOutput struct {
	io.Writer
	kept []byte
}

func (o *firstOutput) Write(p []byte) (int, error) {
	room := cluster.MaxErrorLength - len(o.kept)
	o.kept = append(o.kept, p[:min(room, len(p))]...)
	return o.Writer.Write(p)
}

// whyShellNeverStarted is nil for a shell that ran.
func whyShellNeverStarted(exitCode int, output []byte) error {
	text := strings.TrimSpace(string(output))
	switch {
	case exitCode != cannotRunExitCode && exitCode != notFoundExitCode:
		return nil
	case !strings.HasPrefix(text, "OCI runtime exec failed"):
		return nil
	case strings.Contains(text, "no such file"):
		return errors.New("the task's image has no /bin/sh")
	}
	return errors.New(cluster.Clean(cluster.ShortenError(text, cluster.MaxErrorLength)))
}
