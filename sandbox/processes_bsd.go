//go:build unix && !linux

package sandbox

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
)

// adoptOrphans has no counterpart here, so processTable looks for strays instead.
func adoptOrphans() error { return nil }

// processTable knows an executor that has lost its agent by its arguments,
// which name a log file inside the cluster's folder.
func processTable(dir string) ([]process, error) {
	ps := exec.CommandContext(context.Background(), "ps", "-axww", "-o", "pid=,ppid=,command=")
	out, err := ps.Output()
	if err != nil {
		return nil, fmt.Errorf("ps: %w", err)
	}
	var table []process
	for line := range strings.Lines(string(out)) {
		var p process
		if _, err := fmt.Sscan(line, &p.pid, &p.parent); err != nil || p.pid == ps.Process.Pid {
			continue
		}
		p.stray = p.parent == 1 && (strings.Contains(line, `"LogFile":"`+dir+"/") || strings.Contains(line, " "+dir+"/bin/nomad "))
		table = append(table, p)
	}
	return table, nil
}
