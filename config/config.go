// Package config reads the file of named clusters, and the tokens that it points to.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mitchellh/go-homedir"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"drover/human"
	"drover/rules"
)

// File is the config file.
type File struct {
	Path     string
	Clusters []Cluster // in the file's order
}

// Cluster is one entry. Its paths are absolute.
type Cluster struct {
	Name      string
	Colour    Colour
	ReadOnly  bool
	Region    string
	Namespace string
	Ignore    rules.Ignores

	Nomad  Endpoint
	Consul Endpoint // its address is empty for no Consul
}

// Endpoint is how to reach Nomad or Consul.
type Endpoint struct {
	Address string // for Nomad, one or several with commas between them
	Token   TokenSource

	CACert, CAPath        string
	ClientCert, ClientKey string
	TLSServerName         string
	SkipVerify            bool
}

// Colour is the colour of a cluster's name.
type Colour uint8

// The colours.
const (
	NoColour Colour = iota
	Red
	Yellow
	Green
	Blue
	Magenta
	Grey
)

// Load reads drover/config.toml under XDG_CONFIG_HOME, or under ~/.config. A file that
// does not exist names no cluster.
func Load() (*File, error) {
	dir := os.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(dir) {
		home, err := homedir.Dir()
		if err != nil {
			return nil, errors.New("there is no home folder to find the config file in; set XDG_CONFIG_HOME")
		}
		dir = filepath.Join(home, ".config")
	}
	return loadFile(filepath.Join(dir, "drover", "config.toml"))
}

func loadFile(path string) (*File, error) {
	data, err := os.ReadFile(filepath.Clean(path))
	if errors.Is(err, fs.ErrNotExist) {
		return &File{Path: path}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the config file: %w", err)
	}
	text, err := decodeText(data)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	clusters, err := parse(text, filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("%s, %s", path, hideTokens(err.Error()))
	}
	return &File{Path: path, Clusters: clusters}, nil
}

// decodeText reads UTF-8, or whatever a byte order mark announces.
func decodeText(data []byte) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return string(text), err
}

// Names lists the clusters in the file's order.
func (f *File) Names() []string {
	var names []string
	for i := range f.Clusters {
		names = append(names, f.Clusters[i].Name)
	}
	return names
}

// CheckNotEmpty returns an error if the file names no cluster, or does not exist.
func (f *File) CheckNotEmpty() error {
	if len(f.Clusters) == 0 {
		return fmt.Errorf("no cluster is named in %s; add [clusters.NAME] with an address", f.Path)
	}
	return nil
}

// Find returns the cluster with exactly that name.
func (f *File) Find(name string) (Cluster, error) {
	for i := range f.Clusters {
		if f.Clusters[i].Name == name {
			return f.Clusters[i], nil
		}
	}
	if err := f.CheckNotEmpty(); err != nil {
		return Cluster{}, fmt.Errorf("unknown cluster %q: %w", name, err)
	}
	if meant := human.LikelyTypoOf(strings.ToLower(name), f.Names()); meant != "" {
		return Cluster{}, fmt.Errorf("unknown cluster %q; did you mean %q?", name, meant)
	}
	return Cluster{}, fmt.Errorf("unknown cluster %q; %s names %s", name, f.Path, strings.Join(f.Names(), ", "))
}
