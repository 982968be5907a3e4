//go:build linux

// Package demo_test runs "drover demo" as a newcomer would.
package demo_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"drover/e2e/harness"
	"drover/sandbox"
)

func TestMain(m *testing.M) { harness.Main(m) }

// newDemo gives drover a Nomad, so that it fetches nothing, and the variables of
// some other cluster, which the demo must not use.
func newDemo(t *testing.T) (d *harness.Drover, nomad string) {
	t.Helper()
	bin, err := sandbox.Source{}.ObtainNomad(t.Context(), nil)
	harness.Must(t, err)
	return harness.NewDrover(t, "DROVER_NOMAD="+bin.Path, "NOMAD_TOKEN=another-token", "NOMAD_NAMESPACE=another", "NOMAD_REGION=another"), bin.Path
}

// asOrdinaryUser leaves a test that is not run by root as it is.
func asOrdinaryUser(t *testing.T, d *harness.Drover, nomad string) *harness.Drover {
	t.Helper()
	if os.Geteuid() != 0 {
		return d
	}
	const user = 65534 // raw_exec needs a user with a passwd entry
	home, err := os.MkdirTemp("", "drover-home-")
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, os.RemoveAll(home)) })
	harness.Must(t, os.Chown(home, user, user))
	nomad, err = filepath.EvalSymlinks(nomad)
	harness.Must(t, err)
	if os.Link(nomad, home+"/nomad") != nil {
		harness.Must(t, sandbox.CopyProgram(nomad, home+"/nomad"))
	}
	d = d.With("DROVER_NOMAD="+home+"/nomad", "HOME="+home, "XDG_STATE_HOME")
	d.Prepare = func(cmd *exec.Cmd) {
		cmd.Dir = home
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	}
	return d
}

// footprint is what a demo must not leave behind.
type footprint struct {
	dir  string
	pids []int
}

var folderInProgress = regexp.MustCompile(`, in (/\S+)`)

// footprintOf reads the folder from the demo's progress, and lists the descendants of its process.
func footprintOf(t *testing.T, pid int, progress string) footprint {
	t.Helper()
	match := folderInProgress.FindStringSubmatch(progress)
	if match == nil {
		t.Fatalf("the demo did not name its folder:\n%s", progress)
	}
	f := footprint{dir: match[1], pids: []int{pid}}
	for i := 0; i < len(f.pids); i++ {
		lists, _ := filepath.Glob("/proc/" + strconv.Itoa(f.pids[i]) + "/task/*/children")
		for _, list := range lists {
			text, _ := os.ReadFile(list)
			for field := range strings.FieldsSeq(string(text)) {
				child, err := strconv.Atoi(field)
				harness.Must(t, err)
				f.pids = append(f.pids, child)
			}
		}
	}
	if len(f.pids) < 3 {
		t.Fatalf("drover, its supervisor and a server should run, but the processes are %v", f.pids)
	}
	return f
}

func (f footprint) expectGone(t *testing.T) {
	t.Helper()
	if _, err := os.Stat(f.dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder %s is left", f.dir)
	}
	if left := slices.DeleteFunc(f.pids, func(pid int) bool { return syscall.Kill(pid, 0) != nil }); len(left) > 0 {
		t.Errorf("the processes %v are left", left)
	}
}
