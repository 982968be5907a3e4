package cli

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"drover/actions"
	"drover/cluster"
	"drover/history"
	"drover/human"
)

// minHistoryBytes leaves room for a few segments of a small cluster.
const minHistoryBytes = 1_000_000

// historyFlags say where history is kept, and how much of it.
type historyFlags struct {
	root   string // empty for the state folder's
	isOff  bool
	limits history.Limits
}

// defineForReading declares -history.
func (h *historyFlags) defineForReading(fs *flag.FlagSet) {
	fs.StringVar(&h.root, "history", "", "the `FOLDER` of the history, in place of the one beside the audit log ($DROVER_HISTORY)")
	h.root = os.Getenv("DROVER_HISTORY")
}

// defineForWriting also declares -no-history and the limits.
func (h *historyFlags) defineForWriting(fs *flag.FlagSet) {
	h.defineForReading(fs)
	h.limits = history.DefaultLimits
	h.defineOff(fs, "record no history")
	fs.Func("history-age", "keep history for this `TIME` (default 7d)", h.setMaxAge)
	fs.Func("history-size", "keep up to this `SIZE` of history for a cluster (default 1GiB)", h.setMaxBytes)
}

func (h *historyFlags) defineOff(fs *flag.FlagSet, usage string) {
	fs.BoolVar(&h.isOff, "no-history", false, usage+" ($DROVER_NO_HISTORY)")
	h.isOff = !envIsOneOf("DROVER_NO_HISTORY", "", "0", "f", "false", "no", "off")
}

func (h *historyFlags) setMaxAge(text string) (err error) {
	h.limits.MaxAge, err = human.ParseDuration(text)
	if err == nil && h.limits.MaxAge < time.Minute {
		return errors.New("it must be at least 1m; -no-history turns history off")
	}
	return err
}

func (h *historyFlags) setMaxBytes(text string) error {
	size, err := humanize.ParseBytes(strings.TrimSpace(text))
	if err != nil || size < minHistoryBytes || size > 1<<60 {
		return errors.New("write a size of at least 1MB, such as 200MB or 5GiB")
	}
	h.limits.MaxBytes = int64(size)
	return nil
}

func (h *historyFlags) rootFolder() (string, error) {
	if h.root != "" {
		return h.root, nil
	}
	auditPath := actions.DefaultAuditPath()
	if auditPath == "" {
		return "", errors.New("there is no home folder to keep history in; set XDG_STATE_HOME or -history")
	}
	return filepath.Join(filepath.Dir(auditPath), "history"), nil
}

// folderToWrite is the folder of the cluster that the connection's flags name.
func (h *historyFlags) folderToWrite(c *connection) (string, error) {
	root, err := h.rootFolder()
	if err != nil {
		return "", err
	}
	names, err := c.config.ClusterNames()
	if err != nil {
		return "", usageError{err}
	}
	return history.ClusterFolder(root, names), nil
}

// folderToRead also takes -history to be one cluster's folder. It settles for the only
// cluster there is if no address names another, or if -history was given; never if either
// cluster has a name.
func (h *historyFlags) folderToRead(c *connection) (string, error) {
	root, err := h.rootFolder()
	if err != nil || history.HasSegments(root) {
		return root, err
	}
	folders, err := history.ClusterFolders(root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("cannot read the history: %w", err)
	}
	if len(folders) == 0 {
		return "", fmt.Errorf("%s holds no history; the dashboard and drover record write it", cluster.ShellQuote(root))
	}
	own, err := h.folderToWrite(c)
	switch {
	case err != nil || slices.Contains(folders, own):
		return own, err
	case len(folders) == 1 && c.named == nil && !isNamedFolder(folders[0]) && (c.config.Address == "" || h.root != ""):
		return folders[0], nil
	}
	return "", fmt.Errorf("there is no history of %s; name one of these with -history: %s", filepath.Base(own), strings.Join(folders, ", "))
}

// isNamedFolder goes by the start of nomad.Config.ClusterNames, as a folder spells it.
func isNamedFolder(dir string) bool { return strings.HasPrefix(filepath.Base(dir), "cluster_") }

// isFolderOf reports whether a folder is the connection's own, wherever it has been copied to.
func isFolderOf(c *connection, dir string) bool {
	names, err := c.config.ClusterNames()
	return err == nil && history.ClusterFolder(filepath.Dir(filepath.Clean(dir)), names) == filepath.Clean(dir)
}

// open connects to nothing. It names every damaged file on standard error.
func (h *historyFlags) open(in *invocation) (*history.Reader, error) {
	dir, err := h.folderToRead(&in.connection)
	if err != nil {
		return nil, err
	}
	return openHistory(in, dir)
}

func openHistory(in *invocation, dir string) (*history.Reader, error) {
	if in.config.Name != "" && !isFolderOf(&in.connection, dir) {
		// The history may be another cluster's, so it is shown under its own address.
		in.config.Name = ""
	}
	reader, err := history.Open(dir)
	if err != nil {
		return nil, err
	}
	overview := reader.Overview()
	for _, damage := range overview.Damage {
		in.printError(errors.New(damage))
	}
	if overview.IsEmpty() {
		return nil, fmt.Errorf("%s holds no moment that can be read", cluster.ShellQuote(dir))
	}
	return reader, nil
}

// timeFlag declares a flag that takes a time in the past. It is zero unless it is given.
func timeFlag(fs *flag.FlagSet, name, usage string) *time.Time {
	at := new(time.Time)
	fs.Func(name, usage, func(text string) (err error) {
		*at, err = human.ParseTime(text, time.Now())
		return err
	})
	return at
}
