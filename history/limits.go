package history

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Limits bound a folder. The oldest segments go first.
type Limits struct {
	MaxAge   time.Duration
	MaxBytes int64
}

// DefaultLimits keep a week.
var DefaultLimits = Limits{MaxAge: 7 * 24 * time.Hour, MaxBytes: 1 << 30}

// segmentFile is a segment as its folder lists it.
type segmentFile struct {
	path     string // without a suffix
	size     int64
	modified time.Time
}

// listSegments gives the oldest first, since a name begins with its time.
func listSegments(dir string) ([]segmentFile, error) {
	entries, err := os.ReadDir(dir)
	var files []segmentFile
	for _, entry := range entries {
		name, isSegment := strings.CutSuffix(entry.Name(), segmentSuffix)
		if !isSegment || strings.HasPrefix(name, ".") {
			continue
		}
		// Another writer may have removed it just now.
		if info, err := os.Stat(filepath.Join(dir, entry.Name())); err == nil && info.Mode().IsRegular() {
			files = append(files, segmentFile{path: filepath.Join(dir, name), size: info.Size(), modified: info.ModTime()})
		}
	}
	return files, err
}

// missingSegments finds each index that has no segment. A writer leaves none, since it
// makes the segment first and removes it last.
func missingSegments(dir string) []string {
	isAbsent := func(path string) bool {
		_, err := os.Stat(path)
		return errors.Is(err, fs.ErrNotExist)
	}
	entries, _ := os.ReadDir(dir) // listSegments reports the error
	var missing []string
	for _, entry := range entries {
		name, isIndex := strings.CutSuffix(entry.Name(), indexSuffix)
		path := filepath.Join(dir, name)
		if isIndex && !strings.HasPrefix(name, ".") && isAbsent(path+segmentSuffix) && !isAbsent(path+indexSuffix) {
			missing = append(missing, path+segmentSuffix)
		}
	}
	return missing
}

func removeSegment(path string) error {
	remove := func(suffix string) error {
		if err := os.Remove(path + suffix); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	return errors.Join(remove(indexSuffix), remove(segmentSuffix))
}

// prune removes what is past the limits, and spares any segment that a writer may have
// open. It removes nothing for its age unless canTrustClock.
func (l Limits) prune(dir string, canTrustClock bool) error {
	files, err := listSegments(dir)
	if err != nil {
		return err
	}
	for _, path := range missingSegments(dir) {
		path = strings.TrimSuffix(path, segmentSuffix)
		info, statErr := os.Stat(path + indexSuffix)
		if statErr == nil && canTrustClock && time.Since(info.ModTime()) > l.MaxAge {
			err = errors.Join(err, removeSegment(path))
		}
	}
	var keptBytes int64
	for _, file := range slices.Backward(files) {
		keptBytes += file.size
		if info, err := os.Stat(file.path + indexSuffix); err == nil {
			keptBytes += info.Size()
		}
		age := time.Since(file.modified)
		if keptBytes <= l.MaxBytes && (age <= l.MaxAge || !canTrustClock) {
			continue
		}
		x, _ := readIndex(file.path + indexSuffix) // a damaged one only leaves the segment open
		if x.segmentSize > 0 || age > 2*maxPause {
			err = errors.Join(err, removeSegment(file.path))
		}
	}
	return err
}
