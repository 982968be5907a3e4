package webhook

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
)

// sight is how much of the cluster drover can see.
type sight string

const (
	seesAll     sight = ""
	seesPart    sight = "part"
	seesNothing sight = "nothing"
)

// announced is what the receiver has been told. It is kept in a file, so that a restart
// announces only what has changed.
type announced struct {
	Alerts map[string]alert `json:"alerts"` // by ID
	Sight  sight            `json:"sight,omitempty"`
}

func (a *announced) clone() announced {
	return announced{Alerts: maps.Clone(a.Alerts), Sight: a.Sight}
}

func (a *announced) apply(m *message) {
	switch m.Event {
	case blind, seeing:
		a.Sight = m.sight
	case cleared:
		delete(a.Alerts, m.ID)
	default:
		a.Alerts[m.ID] = *m.alert
	}
}

// loadAnnounced is empty if there is no file, and with an error.
func loadAnnounced(path string) (announced, error) {
	var stored announced
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err != nil || stored.Alerts == nil {
		stored = announced{Alerts: map[string]alert{}}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return stored, fmt.Errorf("cannot read %s, so every open finding is announced again: %w", path, err)
	}
	return stored, nil
}

// save replaces the file in one step.
func (a *announced) save(path string) error {
	text, err := json.Marshal(a)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	newPath := fmt.Sprintf("%s.%d", path, os.Getpid())
	if err := os.WriteFile(newPath, text, 0o600); err != nil {
		_ = os.Remove(newPath)
		return err
	}
	return os.Rename(newPath, path)
}
