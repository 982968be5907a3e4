//go:build stack

// Package stack_test runs drover against real Docker, Vault, Consul and a CSI plugin
// beside Nomad. It needs root on Linux; docs/testing.md says how to run it.
//
// The test binary runs three times, each the child of the one before:
//
//   - The outer process finds the programs and makes cgroups below its own.
//   - The init process is the first of a new PID and network namespace, and joins those cgroups.
//   - The test process has new cgroup and mount namespaces too, and runs the scenarios.
//
// When the init process ends, the kernel ends every process of its namespace, and the
// mounts and the files go with them.
package stack_test

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"drover/e2e/harness"
	"drover/sandbox"
)

// The outer process passes these variables down.
const (
	stageEnv     = "DROVER_STACK_STAGE"
	cgroupsEnv   = "DROVER_STACK_CGROUPS"
	csiPluginEnv = "DROVER_STACK_CSI_PLUGIN"
)

func TestMain(m *testing.M) {
	var exitCode int
	var err error
	switch os.Getenv(stageEnv) {
	case "init":
		exitCode, err = runInit()
	case "test":
		err = furnishNamespaces()
		if err == nil {
			harness.Main(m)
		}
	default:
		exitCode, err = runOuter()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "the stack suite:", err)
		exitCode = 1
	}
	os.Exit(exitCode)
}

func runOuter() (exitCode int, err error) {
	if os.Geteuid() != 0 {
		return 0, errors.New("it needs root, to run dockerd and to mount volumes")
	}
	ctx := context.Background()
	if err := errors.Join(checkDockerPrograms(), obtainPrograms(ctx)); err != nil {
		return 0, err
	}
	dir, err := os.MkdirTemp("", "drover-stack-")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := buildPrograms(ctx, dir); err != nil {
		return 0, err
	}
	return runIsolated(filepath.Base(dir))
}

func checkDockerPrograms() error {
	for _, name := range []string{"dockerd", "docker", "containerd", "containerd-shim-runc-v2", "runc", "busybox"} {
		if _, err := exec.LookPath(name); err != nil {
			return fmt.Errorf("%s is not on PATH; docs/testing.md says how to get it", name)
		}
	}
	busybox, err := elf.Open(programPath("busybox"))
	if err != nil {
		return err
	}
	defer func() { _ = busybox.Close() }()
	if slices.ContainsFunc(busybox.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return fmt.Errorf("%s needs libraries, which the test images lack; put a static one first on PATH", programPath("busybox"))
	}
	return nil
}

// programPath is for the programs that checkDockerPrograms has found.
func programPath(name string) string {
	path, _ := exec.LookPath(name)
	return path
}

// obtainPrograms fetches what is missing while there is a network, and names each program
// in its variable.
func obtainPrograms(ctx context.Context) error {
	var source sandbox.Source
	for variable, obtain := range map[string]func(context.Context, sandbox.Progress) (sandbox.Binary, error){
		"DROVER_NOMAD":  source.ObtainNomad,
		"DROVER_CONSUL": source.ObtainConsul,
		"DROVER_VAULT":  source.ObtainVault,
	} {
		binary, err := obtain(ctx, func(step string) { fmt.Fprintln(os.Stderr, step) })
		if err != nil {
			return err
		}
		if err := os.Setenv(variable, binary.Path); err != nil {
			return err
		}
	}
	return nil
}

// buildPrograms builds the CSI plugin, and downloads the modules that drover is built from.
func buildPrograms(ctx context.Context, dir string) error {
	plugin := filepath.Join(dir, "csiplugin")
	for _, args := range [][]string{
		{"build", "-buildvcs=false", "-tags=stack", "-o", plugin, "./csiplugin"},
		{"list", "-buildvcs=false", "-deps", "drover"},
	} {
		if out, err := exec.CommandContext(ctx, "go", args...).CombinedOutput(); err != nil {
			return fmt.Errorf("go %s: %w\n%s", args[0], err, out)
		}
	}
	return os.Setenv(csiPluginEnv, plugin)
}
