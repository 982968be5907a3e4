package config

import (
	"regexp"
	"slices"
	"strings"

	"drover/human"
)

// validName keeps a name fit for a folder, a shell and the header.
var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,39}$`)

// parse stops at the first mistake. Relative paths start from dir.
func parse(text, dir string) ([]Cluster, error) {
	top, err := parseTOML(text)
	if err != nil {
		return nil, err
	}
	var clusters []Cluster
	for _, section := range top {
		if section.key != "clusters" {
			return nil, section.errorf("unknown key %q; every setting goes under a line such as [clusters.prod]", section.key)
		}
		if !section.isTable() {
			return nil, section.errorf("each cluster begins with a line such as [clusters.prod]")
		}
		for _, table := range section.children {
			c, err := parseCluster(table, dir)
			if err != nil {
				return nil, err
			}
			// Some file systems would give the two one history.
			if slices.ContainsFunc(clusters, func(other Cluster) bool { return strings.EqualFold(other.Name, c.Name) }) {
				return nil, table.errorf("cluster %q has already been defined, in another case", c.Name)
			}
			clusters = append(clusters, c)
		}
	}
	return clusters, nil
}

func parseCluster(table entry, dir string) (Cluster, error) {
	c := Cluster{Name: table.key}
	if !table.isTable() {
		return c, table.errorf("%q is not a cluster; each begins with a line such as [clusters.prod]", table.key)
	}
	if !validName.MatchString(c.Name) {
		return c, table.errorf("bad name %q: use up to 40 letters, digits, dots, dashes and underscores, and begin with a letter or a digit", c.Name)
	}
	keys := keysOf(&c, dir)
	for _, e := range table.children {
		set, isKnown := keys[e.key]
		if !isKnown {
			return c, unknownKeyError(e, c.Name, keys)
		}
		if err := set(e.value); err != nil {
			return c, e.errorf("%s: %v", e.key, err)
		}
	}
	return c, checkComplete(&c, table)
}

func unknownKeyError(e entry, clusterName string, keys map[string]setter) error {
	if e.key == "token" || e.key == "consul_token" {
		return e.errorf("the file holds no tokens; use %[1]s_command, %[1]s_file or %[1]s_env", e.key)
	}
	if e.isTable() {
		return e.errorf(`unknown key %q; a name with a dot goes in quotes: [clusters."%s.%s"]`, e.key, clusterName, e.key)
	}
	names := sortedKeys(keys)
	typed := strings.ToLower(e.key)
	meant := human.LikelyTypoOf(typed, names)
	if i := slices.IndexFunc(names, func(name string) bool { return strings.Contains(name, typed) }); meant == "" && i >= 0 {
		meant = names[i]
	}
	if meant != "" {
		return e.errorf("unknown key %q; did you mean %q?", e.key, meant)
	}
	return e.errorf("unknown key %q; the keys are %s", e.key, strings.Join(names, ", "))
}

// keysNeeded lists the keys that are of no use without another.
var keysNeeded = map[string]string{
	"client_cert":        "client_key",
	"client_key":         "client_cert",
	"consul_client_cert": "consul_client_key",
	"consul_client_key":  "consul_client_cert",
}

func checkComplete(c *Cluster, table entry) error {
	if c.Nomad.Address == "" {
		return table.errorf("cluster %q has no address", c.Name)
	}
	for _, e := range table.children {
		needed := keysNeeded[e.key]
		if needed != "" && !slices.ContainsFunc(table.children, func(other entry) bool { return other.key == needed }) {
			return e.errorf("%s needs %s too", e.key, needed)
		}
		if strings.HasPrefix(e.key, consulPrefix) && c.Consul.Address == "" {
			return e.errorf("%s needs consul_address too", e.key)
		}
	}
	return nil
}
