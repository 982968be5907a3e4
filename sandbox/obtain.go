package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"
)

// DefaultVersion is the Nomad that is fetched when none is installed or asked for.
const DefaultVersion = "1.11.3"

// Source says where Nomad may come from. The zero value follows the environment.
type Source struct {
	// Path is a binary to use as it is. The default is $DROVER_NOMAD.
	Path string
	// Version is the one version to accept. The default is $DROVER_NOMAD_VERSION.
	// With neither, any nomad on PATH will do, or else DefaultVersion.
	Version string
	// CacheDir keeps what was fetched. The default is in the user's cache folder.
	CacheDir string
	// ReleasesURL and PublicKey stand in for HashiCorp's release site and signing key.
	ReleasesURL, PublicKey string
}

// Binary is a Nomad executable.
type Binary struct {
	Path    string
	Version *version.Version
}

// Progress is told, in a short sentence, about each step that takes time. It may be nil.
type Progress func(step string)

func (p Progress) say(format string, args ...any) {
	if p != nil {
		p(fmt.Sprintf(format, args...))
	}
}

// Obtain finds Nomad or fetches it. It tries the given path, PATH, the cache,
// conda-forge and HashiCorp's signed release, in that order. Several processes
// may call it at once: one fetches and the others wait.
func (s Source) Obtain(ctx context.Context, progress Progress) (Binary, error) {
	if path := cmp.Or(s.Path, os.Getenv("DROVER_NOMAD")); path != "" {
		bin, err := inspect(ctx, path)
		if err != nil {
			return Binary{}, fmt.Errorf("cannot use DROVER_NOMAD: %w", err)
		}
		return bin, nil
	}

	asked := cmp.Or(s.Version, os.Getenv("DROVER_NOMAD_VERSION"))
	want, err := version.NewSemver(cmp.Or(asked, DefaultVersion))
	if err != nil {
		return Binary{}, fmt.Errorf("DROVER_NOMAD_VERSION is %q, which is not a version such as %s", asked, DefaultVersion)
	}
	if bin, err := inspect(ctx, "nomad"); err == nil && (asked == "" || bin.Version.Equal(want)) {
		return bin, nil
	}

	if s.CacheDir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return Binary{}, fmt.Errorf("nowhere to keep Nomad: %w; set DROVER_NOMAD to a nomad binary", err)
		}
		s.CacheDir = filepath.Join(cache, "drover")
	}
	path := filepath.Join(s.CacheDir, "nomad-"+want.String(), "nomad")
	if bin, err := inspect(ctx, path); err == nil {
		return bin, nil
	}
	bin, err := s.fetch(ctx, want, path, progress)
	if err != nil {
		return Binary{}, fmt.Errorf("cannot fetch Nomad %s: %w; put nomad on PATH or set DROVER_NOMAD", want, err)
	}
	return bin, nil
}

// fetch fills path by a rename, so that nobody sees half a binary.
func (s Source) fetch(ctx context.Context, want *version.Version, path string, progress Progress) (Binary, error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return Binary{}, err
	}
	held, err := lock(ctx, dir)
	if err != nil {
		return Binary{}, err
	}
	defer func() { _ = held.Close() }()
	if bin, err := inspect(ctx, path); err == nil {
		return bin, nil
	}

	work := filepath.Join(dir, "partial")
	if err := os.RemoveAll(work); err != nil {
		return Binary{}, err
	}
	defer func() { _ = os.RemoveAll(work) }()

	var fetched string
	if tool := condaTool(); tool != "" {
		progress.say("fetching Nomad %s from conda-forge into %s", want, dir)
		if fetched, err = fromConda(ctx, tool, want, filepath.Join(work, "conda")); ctx.Err() != nil {
			return Binary{}, ctx.Err()
		} else if err != nil {
			progress.say("%v", err)
		}
	}
	if fetched == "" {
		progress.say("fetching HashiCorp's signed release of Nomad %s into %s", want, dir)
		if fetched, err = s.fromReleases(ctx, want, filepath.Join(work, "release")); err != nil {
			return Binary{}, err
		}
	}
	if _, err := inspect(ctx, fetched); err != nil {
		return Binary{}, err
	}
	if err := errors.Join(os.Chmod(fetched, 0o755), os.Rename(fetched, path)); err != nil {
		return Binary{}, err
	}
	return inspect(ctx, path)
}

func condaTool() string {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

func fromConda(ctx context.Context, tool string, want *version.Version, prefix string) (string, error) {
	cmd := exec.CommandContext(ctx, tool, "create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", "nomad="+want.String())
	cmd.WaitDelay = time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s failed (%w): %s", filepath.Base(tool), err, lastLines(out, 1))
	}
	return filepath.Join(prefix, "bin", "nomad"), nil
}

func (s Source) fromReleases(ctx context.Context, want *version.Version, dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	release := releases.ExactVersion{
		Product:          product.Nomad,
		Version:          want,
		InstallDir:       dir,
		Timeout:          15 * time.Minute, // the default of 30 s is too short for a slow link
		ApiBaseURL:       s.ReleasesURL,
		ArmoredPublicKey: s.PublicKey,
	}
	path, err := release.Install(ctx)
	// hc-install 0.10 loses the error of a bad download, and then misses the file.
	if errors.Is(err, fs.ErrNotExist) {
		return "", errors.New("the download was cut short or failed its checksum")
	}
	return path, err
}

var versionLine = regexp.MustCompile(`(?m)^Nomad v(\d+\.\d+\.\d+)`)

// inspect proves that path runs and is Nomad.
func inspect(ctx context.Context, path string) (Binary, error) {
	found, err := exec.LookPath(path)
	if err == nil {
		found, err = filepath.Abs(found)
	}
	if err != nil {
		return Binary{}, fmt.Errorf("%s is not a program that can be run", path)
	}
	out, err := exec.CommandContext(ctx, found, "version").Output()
	if err != nil {
		return Binary{}, fmt.Errorf("%s version: %w", path, err)
	}
	match := versionLine.FindSubmatch(out)
	if match == nil {
		return Binary{}, fmt.Errorf("%s is not Nomad", path)
	}
	v, err := version.NewVersion(string(match[1]))
	return Binary{Path: found, Version: v}, err
}

func lastLines(text []byte, n int) string {
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
