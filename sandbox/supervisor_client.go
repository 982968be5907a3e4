package sandbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
)

// supervisorDirEnv makes this program run as a supervisor. Its value is the cluster's folder.
const supervisorDirEnv = "DROVER_SANDBOX_SUPERVISOR"

// supervisorClient talks to the supervisor: a second copy of this program, which is
// the parent of every agent. Tasks outlive their agent, and a process that is killed
// cannot clean up. So the supervisor does: when its standard input closes, for
// whatever reason, it ends all its descendants and removes the folder.
type supervisorClient struct {
	cmd    *exec.Cmd
	stderr bytes.Buffer

	mu       sync.Mutex
	requests io.WriteCloser
	replies  *json.Decoder
}

// supervisorOp is what a request asks the supervisor to do.
type supervisorOp string

const (
	opStart    supervisorOp = "start"
	opGetPID   supervisorOp = "get-pid"
	opKill     supervisorOp = "kill"
	opFreeze   supervisorOp = "freeze"
	opThaw     supervisorOp = "thaw"
	opListPIDs supervisorOp = "list-pids"
)

// supervisorRequest names an agent and not a process, so that a reused ID is never signalled.
type supervisorRequest struct {
	Op    supervisorOp
	Agent string
	// The rest is for opStart.
	Args, Env []string
	LogPath   string
	KeepsRoot bool
}

type supervisorReply struct {
	// PIDs holds every descendant for opListPIDs, and otherwise the agent alone.
	PIDs []int
	Err  string
}

func startSupervisor(dir string) (*supervisorClient, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	s := &supervisorClient{cmd: exec.Command(self)} //nolint:noctx // It must outlive every context.
	s.cmd.Args = []string{"drover-sandbox-supervisor"}
	s.cmd.Env = []string{supervisorDirEnv + "=" + dir, "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}
	s.cmd.Stderr = &s.stderr
	detachFromTerminal(s.cmd)
	s.requests, err = s.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := s.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	s.replies = json.NewDecoder(stdout)
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *supervisorClient) call(request supervisorRequest) (pids []int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var reply supervisorReply
	err = json.NewEncoder(s.requests).Encode(request)
	if err == nil {
		err = s.replies.Decode(&reply)
	}
	if err != nil {
		return nil, fmt.Errorf("the sandbox is closed: %w", err)
	}
	if reply.Err != "" {
		return nil, errors.New(reply.Err)
	}
	return reply.PIDs, nil
}

// close returns once every process has ended and the folder is gone.
func (s *supervisorClient) close() error {
	_ = s.requests.Close()
	if err := s.cmd.Wait(); err != nil {
		return fmt.Errorf("cannot remove the sandbox (%w): %s", err, bytes.TrimSpace(s.stderr.Bytes()))
	}
	return nil
}
