package actions

import (
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"drover/cluster"
)

// Notes on a node are kept beside the audit log, so that a later run knows what an
// earlier one saw vanish. A run does not depend on them: `wait` needs no state folder.

func (e *Executor) nodeNotesPath(nodeID string) string {
	return filepath.Join(filepath.Dir(e.opts.AuditPath), "nodes", url.PathEscape(nodeID)+".json")
}

// loadNodeNotes is empty if there are none, or they cannot be read.
func (e *Executor) loadNodeNotes(nodeID string) cluster.NodeNotes {
	var notes cluster.NodeNotes
	if e.opts.AuditPath == "" {
		return notes
	}
	text, err := os.ReadFile(e.nodeNotesPath(nodeID))
	if err != nil || json.Unmarshal(text, &notes) != nil {
		return cluster.NodeNotes{}
	}
	return notes
}

// saveNodeNotes replaces the file in one step, since another drover may be reading it.
func (e *Executor) saveNodeNotes(nodeID string, notes cluster.NodeNotes) error {
	if e.opts.AuditPath == "" {
		return errors.New("there is no state folder")
	}
	text, err := json.Marshal(notes)
	if err != nil {
		return err
	}
	path := e.nodeNotesPath(nodeID)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "new-*")
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}

// updatedNodeNotes adds what a snapshot shows to earlier notes, and drops what no longer matters.
func updatedNodeNotes(snap *cluster.Snapshot, node *cluster.Node, now time.Time, earlier cluster.NodeNotes) cluster.NodeNotes {
	var notes cluster.NodeNotes
	// One that has no name is known only from the drain's list, and may have ended in the ordinary way.
	notes.Vanished = filter(snap.VanishedAllocs(node, now, earlier), func(v cluster.VanishedAlloc) bool { return v.Name != "" })
	for id := range node.DrainAllocs() {
		isSeenEnded := slices.ContainsFunc(snap.NodeAllocs(node.ID), func(a *cluster.Alloc) bool {
			return cluster.ShortID(a.ID) == id && a.HasNoProcesses()
		})
		if isSeenEnded || earlier.Has(id) && !notes.Has(id) {
			notes.Ended = append(notes.Ended, id)
		}
	}
	slices.Sort(notes.Ended)
	return notes
}

// keepNotes brings the notes on the step's node up to date, in memory and on disk.
func (s *stepRun) keepNotes(snap *cluster.Snapshot) {
	memory := s.nodeMemory()
	executor := s.run.executor
	stored := executor.loadNodeNotes(s.Target.ID)
	earlier := memory.notes
	earlier.Ended = slices.Concat(earlier.Ended, stored.Ended)
	for _, v := range stored.Vanished {
		if !earlier.Has(v.ShortID) {
			earlier.Vanished = append(earlier.Vanished, v)
		}
	}
	memory.notes = updatedNodeNotes(snap, snap.Node(s.Target.ID), s.client.ServerTime(), earlier)
	if len(memory.notes.Vanished) == len(stored.Vanished) && slices.Equal(memory.notes.Ended, stored.Ended) {
		return
	}
	if err := executor.saveNodeNotes(s.Target.ID, memory.notes); err != nil && len(memory.notes.Vanished) > 0 {
		warning := cleanf("A later run may not know what vanished from %s: drover cannot keep a note of it", s.Target.Name)
		s.run.update(func(p *Progress) { p.Warnings = appendUnique(p.Warnings, warning) })
	}
}
