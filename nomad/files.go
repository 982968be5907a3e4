package nomad

import (
	"context"
	"errors"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"drover/cluster"
)

const (
	// MaxListedFiles is how many entries of a directory are kept.
	MaxListedFiles = 10_000
	// FileTimeout is how long a node may be silent. A frozen one would hold a call for 24 s.
	FileTimeout = 10 * time.Second
)

// Why a file could not be read, besides ErrCollected, ErrNodeUnreachable and
// context.DeadlineExceeded. Test with errors.Is.
var (
	ErrNoSuchFile    = errors.New("there is no such file")
	ErrSecretFile    = errors.New("the file is in a task's secrets directory")
	ErrFileForbidden = errors.New("the agent's user may not open the file")
	ErrOutsideAlloc  = errors.New("the path leads out of the allocation's directory")
)

type wireFile struct {
	Name     string
	IsDir    bool
	Size     int64
	FileMode string // as fs.FileMode prints it
	ModTime  time.Time
}

func (w wireFile) toFile(filePath string) cluster.File {
	return cluster.File{Path: filePath, Kind: w.kind(), Size: w.Size, Modified: w.ModTime}
}

func (w wireFile) kind() cluster.FileKind {
	const permissionLetters = len("rwxrwxrwx")
	typeLetters := w.FileMode[:max(len(w.FileMode)-permissionLetters, 0)]
	switch {
	case w.IsDir:
		return cluster.Directory
	case strings.Contains(typeLetters, "L"):
		return cluster.Symlink
	case strings.Contains(typeLetters, "p"):
		return cluster.FIFO
	case strings.Contains(typeLetters, "S"):
		return cluster.Socket
	case strings.Contains(typeLetters, "D"):
		return cluster.DeviceFile
	case strings.Contains(typeLetters, "?"):
		return cluster.SpecialFile
	}
	return cluster.RegularFile
}

// ListFiles reads a directory of an allocation. The allocation's own is "".
func (c *Client) ListFiles(ctx context.Context, a *cluster.Alloc, dir string) (cluster.FileList, error) {
	var list cluster.FileList
	err := c.callFiles(ctx, "ls", a, dir, nil, func(r *reply, keepWaiting func()) error {
		dec := newJSONDecoder(r)
		return forEachElement(dec, func() error {
			keepWaiting()
			r.limitNext("a row")
			if len(list.Files) == MaxListedFiles {
				list.LeftOut++
				return dec.SkipValue()
			}
			var entry wireFile
			err := json.UnmarshalDecode(dec, &entry, wireOptions)
			list.Files = append(list.Files, entry.toFile(path.Join(dir, entry.Name)))
			return err
		})
	})
	if err != nil {
		return cluster.FileList{}, c.checkCollected(ctx, a, err)
	}
	return list, nil
}

// statFile follows links. The node opens the file to guess its type, and so never
// answers for a FIFO that has no writer.
func (c *Client) statFile(ctx context.Context, a *cluster.Alloc, filePath string) (cluster.File, error) {
	var entry wireFile
	err := c.callFiles(ctx, "stat", a, filePath, nil, func(r *reply, _ func()) error {
		if err := json.UnmarshalDecode(newJSONDecoder(r), &entry, wireOptions); err != nil {
			return err
		}
		if entry.FileMode == "" {
			return errUnexpectedJSON
		}
		return nil
	})
	return entry.toFile(filePath), err
}

// checkCollected tells a missing file from an allocation whose whole directory has gone.
func (c *Client) checkCollected(ctx context.Context, a *cluster.Alloc, err error) error {
	if !errors.Is(err, ErrNoSuchFile) {
		return err
	}
	if _, rootErr := c.statFile(ctx, a, ""); errors.Is(rootErr, ErrNoSuchFile) {
		return c.errorf(NotFound, ErrCollected, "%v", ErrCollected)
	}
	return err
}

// callFiles makes one call about a path. It gives up FileTimeout after its start, or after
// read last called keepWaiting.
func (c *Client) callFiles(
	ctx context.Context, endpoint string, a *cluster.Alloc, filePath string, query url.Values,
	read func(r *reply, keepWaiting func()) error,
) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idleTimer := time.AfterFunc(FileTimeout, func() { cancel(context.DeadlineExceeded) })
	defer idleTimer.Stop()
	if query == nil {
		query = url.Values{}
	}
	query.Set("namespace", a.Namespace)
	query.Set("path", "/"+filePath)
	r, err := c.openNodeRead(ctx, "/v1/client/fs/"+endpoint+"/"+url.PathEscape(a.ID), query)
	if err == nil {
		defer r.close()
		r.limitNext("a reply")
		err = r.explain(read(r, func() { idleTimer.Reset(FileTimeout) }))
	}
	// These words come first, since the message also holds the path, which may have any.
	if e, ok := errors.AsType[*Error](err); ok {
		if cause := fileErrorIn(e.Body); cause != nil {
			return c.errorf(Refused, cause, "%v", cause)
		}
	}
	return err
}

// fileErrorIn returns one of the errors about a file, or nil.
func fileErrorIn(message string) error {
	says := func(prefix string) bool { return strings.HasPrefix(message, prefix) }
	endsWith := func(suffix string) bool { return strings.HasSuffix(message, suffix) }
	switch {
	case says("Reading secret file prohibited"), says("Reading private file prohibited"):
		return ErrSecretFile
	case says("Path escapes the alloc directory"):
		return ErrOutsideAlloc
	case endsWith(": no such file or directory"), endsWith(": not a directory"), endsWith(" specified."):
		return ErrNoSuchFile // the last is how Windows ends "cannot find the file specified."
	case endsWith(": permission denied"), endsWith(": Access is denied."):
		return ErrFileForbidden
	}
	return nil
}
