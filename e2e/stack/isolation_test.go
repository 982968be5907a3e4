//go:build stack

package stack_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const cgroupRoot = "/sys/fs/cgroup"

// stageCommand runs the test binary again, with the same arguments, in new namespaces.
func stageCommand(stage string, namespaces uintptr) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), "/proc/self/exe", os.Args[1:]...)
	cmd.Env = append(os.Environ(), stageEnv+"="+stage)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: namespaces}
	return cmd
}

// runIsolated runs the init process in new cgroups of that name, and removes them afterwards.
func runIsolated(name string) (exitCode int, err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	cgroups, err := makeCgroups(name)
	defer func() { err = errors.Join(err, removeCgroups(cgroups)) }()
	if err != nil {
		return 0, err
	}
	cmd := stageCommand("init", unix.CLONE_NEWPID|unix.CLONE_NEWNET|unix.CLONE_NEWUTS|unix.CLONE_NEWIPC)
	cmd.Env = append(cmd.Env, cgroupsEnv+"="+strings.Join(cgroups, "\n"))
	// The init process ends when its input does, which also covers a SIGKILL of this one.
	input, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	context.AfterFunc(ctx, func() { _ = input.Close() })
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return max(1, exit.ExitCode()), nil
	}
	return 0, err
}

// runInit starts the test process, collects orphans, and returns that process's exit code.
func runInit() (exitCode int, err error) {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	for dir := range strings.SplitSeq(os.Getenv(cgroupsEnv), "\n") {
		if err := os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte("0"), 0); err != nil {
			return 0, err
		}
	}
	cmd := stageCommand("test", unix.CLONE_NEWCGROUP|unix.CLONE_NEWNS)
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		if pid == cmd.Process.Pid {
			return status.ExitStatus(), nil
		}
		if err != nil && !errors.Is(err, unix.EINTR) {
			return 0, err
		}
	}
}

// hierarchy is a line of /proc/self/cgroup.
type hierarchy struct {
	// controllers is "memory", "cpu,cpuacct" or "name=systemd", and empty for version 2.
	controllers string
	ownPath     string
}

func (h hierarchy) mountPoint() string {
	if h.controllers == "" {
		return filepath.Join(cgroupRoot, "unified")
	}
	return filepath.Join(cgroupRoot, strings.TrimPrefix(h.controllers, "name="))
}

// readHierarchies lists those that are mounted.
func readHierarchies() ([]hierarchy, error) {
	text, err := os.ReadFile("/proc/self/cgroup")
	var list []hierarchy
	for line := range strings.Lines(string(text)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		h := hierarchy{controllers: fields[1], ownPath: fields[2]}
		if _, err := os.Stat(h.mountPoint()); err == nil {
			list = append(list, h)
		}
	}
	return list, err
}

// makeCgroups makes a child of each of this process's cgroups, so that their limits
// still apply. After an error it returns those that it made.
func makeCgroups(name string) (dirs []string, err error) {
	hierarchies, err := readHierarchies()
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(hierarchies, func(h hierarchy) bool { return h.controllers == "memory" }) {
		return nil, errors.New("it needs cgroups v1; boot with systemd.unified_cgroup_hierarchy=0")
	}
	for _, h := range hierarchies {
		dir := filepath.Join(h.mountPoint(), h.ownPath, name)
		if err := os.Mkdir(dir, 0o755); err != nil {
			return dirs, err
		}
		dirs = append(dirs, dir)
		// A new cpuset is empty, and takes no process until it is filled.
		if h.controllers == "cpuset" {
			if err := errors.Join(copyFromParent(dir, "cpuset.cpus"), copyFromParent(dir, "cpuset.mems")); err != nil {
				return dirs, err
			}
		}
	}
	return dirs, nil
}

func copyFromParent(dir, file string) error {
	value, err := os.ReadFile(filepath.Join(filepath.Dir(dir), file))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, file), value, 0)
}

// removeCgroups also removes those that Nomad and Docker have made below them.
func removeCgroups(roots []string) error {
	var dirs []string
	var errs []error
	for _, root := range roots {
		errs = append(errs, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				dirs = append(dirs, path)
			}
			return err
		}))
	}
	for _, dir := range slices.Backward(dirs) {
		errs = append(errs, os.Remove(dir))
	}
	return errors.Join(errs...)
}

type mount struct {
	target, fsType, options string
	flags                   uintptr
}

// furnishNamespaces gives the test process its own /proc, cgroup roots, /run and loopback.
// Every file that it makes is in /run, where the host's Docker socket is hidden too.
func furnishNamespaces() error {
	if os.Getppid() != 1 {
		return fmt.Errorf("%s is for the suite's own use; unset it", stageEnv)
	}
	hierarchies, err := readHierarchies()
	if err != nil {
		return err
	}
	mounts := []mount{
		{target: "/", flags: unix.MS_REC | unix.MS_PRIVATE},
		{target: "/proc", fsType: "proc"},
		{target: "/run", fsType: "tmpfs", options: "mode=755,size=2g"},
		{target: "/run", flags: unix.MS_SHARED}, // Docker requires it of a CSI volume
		{target: cgroupRoot, fsType: "tmpfs", options: "mode=755"},
	}
	for _, h := range hierarchies {
		m := mount{target: h.mountPoint(), fsType: "cgroup", options: h.controllers}
		switch {
		case h.controllers == "":
			m.fsType = "cgroup2"
		case strings.HasPrefix(h.controllers, "name="):
			m.options = "none," + h.controllers
		}
		mounts = append(mounts, m)
	}
	for _, m := range mounts {
		if m.target == cgroupRoot {
			// Docker and Nomad would find the host's cgroups in the mount table, though covered.
			if err := unix.Unmount(cgroupRoot, unix.MNT_DETACH); err != nil {
				return fmt.Errorf("cannot unmount %s: %w", cgroupRoot, err)
			}
		}
		if err := m.apply(); err != nil {
			return fmt.Errorf("cannot mount %s: %w", m.target, err)
		}
	}
	return errors.Join(os.Setenv("TMPDIR", "/run"), bindNomadInRun(), bringUpLoopback())
}

// bindNomadInRun makes Nomad reachable by any user. Otherwise a sandbox would choose a
// folder on the host's disk, beside the binary.
func bindNomadInRun() error {
	const path = "/run/nomad-binary"
	if err := os.WriteFile(path, nil, 0o755); err != nil {
		return err
	}
	if err := unix.Mount(os.Getenv("DROVER_NOMAD"), path, "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("cannot mount %s: %w", path, err)
	}
	return os.Setenv("DROVER_NOMAD", path)
}

func (m mount) apply() error {
	if err := os.MkdirAll(m.target, 0o755); err != nil {
		return err
	}
	return unix.Mount(m.fsType, m.target, m.fsType, m.flags, m.options)
}

func bringUpLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}
