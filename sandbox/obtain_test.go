//go:build unix

package sandbox_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"drover/e2e/harness"
	"drover/sandbox"
)

func versionScript(title, version string) string {
	return "#!/bin/sh\necho '" + title + " v" + version + "'\n"
}

func nomadScript(version string) string { return versionScript("Nomad", version) }

// clearEnvironment empties PATH and the environment, and returns the one folder on PATH.
func clearEnvironment(t *testing.T) string {
	t.Helper()
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	t.Setenv("DROVER_NOMAD", "")
	t.Setenv("DROVER_NOMAD_VERSION", "")
	t.Setenv("DROVER_CONSUL", "")
	t.Setenv("DROVER_CONSUL_VERSION", "")
	return bin
}

func writeScript(t *testing.T, path, script string) {
	t.Helper()
	harness.Must(t, os.WriteFile(path, []byte(script), 0o755))
}

func newKey(t *testing.T) (key *openpgp.Entity, armored string) {
	t.Helper()
	key, err := openpgp.NewEntity("releases", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	harness.Must(t, err)
	var public bytes.Buffer
	w, err := armor.Encode(&public, openpgp.PublicKeyType, nil)
	harness.Must(t, err)
	harness.Must(t, key.Serialize(w))
	harness.Must(t, w.Close())
	return key, public.String()
}

// releaseSite serves one signed release of a program, laid out as HashiCorp's site is.
type releaseSite struct {
	source    sandbox.Source
	archive   []byte
	downloads atomic.Int32
}

func newReleaseSite(t *testing.T, title, v string) *releaseSite {
	t.Helper()
	command := strings.ToLower(title)
	var archive, signature bytes.Buffer
	zipper := zip.NewWriter(&archive)
	file, err := zipper.Create(command)
	harness.Must(t, err)
	_, err = file.Write([]byte(versionScript(title, v)))
	harness.Must(t, err)
	harness.Must(t, zipper.Close())

	name := fmt.Sprintf("%s_%s_%s_%s.zip", command, v, runtime.GOOS, runtime.GOARCH)
	sums := fmt.Sprintf("%x  %s\n", sha256.Sum256(archive.Bytes()), name)
	key, public := newKey(t)
	harness.Must(t, openpgp.DetachSign(&signature, key, strings.NewReader(sums), nil))

	site := &releaseSite{archive: archive.Bytes()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch strings.TrimPrefix(r.URL.Path, "/"+command+"/"+v+"/") {
		case "index.json":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"name": %[1]q, "version": %[2]q,
				"shasums": "release_SHA256SUMS", "shasums_signature": "release_SHA256SUMS.sig",
				"shasums_signatures": ["release_SHA256SUMS.sig"],
				"builds": [{"name": %[1]q, "version": %[2]q, "os": %[3]q, "arch": %[4]q, "filename": %[5]q,
					"url": "http://%[6]s/%[1]s/%[2]s/%[5]s"}]}`,
				command, v, runtime.GOOS, runtime.GOARCH, name, r.Host)
		case "release_SHA256SUMS":
			fmt.Fprint(w, sums)
		case "release_SHA256SUMS.sig":
			_, _ = w.Write(signature.Bytes())
		case name:
			site.downloads.Add(1)
			w.Header().Set("Content-Type", "application/zip")
			_, _ = w.Write(site.archive)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	site.source = sandbox.Source{CacheDir: t.TempDir(), ReleasesURL: server.URL, PublicKey: public}
	return site
}

func TestSignedReleaseIsFetchedOnceForManyCallers(t *testing.T) {
	clearEnvironment(t)
	site := newReleaseSite(t, "Nomad", sandbox.DefaultNomadVersion)
	var said atomic.Pointer[string]
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			bin, err := site.source.ObtainNomad(t.Context(), func(step string) { said.Store(&step) })
			if err != nil || bin.Version.String() != sandbox.DefaultNomadVersion {
				t.Errorf("got %v, %v", bin, err)
			}
		})
	}
	callers.Wait()
	if n := site.downloads.Load(); n != 1 {
		t.Fatalf("%d downloads", n)
	}
	if step := *said.Load(); !strings.Contains(step, sandbox.DefaultNomadVersion) || !strings.Contains(step, site.source.CacheDir) {
		t.Errorf("%q should say what is fetched and where it goes", step)
	}
}

func TestUntrustedReleaseIsNotKept(t *testing.T) {
	for want, spoil := range map[string]func(*releaseSite){
		"signature": func(s *releaseSite) { _, s.source.PublicKey = newKey(t) },
		"checksum":  func(s *releaseSite) { s.archive = append(s.archive, 0) },
	} {
		clearEnvironment(t)
		site := newReleaseSite(t, "Nomad", sandbox.DefaultNomadVersion)
		spoil(site)
		if _, err := site.source.ObtainNomad(t.Context(), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error about the %s, got %v", want, err)
		}
		if kept, _ := filepath.Glob(site.source.CacheDir + "/*/*"); len(kept) > 0 {
			t.Errorf("the cache holds %v", kept)
		}
	}
}

func TestSourcesAreTriedInOrder(t *testing.T) {
	bin := clearEnvironment(t)
	site := newReleaseSite(t, "Nomad", sandbox.DefaultNomadVersion)
	expect := func(version, dir string) {
		t.Helper()
		got, err := site.source.ObtainNomad(t.Context(), nil)
		if err != nil || got.Version.String() != version || !strings.HasPrefix(got.Path, dir) {
			t.Fatalf("want %s in %s, got %v, %v", version, dir, got, err)
		}
	}

	writeScript(t, bin+"/conda", "#!/bin/sh\necho no such package; exit 1")
	expect(sandbox.DefaultNomadVersion, site.source.CacheDir)

	writeScript(t, bin+"/nomad", nomadScript("1.7.7"))
	expect("1.7.7", bin)

	t.Setenv("DROVER_NOMAD_VERSION", "1.6.3")
	writeScript(t, bin+"/packaged", nomadScript("1.6.3"))
	writeScript(t, bin+"/micromamba", `#!/bin/sh
[ "$9" = nomad=1.6.3 ] && /bin/mkdir -p "$5/bin" && /bin/mv "$PATH/packaged" "$5/bin/nomad"`)
	expect("1.6.3", site.source.CacheDir)
	expect("1.6.3", site.source.CacheDir) // The package is gone, so this is the cache.

	writeScript(t, bin+"/mine", nomadScript("1.4.9"))
	t.Setenv("DROVER_NOMAD", bin+"/mine")
	expect("1.4.9", bin)

	if n := site.downloads.Load(); n != 1 {
		t.Errorf("%d downloads", n)
	}
}

func TestBadSourceIsNamed(t *testing.T) {
	bin := clearEnvironment(t)
	writeScript(t, bin+"/other", "#!/bin/sh\necho Consul v1.0.0")
	for want, source := range map[string]sandbox.Source{
		"is not a program": {Path: bin + "/missing"},
		"is not Nomad":     {Path: bin + "/other"},
		"not a version":    {Version: "../latest"},
	} {
		if _, err := source.ObtainNomad(t.Context(), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestConsulComesFromTheSameSources(t *testing.T) {
	bin := clearEnvironment(t)
	site := newReleaseSite(t, "Consul", sandbox.DefaultConsulVersion)
	expect := func(version, dir string) {
		t.Helper()
		got, err := site.source.ObtainConsul(t.Context(), nil)
		if err != nil || got.Version.String() != version || !strings.HasPrefix(got.Path, dir) {
			t.Fatalf("want %s in %s, got %v, %v", version, dir, got, err)
		}
	}

	expect(sandbox.DefaultConsulVersion, site.source.CacheDir)

	writeScript(t, bin+"/consul", versionScript("Consul", "1.20.0"))
	expect("1.20.0", bin)

	t.Setenv("DROVER_CONSUL_VERSION", "1.9.0")
	writeScript(t, bin+"/packaged", versionScript("Consul", "1.9.0"))
	writeScript(t, bin+"/micromamba", `#!/bin/sh
[ "$9" = consul=1.9.0 ] && /bin/mkdir -p "$5/bin" && /bin/mv "$PATH/packaged" "$5/bin/consul"`)
	expect("1.9.0", site.source.CacheDir)

	writeScript(t, bin+"/other", nomadScript("1.4.9"))
	t.Setenv("DROVER_CONSUL", bin+"/other")
	_, err := site.source.ObtainConsul(t.Context(), nil)
	if err == nil || !strings.Contains(err.Error(), "DROVER_CONSUL") || !strings.Contains(err.Error(), "is not Consul") {
		t.Errorf("the error should name the variable and the program: %v", err)
	}
}
