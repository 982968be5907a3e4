package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// nobody runs the agents when the owner is root, because a root agent
// rearranges the host's cgroups and mounts.
const nobody = 65534

func asRoot() bool { return os.Geteuid() == 0 }

func (c *Cluster) path(name string) string { return filepath.Join(c.Dir, name) }

// makeFolder returns a new folder that the agents can enter.
func makeFolder(binary string) (string, error) {
	parent := os.TempDir()
	if asRoot() {
		parent = parentForNobody(binary)
	}
	dir, err := os.MkdirTemp(parent, "drover-")
	if err != nil {
		return "", err
	}
	if asRoot() {
		err = os.Chmod(dir, 0o711)
	}
	return dir, err
}

// parentForNobody prefers a folder where a binary that is out of nobody's
// reach can be linked instead of copied.
func parentForNobody(binary string) string {
	first := ""
	for _, dir := range []string{os.TempDir(), "/tmp", "/var/tmp"} {
		if !openToAll(dir) {
			continue
		}
		if openToAll(binary) || sameDevice(dir, binary) {
			return dir
		}
		if first == "" {
			first = dir
		}
	}
	return first
}

// openToAll reports whether any user may enter or run path.
func openToAll(path string) bool {
	path, err := filepath.EvalSymlinks(path)
	for err == nil && executableByAll(path) {
		if path == filepath.Dir(path) {
			return true
		}
		path = filepath.Dir(path)
	}
	return false
}

func executableByAll(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().Perm()&0o001 != 0
}

// placeBinary makes binary available to the agents as dir/nomad.
func placeBinary(binary, dir string) (string, error) {
	binary, err := filepath.EvalSymlinks(binary)
	if err != nil {
		return "", err
	}
	if err := errors.Join(os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755)); err != nil {
		return "", err
	}
	placed := filepath.Join(dir, "nomad")
	if !asRoot() || openToAll(binary) {
		return placed, os.Symlink(binary, placed)
	}
	if executableByAll(binary) && os.Link(binary, placed) == nil {
		return placed, nil
	}
	if err := CopyProgram(binary, placed); err != nil {
		return "", fmt.Errorf("cannot put Nomad where uid %d can run it: %w", nobody, err)
	}
	return placed, nil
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

// writeFile writes a file that only the agents' user and the owner can read.
func writeFile(path string, data []byte) error {
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return err
	}
	return handOver(path)
}

// mkdir makes a folder that the agents can write to.
func mkdir(path string) error {
	if err := os.Mkdir(path, 0o700); err != nil {
		return err
	}
	return handOver(path)
}

func handOver(path string) error {
	if !asRoot() {
		return nil
	}
	return os.Lchown(path, nobody, nobody)
}
