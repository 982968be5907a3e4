//go:build unix

package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

// This runs before main, so that any program or test that imports the package
// can serve as its own keeper.
func init() {
	dir := os.Getenv(keeperEnv)
	if dir == "" {
		return
	}
	if err := keep(dir); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// family is the keeper's side: the processes that descend from it.
type family struct {
	dir    string
	agents map[string]int
}

func keep(dir string) error {
	if err := adoptOrphans(); err != nil {
		return err
	}
	// Notify and not Ignore, because tasks would inherit an ignored signal.
	quit, exited := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(quit, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	signal.Notify(exited, syscall.SIGCHLD)

	orders := make(chan order)
	go func() {
		defer close(orders)
		for in := json.NewDecoder(os.Stdin); ; {
			var o order
			if in.Decode(&o) != nil {
				return
			}
			orders <- o
		}
	}()

	f := family{dir: dir, agents: map[string]int{}}
	for out := json.NewEncoder(os.Stdout); ; {
		select {
		case <-exited:
			f.reap()
		case <-quit:
			return f.end()
		case o, open := <-orders:
			if !open || out.Encode(f.obey(o)) != nil {
				return f.end()
			}
		}
	}
}

var verbSignals = map[verb]syscall.Signal{
	verbProbe: 0, verbKill: syscall.SIGKILL, verbFreeze: syscall.SIGSTOP, verbThaw: syscall.SIGCONT,
}

func (f *family) obey(o order) reply {
	f.reap()
	var err error
	var pids []int
	pid, running := f.agents[o.Agent]
	switch {
	case o.Verb == verbList:
		pids, err = f.members()
	case o.Verb == verbStart && running:
		err = fmt.Errorf("%s is already running", o.Agent)
	case o.Verb == verbStart:
		pid, err = f.start(o)
		pids = []int{pid}
	case running:
		pids, err = []int{pid}, syscall.Kill(pid, verbSignals[o.Verb])
	default:
		err = fmt.Errorf("%s is not running", o.Agent)
	}
	if err != nil {
		return reply{Err: err.Error()}
	}
	return reply{PIDs: pids}
}

func (f *family) start(o order) (int, error) {
	log, err := os.OpenFile(o.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	defer func() { _ = log.Close() }()
	cmd := &exec.Cmd{Path: o.Args[0], Args: o.Args, Env: o.Env, Dir: f.dir, Stdout: log, Stderr: log}
	if asRoot() {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	pid := cmd.Process.Pid
	f.agents[o.Agent] = pid
	return pid, cmd.Process.Release()
}

// reap collects the children that have ended, and reports whether any are left.
func (f *family) reap() bool {
	for {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if pid <= 0 {
			return !errors.Is(err, syscall.ECHILD)
		}
		for name, agent := range f.agents {
			if agent == pid {
				delete(f.agents, name)
			}
		}
	}
}

// process is a row of the process table. A stray one is the keeper's although
// it has been given to another parent.
type process struct {
	pid, parent int
	stray       bool
}

// members lists the keeper's descendants, parents first.
func (f *family) members() ([]int, error) {
	table, err := processTable(f.dir)
	if err != nil {
		return nil, err
	}
	self := os.Getpid()
	children := map[int][]int{}
	for _, p := range table {
		if p.stray {
			p.parent = self
		}
		children[p.parent] = append(children[p.parent], p.pid)
	}
	pids := children[self]
	for i := 0; i < len(pids); i++ {
		pids = append(pids, children[pids[i]]...)
	}
	return pids, nil
}

// end kills in rounds, since a process may fork between the listing and its signal.
func (f *family) end() error {
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		pids, err := f.members()
		if err != nil {
			return err
		}
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		if !f.reap() && len(pids) == 0 {
			return removeFolder(f.dir)
		}
		if time.Now().After(deadline) {
			return errors.Join(fmt.Errorf("processes %v would not end", pids), removeFolder(f.dir))
		}
	}
}

func removeFolder(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	// A task may have left a folder that even its owner cannot write to.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
