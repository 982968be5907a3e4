package chaos

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// probeTimeout is reached only by a task that hangs.
const probeTimeout = 10 * time.Second

// state is the cluster at one time: as it is, or as Nomad shows it.
type state struct {
	// Reading it took from began to ended.
	began, ended time.Time
	copies       []copyState
	// directories are those of allocations, on any node.
	directories []directory
	// finished lists the allocations that have done their batch work.
	finished []string
	records
}

// records is what the test has itself done, or seen drover send. The keys are
// the names of nodes, jobs and agents.
type records struct {
	isClosed, isPurged, isUpdated, isDisabled, isMaintained map[string]bool
}

func newRecords() records {
	return records{
		isClosed: map[string]bool{}, isPurged: map[string]bool{}, isUpdated: map[string]bool{},
		isDisabled: map[string]bool{}, isMaintained: map[string]bool{},
	}
}

func (known records) clone() records {
	return records{
		isClosed:     maps.Clone(known.isClosed),
		isPurged:     maps.Clone(known.isPurged),
		isUpdated:    maps.Clone(known.isUpdated),
		isDisabled:   maps.Clone(known.isDisabled),
		isMaintained: maps.Clone(known.isMaintained),
	}
}

// copyState is a process, or an allocation that by Nomad's account may have one.
type copyState struct {
	job, alloc, name, node, version string
	// started is, for a process, when the test first saw it.
	started         time.Time
	hasPort, serves bool

	// These are known only of a process.
	pid  int
	addr string

	// These are known only from Nomad. isUnknown means that its node cannot be asked,
	// and hasVanished that Nomad forgot it before its end.
	isUnknown, hasVanished bool
}

func (c copyState) String() string {
	text := fmt.Sprintf("%s %.8s on %s", c.name, c.alloc, c.node)
	if c.version != "" {
		text += " at " + c.version
	}
	switch {
	case c.hasVanished:
		return text + " (vanished)"
	case c.isUnknown:
		return text + " (unknown)"
	case c.hasPort && !c.serves:
		return text + " (not serving)"
	}
	return text
}

// index is the number in the copy's name.
func (c copyState) index() int {
	_, text, _ := strings.Cut(strings.TrimSuffix(c.name, "]"), "[")
	index, _ := strconv.Atoi(text)
	return index
}

type directory struct {
	alloc, node string
	// origin is the ID of the allocation that first wrote to this disk of db, or "".
	origin string
}

// observe reads the truth: the process table, each task's answer, and the disks.
func (r *run) observe() state {
	s := state{began: time.Now(), copies: r.readProcesses()}
	for i, c := range s.copies {
		s.copies[i].serves = c.hasPort && answersOK(c)
	}
	s.directories = r.readDirectories()
	s.finished = r.readFinished()
	s.records = r.readRecords()
	s.ended = time.Now()
	return s
}

// readProcesses lists the tasks of this run's jobs, by name.
func (r *run) readProcesses() []copyState {
	pids, err := r.c.PIDs()
	if err != nil {
		r.t.Errorf("cannot read the process table: %v", err)
	}
	var copies []copyState
	for _, pid := range pids {
		// A process that has ended has no arguments.
		commandLine, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		_, tail, _ := strings.Cut(string(commandLine), "\x00"+processMarker+"\x00")
		args := strings.Split(tail, "\x00")
		if len(args) < 6 || !strings.HasSuffix(args[0], r.jobSuffix) {
			continue
		}
		firstSeen, _ := r.firstSeen.LoadOrStore(pid, time.Now())
		copies = append(copies, copyState{
			job: args[0], alloc: args[1], name: args[2], node: args[3], addr: args[4], version: args[5],
			hasPort: args[4] != "", pid: pid, started: firstSeen.(time.Time),
		})
	}
	slices.SortFunc(copies, func(a, b copyState) int {
		return cmp.Or(cmp.Compare(a.name, b.name), a.started.Compare(b.started))
	})
	return copies
}

var probeClient = &http.Client{Timeout: probeTimeout, Transport: &http.Transport{DisableKeepAlives: true}}

func answersOK(c copyState) bool {
	request, err := http.NewRequestWithContext(context.Background(), http.MethodGet, "http://"+c.addr, nil)
	if err != nil {
		return false
	}
	response, err := probeClient.Do(request)
	if err != nil {
		return false
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode == http.StatusOK && string(body) == c.alloc
}

func (r *run) readDirectories() []directory {
	var directories []directory
	for _, client := range r.c.Clients {
		paths, _ := filepath.Glob(filepath.Join(client.DataDir, "alloc", "*"))
		for _, path := range paths {
			dir := directory{alloc: filepath.Base(path), node: client.Name}
			if r.earlierAllocs[dir.alloc] {
				continue
			}
			origin, _ := os.ReadFile(filepath.Join(path, "alloc", "data", "origin"))
			dir.origin = string(origin)
			directories = append(directories, dir)
		}
	}
	return directories
}

func (r *run) readFinished() []string {
	paths, _ := filepath.Glob(r.flagPath(finishedFlag + "*"))
	var allocs []string
	for _, path := range paths {
		allocs = append(allocs, strings.TrimPrefix(filepath.Base(path), finishedFlag))
	}
	return allocs
}

// where keeps the copies for which keep is true.
func (s state) where(keep func(copyState) bool) []copyState {
	return slices.DeleteFunc(slices.Clone(s.copies), func(c copyState) bool { return !keep(c) })
}
