//go:build unix && !linux

package sandbox

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
)

// adoptOrphans does nothing, since only Linux has subreapers. readProcessTable marks orphans instead.
func adoptOrphans() error { return nil }

// readProcessTable recognises an orphan of this cluster by its arguments, which name
// an executor's log file or the Nomad binary inside the cluster's folder.
func readProcessTable(dir string) ([]process, error) {
	const initPID = 1
	ps := exec.CommandContext(context.Background(), "ps", "-axww", "-o", "pid=,ppid=,command=")
	out, err := ps.Output()
	if err != nil {
		return nil, fmt.Errorf("ps: %w", err)
	}
	var table []process
	for line := range strings.Lines(string(out)) {
		var p process
		if _, err := fmt.Sscan(line, &p.pid, &p.parentPID); err != nil || p.pid == ps.Process.Pid {
			continue
		}
		isExecutor := strings.Contains(line, `"LogFile":"`+dir+"/")
		isNomad := strings.Contains(line, " "+dir+"/bin/nomad ")
		p.isOrphan = p.parentPID == initPID && (isExecutor || isNomad)
		table = append(table, p)
	}
	return table, nil
}
