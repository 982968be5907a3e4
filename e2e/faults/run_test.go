package faults_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"drover/e2e/harness"
	"drover/sandbox"
)

// inShell returns a drover that a shell starts, with a script in which "$@" is the command.
func inShell(d *harness.Drover, script string) *harness.Drover {
	d = d.With()
	d.Prepare = func(cmd *exec.Cmd) {
		cmd.Args = append([]string{"sh", "-c", script, "sh"}, cmd.Args...)
		cmd.Path = "/bin/sh"
	}
	return d
}

func expectCount(t *testing.T, text, part string, want int) {
	t.Helper()
	if got := strings.Count(text, part); got != want {
		t.Fatalf("%q is there %d times, not %d:\n%s", part, got, want, text)
	}
}

// One drain is followed by several drovers at once, each in a different plight.
func TestARunEndsAndShowsItsProgressWhereverItsOutputGoes(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Clients: sandbox.DefaultClients(1)})
	const waiting = "batch work, waited for"
	drain := []string{"drain", "c1", "-yes"}

	// Work that comes after the plan brings a second question, which the redrawing leaves alone.
	screen := c.Drover().Open(100, 70, "drain", "c1")
	screen.Await("[y/N]")
	c.Deploy(sandbox.Job{Name: "report", Type: "batch", Script: `until [ -e "$SHARED/done" ]; do sleep 0.2; done`})
	screen.Type("y\n")
	screen.AwaitMatch(`(?s)here is a new one.*\[y/N\]`)
	screen.Type("y\n")
	screen.AwaitLine("report.app[0]", waiting)

	piped := c.Drover().Start(drain...)
	dumb := c.Drover().With("TERM=dumb").Open(100, 70, drain...)
	nohup := inShell(c.Drover(), `exec nohup "$@"`).Start(drain...)
	cutOff := inShell(c.Drover(), `{ "$@"; echo "exit $?" >&2; } | head -n 1`).Start(drain...)
	proxy := harness.NewProxy(t, c.Addr)
	frozen := c.Drover().With("NOMAD_ADDR=" + proxy.URL + "," + c.Addr).Start(drain...)

	frozen.Await("wait until c1 is safe to power off", waiting)
	proxy.Stall("/")
	nohup.Await(waiting)
	nohup.Signal(syscall.SIGHUP)
	piped.Await(waiting)
	dumb.Await(waiting)
	cutOff.Await("the drain of c1")

	screen.Resize(30, 70)
	screen.AwaitMatch(`\n2/3 wait until .*\.\.\.\n`)
	screen.Resize(100, 70)
	screen.AwaitMatch(`\d+s 2/3 wait until c1 is safe to power off\n.*\n.*` + waiting + `\s*$`)
	expectCount(t, screen.Text(), "2/3", 1)

	harness.Must(t, os.WriteFile(filepath.Join(c.SharedDir, "done"), nil, 0o644))
	expectCount(t, piped.Wait().Expect(0, "Verified").Stdout, waiting, 1)
	nohup.Wait().Expect(0, "Verified")
	frozen.Wait().Expect(0, "Verified")
	cutOff.Wait().Expect(0, "exit 0")
	dumb.Await("Verified")
	expectCount(t, dumb.RawOutput(), "\x1b", 0)
	screen.AwaitMatch(`1/3 done: drain c1.*\n(.*\n)?.* 2/3 done: wait until c1.*\n(.*\n)?.* 3/3 done: .*\n\n(?s:.*)Verified`)
	expectCount(t, screen.Text(), "[y/N] y", 2)
	expectCount(t, screen.Text(), "): "+waiting, 0)
}

func TestASignalEndsAWriteThatNobodyReads(t *testing.T) {
	t.Parallel()
	reader, writer, err := os.Pipe()
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, errors.Join(reader.Close(), writer.Close())) })
	// The pipe is full once a write would wait.
	fd := int(writer.Fd())
	harness.Must(t, syscall.SetNonblock(fd, true))
	for err == nil {
		_, err = syscall.Write(fd, make([]byte, 4096))
	}
	harness.Must(t, syscall.SetNonblock(fd, false))

	proxy := harness.NewProxy(t, harness.RefusingAddr(t))
	d := inShell(harness.NewDrover(t, "NOMAD_ADDR="+proxy.URL), `exec "$@" >&3`)
	startInShell := d.Prepare
	d.Prepare = func(cmd *exec.Cmd) {
		startInShell(cmd)
		cmd.ExtraFiles = []*os.File{writer}
	}
	p := d.Start("check", "-json")
	harness.Await(t, "a request", func() bool { return len(proxy.Requests("/")) > 0 })
	p.Signal(syscall.SIGTERM)
	p.Wait().Expect(-1)
}
