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

const (
	// killTimeout bounds the wait for every descendant to end.
	killTimeout       = 30 * time.Second
	killRetryInterval = 10 * time.Millisecond
)

// This runs before main, so that any program or test that imports the package
// can serve as its own supervisor.
func init() {
	dir := os.Getenv(supervisorDirEnv)
	if dir == "" {
		return
	}
	s := supervisor{dir: dir, agentPIDs: map[string]int{}}
	if err := s.run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// supervisor is the state of the process that supervisorClient talks to.
type supervisor struct {
	dir string
	// agentPIDs holds the agents that are running, by name.
	agentPIDs map[string]int
}

// run serves requests until its input closes or a signal comes, and then cleans up.
func (s *supervisor) run() error {
	if err := adoptOrphans(); err != nil {
		return err
	}
	// These signals are caught and not ignored, because tasks would inherit an ignored signal.
	quit := make(chan os.Signal, 1)
	signal.Notify(quit, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	childExited := make(chan os.Signal, 1)
	signal.Notify(childExited, syscall.SIGCHLD)

	requests := make(chan supervisorRequest)
	go readRequests(requests)
	replies := json.NewEncoder(os.Stdout)
	for {
		select {
		case <-childExited:
			s.reapChildren()
		case <-quit:
			return s.cleanUp()
		case request, ok := <-requests:
			if !ok {
				return s.cleanUp()
			}
			if err := replies.Encode(s.reply(request)); err != nil {
				return s.cleanUp()
			}
		}
	}
}

// readRequests decodes standard input, and closes the channel when that ends.
func readRequests(requests chan<- supervisorRequest) {
	defer close(requests)
	decoder := json.NewDecoder(os.Stdin)
	for {
		var request supervisorRequest
		if err := decoder.Decode(&request); err != nil {
			return
		}
		requests <- request
	}
}

var signalByOp = map[supervisorOp]syscall.Signal{
	opGetPID: 0, // Signal 0 only checks that the process exists.
	opKill:   syscall.SIGKILL,
	opFreeze: syscall.SIGSTOP,
	opThaw:   syscall.SIGCONT,
}

func (s *supervisor) reply(request supervisorRequest) supervisorReply {
	pids, err := s.execute(request)
	if err != nil {
		return supervisorReply{Err: err.Error()}
	}
	return supervisorReply{PIDs: pids}
}

func (s *supervisor) execute(request supervisorRequest) (pids []int, err error) {
	s.reapChildren()
	pid, isRunning := s.agentPIDs[request.Agent]
	switch request.Op {
	case opListPIDs:
		return s.descendants()
	case opStart:
		if isRunning {
			return nil, fmt.Errorf("%s is already running", request.Agent)
		}
		pid, err = s.startAgent(request)
		return []int{pid}, err
	default:
		if !isRunning {
			return nil, fmt.Errorf("%s is not running", request.Agent)
		}
		return []int{pid}, syscall.Kill(pid, signalByOp[request.Op])
	}
}

func (s *supervisor) startAgent(request supervisorRequest) (pid int, err error) {
	log, err := os.OpenFile(request.LogPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	defer func() { _ = log.Close() }()
	cmd := &exec.Cmd{Path: request.Args[0], Args: request.Args, Env: request.Env, Dir: s.dir, Stdout: log, Stderr: log}
	if isRoot() && !request.KeepsRoot {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobodyID, Gid: nobodyID}}
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	pid = cmd.Process.Pid
	s.agentPIDs[request.Agent] = pid
	return pid, cmd.Process.Release()
}

// reapChildren collects the children that have ended, and reports whether any are left.
func (s *supervisor) reapChildren() (hasChildren bool) {
	for {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if pid <= 0 {
			return !errors.Is(err, syscall.ECHILD)
		}
		for name, agentPID := range s.agentPIDs {
			if agentPID == pid {
				delete(s.agentPIDs, name)
			}
		}
	}
}

// process is a row of the process table.
type process struct {
	pid, parentPID int
	// isOrphan marks a process of this cluster whose parent has died, and that now belongs to init.
	isOrphan bool
}

// descendants lists the supervisor's descendants, parents first.
func (s *supervisor) descendants() ([]int, error) {
	table, err := readProcessTable(s.dir)
	if err != nil {
		return nil, err
	}
	self := os.Getpid()
	children := map[int][]int{}
	for _, p := range table {
		if p.isOrphan {
			p.parentPID = self
		}
		children[p.parentPID] = append(children[p.parentPID], p.pid)
	}
	pids := children[self]
	// The list grows as it is read.
	for i := 0; i < len(pids); i++ {
		pids = append(pids, children[pids[i]]...)
	}
	return pids, nil
}

// cleanUp kills every descendant and removes the folder. It kills in rounds, since
// a process may fork between the listing and its signal.
func (s *supervisor) cleanUp() error {
	deadline := time.Now().Add(killTimeout)
	for {
		pids, err := s.descendants()
		if err != nil {
			return err
		}
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		hasChildren := s.reapChildren()
		if !hasChildren && len(pids) == 0 {
			return forceRemoveAll(s.dir)
		}
		if time.Now().After(deadline) {
			return errors.Join(fmt.Errorf("processes %v would not end", pids), forceRemoveAll(s.dir))
		}
		time.Sleep(killRetryInterval)
	}
}

func forceRemoveAll(dir string) error {
	if err := os.RemoveAll(dir); err == nil {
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
