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

// keeperEnv holds the cluster's folder in the keeper's environment.
const keeperEnv = "DROVER_SANDBOX_KEEPER"

// keeper is the owner's handle on a second copy of this program, which is the
// parent of every agent. Tasks outlive their agent, and an owner that is killed
// cannot clean up. So the keeper does: when its standard input closes, for
// whatever reason, it ends all its descendants and removes the folder.
type keeper struct {
	cmd    *exec.Cmd
	stderr bytes.Buffer

	mu      sync.Mutex
	orders  io.WriteCloser
	replies *json.Decoder
}

type verb string

const (
	verbStart  verb = "start"
	verbProbe  verb = "probe"
	verbKill   verb = "kill"
	verbFreeze verb = "freeze"
	verbThaw   verb = "thaw"
	verbList   verb = "list"
)

// order names an agent and not a process, so that a reused ID is never signalled.
type order struct {
	Verb      verb
	Agent     string
	Args, Env []string
	Log       string
}

type reply struct {
	PIDs []int
	Err  string
}

func startKeeper(dir string) (*keeper, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	k := &keeper{cmd: exec.Command(self)} //nolint:noctx // It must outlive every context.
	k.cmd.Args = []string{"drover-sandbox-keeper"}
	k.cmd.Env = []string{keeperEnv + "=" + dir, "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}
	k.cmd.Stderr = &k.stderr
	detach(k.cmd)
	if k.orders, err = k.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := k.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	k.replies = json.NewDecoder(out)
	if err := k.cmd.Start(); err != nil {
		return nil, err
	}
	return k, nil
}

func (k *keeper) do(o order) ([]int, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	var r reply
	err := json.NewEncoder(k.orders).Encode(o)
	if err == nil {
		err = k.replies.Decode(&r)
	}
	if err != nil {
		return nil, fmt.Errorf("the sandbox is closed: %w", err)
	}
	if r.Err != "" {
		return nil, errors.New(r.Err)
	}
	return r.PIDs, nil
}

// close returns once every process has ended and the folder is gone.
func (k *keeper) close() error {
	_ = k.orders.Close()
	if err := k.cmd.Wait(); err != nil {
		return fmt.Errorf("cannot remove the sandbox (%w): %s", err, bytes.TrimSpace(k.stderr.Bytes()))
	}
	return nil
}
