package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/product"
)

// The versions that are fetched when none is installed or asked for.
const (
	DefaultNomadVersion = "1.11.3"
	// DefaultConsulVersion is the only one that conda-forge has.
	DefaultConsulVersion = "1.7.3"
)

// program declares a program that a sandbox can find or fetch.
type program struct {
	// title is its name in messages, and in the output of its version command.
	title string
	// command is the name of its executable and of its conda-forge package.
	command string
	// pathEnv and versionEnv are the variables that name a binary and a version.
	pathEnv, versionEnv string
	defaultVersion      string
	// release is zero for a program that is not HashiCorp's.
	release product.Product
	// versionFlag is set for one that has no version command. It shows only that the program
	// runs, since conda-forge's Prometheus does not know its version.
	versionFlag string
}

var (
	nomadProgram = &program{
		title:          "Nomad",
		command:        "nomad",
		pathEnv:        "DROVER_NOMAD",
		versionEnv:     "DROVER_NOMAD_VERSION",
		defaultVersion: DefaultNomadVersion,
		release:        product.Nomad,
	}
	consulProgram = &program{
		title:          "Consul",
		command:        "consul",
		pathEnv:        "DROVER_CONSUL",
		versionEnv:     "DROVER_CONSUL_VERSION",
		defaultVersion: DefaultConsulVersion,
		release:        product.Consul,
	}
	prometheusProgram = &program{
		title:          "Prometheus",
		command:        "prometheus",
		pathEnv:        "DROVER_PROMETHEUS",
		defaultVersion: "2.34.0",
		versionFlag:    "--version",
	}
)

// Binary is a Nomad or Consul executable.
type Binary struct {
	Path    string
	Version *version.Version
}

func (b Binary) isAtLeast(oldest string) bool {
	return b.Version.GreaterThanOrEqual(version.Must(version.NewVersion(oldest)))
}

// verifyBinary checks that path runs and is this program, and reads its version.
// A bare name is looked up on PATH.
func (p *program) verifyBinary(ctx context.Context, path string) (Binary, error) {
	absPath, err := exec.LookPath(path)
	if err == nil {
		absPath, err = filepath.Abs(absPath)
	}
	if err != nil {
		return Binary{}, fmt.Errorf("%s is not a program that can be run", path)
	}
	out, err := exec.CommandContext(ctx, absPath, cmp.Or(p.versionFlag, "version")).CombinedOutput()
	if err != nil {
		return Binary{}, fmt.Errorf("%s version: %w", path, err)
	}
	if p.versionFlag != "" {
		return Binary{Path: absPath, Version: version.Must(version.NewVersion(p.defaultVersion))}, nil
	}
	versionLine := regexp.MustCompile(`(?m)^` + p.title + ` v(\d+\.\d+\.\d+)`)
	match := versionLine.FindSubmatch(out)
	if match == nil {
		return Binary{}, fmt.Errorf("%s is not %s", path, p.title)
	}
	v, err := version.NewVersion(string(match[1]))
	return Binary{Path: absPath, Version: v}, err
}

func lastLines(text []byte, n int) string {
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
