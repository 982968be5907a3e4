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
	"time"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/releases"
)

// releaseTimeout replaces hc-install's 30 s, which is too short for a slow link.
const releaseTimeout = 15 * time.Minute

// Source says where Nomad or Consul may come from. The zero value follows the environment.
//
// It tries the given path, PATH, the cache, conda-forge and HashiCorp's signed release,
// in that order. Several processes may use it at once: one fetches and the others wait.
type Source struct {
	// Path is a binary to use as it is. The default is $DROVER_NOMAD or $DROVER_CONSUL.
	Path string
	// Version is the one version to accept. The default is $DROVER_NOMAD_VERSION or
	// $DROVER_CONSUL_VERSION. Without one, any version on PATH is accepted.
	Version string
	// CacheDir keeps what was fetched. The default is in the user's cache folder.
	CacheDir string
	// ReleasesURL and PublicKey replace HashiCorp's release site and signing key.
	ReleasesURL, PublicKey string
}

// Progress is called with a short sentence before each step that takes time. It may be nil.
type Progress func(step string)

func (p Progress) printf(format string, args ...any) {
	if p != nil {
		p(fmt.Sprintf(format, args...))
	}
}

// ObtainNomad finds Nomad or fetches it.
func (s Source) ObtainNomad(ctx context.Context, progress Progress) (Binary, error) {
	return s.findOrFetch(ctx, nomadProgram, progress)
}

// ObtainConsul finds Consul or fetches it.
func (s Source) ObtainConsul(ctx context.Context, progress Progress) (Binary, error) {
	return s.findOrFetch(ctx, consulProgram, progress)
}

// ObtainPrometheus finds Prometheus or fetches it from conda-forge.
func (s Source) ObtainPrometheus(ctx context.Context, progress Progress) (Binary, error) {
	return s.findOrFetch(ctx, prometheusProgram, progress)
}

func (s Source) findOrFetch(ctx context.Context, p *program, progress Progress) (Binary, error) {
	if path := cmp.Or(s.Path, os.Getenv(p.pathEnv)); path != "" {
		bin, err := p.verifyBinary(ctx, path)
		if err != nil {
			return Binary{}, fmt.Errorf("cannot use %s: %w", p.pathEnv, err)
		}
		return bin, nil
	}

	requested := cmp.Or(s.Version, os.Getenv(p.versionEnv))
	want, err := version.NewSemver(cmp.Or(requested, p.defaultVersion))
	if err != nil {
		return Binary{}, fmt.Errorf("%s is %q, which is not a version such as %s",
			p.versionEnv, requested, p.defaultVersion)
	}
	onPath, err := p.verifyBinary(ctx, p.command)
	if err == nil && (requested == "" || onPath.Version.Equal(want)) {
		return onPath, nil
	}

	if s.CacheDir == "" {
		userCache, err := os.UserCacheDir()
		if err != nil {
			return Binary{}, fmt.Errorf("nowhere to keep %s: %w; set %s to a %s binary",
				p.title, err, p.pathEnv, p.command)
		}
		s.CacheDir = filepath.Join(userCache, "drover")
	}
	cachePath := filepath.Join(s.CacheDir, p.command+"-"+want.String(), p.command)
	if cached, err := p.verifyBinary(ctx, cachePath); err == nil {
		return cached, nil
	}

	d := download{source: s, program: p, version: want, cachePath: cachePath, progress: progress}
	fetched, err := d.run(ctx)
	if err != nil {
		return Binary{}, fmt.Errorf("cannot fetch %s %s: %w; put %s on PATH or set %s",
			p.title, want, err, p.command, p.pathEnv)
	}
	return fetched, nil
}

// download brings one version of a program into the cache.
type download struct {
	source    Source
	program   *program
	version   *version.Version
	cachePath string
	progress  Progress
}

// run creates cachePath by a rename, so that no other process sees half a binary.
func (d download) run(ctx context.Context) (Binary, error) {
	dir := filepath.Dir(d.cachePath)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return Binary{}, err
	}
	lock, err := lockDir(ctx, dir)
	if err != nil {
		return Binary{}, err
	}
	defer func() { _ = lock.Close() }()
	// Another process may have fetched it while this one waited for the lock.
	if cached, err := d.program.verifyBinary(ctx, d.cachePath); err == nil {
		return cached, nil
	}

	workDir := filepath.Join(dir, "partial")
	if err := os.RemoveAll(workDir); err != nil {
		return Binary{}, err
	}
	defer func() { _ = os.RemoveAll(workDir) }()

	fetched, err := d.fetch(ctx, workDir)
	if err != nil {
		return Binary{}, err
	}
	if _, err := d.program.verifyBinary(ctx, fetched); err != nil {
		return Binary{}, err
	}
	if err := os.Chmod(fetched, 0o755); err != nil {
		return Binary{}, err
	}
	if err := os.Rename(fetched, d.cachePath); err != nil {
		return Binary{}, err
	}
	return d.program.verifyBinary(ctx, d.cachePath)
}

// fetch tries conda-forge and then HashiCorp's release, and returns the binary's path in workDir.
func (d download) fetch(ctx context.Context, workDir string) (string, error) {
	cacheDir := filepath.Dir(d.cachePath)
	if tool := findCondaTool(); tool != "" {
		d.progress.printf("fetching %s %s from conda-forge into %s", d.program.title, d.version, cacheDir)
		path, err := d.fetchFromConda(ctx, tool, filepath.Join(workDir, "conda"))
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		if err == nil {
			return path, nil
		}
		d.progress.printf("%v", err)
	}
	if d.program.release.Name == "" {
		return "", errors.New("it comes only from conda-forge, through micromamba, mamba or conda")
	}
	d.progress.printf("fetching HashiCorp's signed release of %s %s into %s", d.program.title, d.version, cacheDir)
	return d.fetchRelease(ctx, filepath.Join(workDir, "release"))
}

func findCondaTool() string {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

func (d download) fetchFromConda(ctx context.Context, tool, prefix string) (string, error) {
	spec := d.program.command + "=" + d.version.String()
	cmd := exec.CommandContext(ctx, tool,
		"create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", spec)
	cmd.WaitDelay = time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s failed (%w): %s", filepath.Base(tool), err, lastLines(out, 1))
	}
	return filepath.Join(prefix, "bin", d.program.command), nil
}

func (d download) fetchRelease(ctx context.Context, dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	release := releases.ExactVersion{
		Product:          d.program.release,
		Version:          d.version,
		InstallDir:       dir,
		Timeout:          releaseTimeout,
		ApiBaseURL:       d.source.ReleasesURL,
		ArmoredPublicKey: d.source.PublicKey,
	}
	path, err := release.Install(ctx)
	// hc-install 0.10 drops the error of a bad download, and then fails to find the file.
	if errors.Is(err, fs.ErrNotExist) {
		return "", errors.New("the download was cut short or failed its checksum")
	}
	return path, err
}
