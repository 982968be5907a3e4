package config

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mitchellh/go-homedir"

	"drover/consul"
	"drover/nomad"
)

// consulPrefix turns a key of Nomad's endpoint into that of Consul's.
const consulPrefix = "consul_"

// A setter checks a key's value and stores it.
type setter func(value any) error

// keysOf declares every key of a cluster. The file is a stored format: a key keeps its meaning.
func keysOf(c *Cluster, dir string) map[string]setter {
	keys := map[string]setter{
		"address":        list(c.Nomad.addNomadAddress),
		"consul_address": text(c.Consul.setConsulAddress),
		"region":         text(storeIn(&c.Region)),
		"namespace":      text(storeIn(&c.Namespace)),
		"read_only":      boolean(&c.ReadOnly),
		"color":          text(c.setColour),
		"ignore":         list(c.Ignore.Set),
	}
	for prefix, e := range map[string]*Endpoint{"": &c.Nomad, consulPrefix: &c.Consul} {
		keys[prefix+"token_command"] = text(e.Token.setter(prefix, FromCommand))
		keys[prefix+"token_file"] = path(dir, e.Token.setter(prefix, FromFile))
		keys[prefix+"token_env"] = text(e.Token.setter(prefix, FromVariable))
		keys[prefix+"ca_cert"] = path(dir, storeIn(&e.CACert))
		keys[prefix+"ca_path"] = path(dir, storeIn(&e.CAPath))
		keys[prefix+"client_cert"] = path(dir, storeIn(&e.ClientCert))
		keys[prefix+"client_key"] = path(dir, storeIn(&e.ClientKey))
		keys[prefix+"tls_server_name"] = text(storeIn(&e.TLSServerName))
		keys[prefix+"tls_skip_verify"] = boolean(&e.SkipVerify)
	}
	return keys
}

// sortedKeys puts Consul's keys last.
func sortedKeys(keys map[string]setter) []string {
	var own, consuls []string
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		if strings.HasPrefix(name, consulPrefix) {
			consuls = append(consuls, name)
		} else {
			own = append(own, name)
		}
	}
	return append(own, consuls...)
}

func storeIn(field *string) func(string) error {
	return func(value string) error {
		*field = value
		return nil
	}
}

func text(store func(string) error) setter {
	return func(value any) error {
		s, ok := value.(string)
		if !ok {
			return errors.New("it must be text in quotes")
		}
		s = strings.TrimSpace(s)
		if s == "" {
			return errors.New("it is empty; give it a value, or remove the line")
		}
		return store(s)
	}
}

// list takes one text, or an array of them.
func list(add func(string) error) setter {
	return func(value any) error {
		items, isArray := value.([]any)
		if !isArray {
			items = []any{value}
		}
		for _, item := range items {
			if err := text(add)(item); err != nil {
				return err
			}
		}
		return nil
	}
}

func boolean(field *bool) setter {
	return func(value any) error {
		b, ok := value.(bool)
		if !ok {
			return errors.New("it must be true or false, without quotes")
		}
		*field = b
		return nil
	}
}

// path expands ~, and starts a relative path from dir.
func path(dir string, store func(string) error) setter {
	return text(func(typed string) error {
		expanded, err := homedir.Expand(typed)
		if err != nil {
			return err
		}
		if !filepath.IsAbs(expanded) {
			expanded = filepath.Join(dir, expanded)
		}
		return store(expanded)
	})
}

func (e *Endpoint) addNomadAddress(address string) error {
	e.Address = strings.TrimPrefix(e.Address+","+address, ",")
	_, err := nomad.Config{Address: e.Address}.ClusterNames()
	return err
}

func (e *Endpoint) setConsulAddress(address string) error {
	e.Address = address
	return consul.CheckAddress(address)
}

// coloursByName also takes the names of colours that the themes lack, for the nearest.
var coloursByName = map[string]Colour{
	"red": Red, "yellow": Yellow, "green": Green, "blue": Blue, "magenta": Magenta, "grey": Grey,
	"orange": Yellow, "cyan": Blue, "purple": Magenta, "gray": Grey,
}

func (c *Cluster) setColour(name string) error {
	colour, ok := coloursByName[strings.ToLower(name)]
	if !ok {
		return fmt.Errorf("unknown colour %q; use red, yellow, green, blue, magenta or grey", name)
	}
	c.Colour = colour
	return nil
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (s *TokenSource) setter(keyPrefix string, kind TokenKind) func(string) error {
	return func(value string) error {
		if s.Kind != "" {
			return fmt.Errorf("%s is set too; keep one of them", s.Key())
		}
		if kind == FromVariable && !variableName.MatchString(value) {
			return errors.New(`it must be the name of a variable, such as "PROD_TOKEN"`)
		}
		*s = TokenSource{Kind: kind, Value: value, keyPrefix: keyPrefix}
		return nil
	}
}
