package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// nobodyID is the user and group that run the agents when this process is root,
// because a root agent rearranges the host's cgroups and mounts.
const nobodyID = 65534

func isRoot() bool { return os.Geteuid() == 0 }

func (c *Cluster) path(name string) string { return filepath.Join(c.Dir, name) }

// makeClusterDir returns a new folder that the agents can enter.
func makeClusterDir(nomadPath string) (string, error) {
	parent := os.TempDir()
	if isRoot() {
		parent = tempDirForNobody(nomadPath)
	}
	dir, err := os.MkdirTemp(parent, "drover-")
	if err != nil {
		return "", err
	}
	if isRoot() {
		err = os.Chmod(dir, 0o711)
	}
	return dir, err
}

// tempDirForNobody picks a temporary folder that the user nobody can enter. If that user
// cannot reach the binary, it prefers a folder where a hard link can replace a copy.
func tempDirForNobody(binary string) string {
	fallback := ""
	for _, dir := range []string{os.TempDir(), "/tmp", "/var/tmp"} {
		if !isReachableByAll(dir) {
			continue
		}
		if isReachableByAll(binary) || areOnSameDevice(dir, binary) {
			return dir
		}
		if fallback == "" {
			fallback = dir
		}
	}
	return fallback
}

// isReachableByAll reports whether any user may enter or run path, and enter each folder above it.
func isReachableByAll(path string) bool {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false
	}
	for isExecutableByAll(path) {
		parent := filepath.Dir(path)
		if parent == path {
			return true
		}
		path = parent
	}
	return false
}

func isExecutableByAll(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().Perm()&0o001 != 0
}

// installBinary makes a binary available to the agents in the cluster's bin
// folder, and changes its Path to the one there.
func (c *Cluster) installBinary(binary *Binary, p *program) error {
	original, err := filepath.EvalSymlinks(binary.Path)
	if err != nil {
		return err
	}
	dir := c.path("bin")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// The umask may have narrowed the mode.
	if err := os.Chmod(dir, 0o755); err != nil {
		return err
	}
	binary.Path = filepath.Join(dir, p.command)
	if !isRoot() || isReachableByAll(original) {
		return os.Symlink(original, binary.Path)
	}
	if isExecutableByAll(original) {
		if err := os.Link(original, binary.Path); err == nil {
			return nil
		}
	}
	if err := CopyProgram(original, binary.Path); err != nil {
		return fmt.Errorf("cannot put %s where uid %d can run it: %w", p.title, nobodyID, err)
	}
	return nil
}

// CopyProgram copies an executable so that any user may run the copy.
func CopyProgram(from, to string) error {
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = src.Close() }()
	dst, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	return errors.Join(err, dst.Chmod(0o755), dst.Close())
}

// writeAgentFile writes a file that only the agents' user and this process can read.
func writeAgentFile(path string, data []byte) error {
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return err
	}
	return chownToAgentUser(path)
}

// makeAgentDir makes a folder that the agents can write to.
func makeAgentDir(path string) error {
	if err := os.Mkdir(path, 0o700); err != nil {
		return err
	}
	return chownToAgentUser(path)
}

func chownToAgentUser(path string) error {
	if !isRoot() {
		return nil
	}
	return os.Lchown(path, nobodyID, nobodyID)
}
