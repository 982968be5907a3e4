package history

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"drover/cluster"
)

func TestABlindTimeIsAGapWhateverBecameOfTheIndex(t *testing.T) {
	for name, lose := range map[string]func(path string) error{
		"removed":   os.Remove,
		"cut short": func(path string) error { return os.Truncate(path, 30) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newTestRecording(t, t.TempDir())
			w.record(0, 4)
			w.builder.Connection.State = cluster.Stale
			w.record(5, 6)
			w.builder.Connection.Version = "another"
			w.record(7, 9)
			w.builder.Connection.State = cluster.Live
			w.record(10, 12)
			path := w.segment.path
			must(t, w.Close())
			must(t, lose(path+indexSuffix))
			expectGaps(t, open(t, w.dir), Span{From: second(5), To: second(10)})
		})
	}
}

func TestRecordingGoesOnAfterItsFileIsTakenAway(t *testing.T) {
	for name, lose := range map[string]func(path string) error{
		"removed":        os.Remove,
		"emptied":        func(path string) error { return os.Truncate(path, 0) },
		"folder removed": func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newTestRecording(t, t.TempDir())
			w.record(0, 9)
			must(t, lose(w.segment.path+segmentSuffix))
			w.record(10, 12)
			r := open(t, w.dir)
			if snap := r.At(second(10)); snap == nil || snap.AllocCount() != 11 || !r.Overview().To.Equal(second(12)) {
				t.Errorf("history is %+v", r.Overview())
			}
		})
	}
}

func TestAMissingSegmentIsNamedUntilItWouldHaveGoneForItsAge(t *testing.T) {
	w := newTestRecording(t, t.TempDir())
	w.record(0, 4)
	path := w.segment.path
	must(t, w.Close())
	must(t, os.Remove(path+segmentSuffix))
	w.record(5, 6)
	if damage := fmt.Sprint(open(t, w.dir).Overview().Damage); !strings.Contains(damage, path+segmentSuffix+" is missing") {
		t.Errorf("the damage is %s", damage)
	}
	old := time.Now().Add(-2 * DefaultLimits.MaxAge)
	must(t, os.Chtimes(path+indexSuffix, old, old))
	must(t, DefaultLimits.prune(w.dir, true))
	if damage := open(t, w.dir).Overview().Damage; len(damage) > 0 {
		t.Errorf("the damage is %s", damage)
	}
}

func TestAFolderThatCannotBeReadIsNotTakenForAnEmptyOne(t *testing.T) {
	root := t.TempDir()
	unmounted := filepath.Join(root, "cluster_prod")
	err := errors.Join(
		os.Symlink(filepath.Join(root, "absent"), unmounted),
		os.Mkdir(filepath.Join(root, "empty"), 0o700),
		os.WriteFile(filepath.Join(root, "notes.txt"), nil, 0o600),
	)
	if err != nil {
		t.Fatal(err)
	}
	folders, err := ClusterFolders(root)
	if err != nil || len(folders) != 1 || folders[0] != unmounted {
		t.Errorf("got %q, %v", folders, err)
	}
}
