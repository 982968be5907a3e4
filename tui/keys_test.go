package tui

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func keysPage() string {
	var out strings.Builder
	out.WriteString("# Keys\n\nPress `?` in the dashboard for this list. The footer shows the keys that work on the selected row.\n")
	for _, s := range helpSections(keyTable()) {
		fmt.Fprintf(&out, "\n## %s\n\n| Input | Does |\n|---|---|\n", s.Heading)
		for _, e := range s.Entries {
			fmt.Fprintf(&out, "| `%s` | %s |\n", e.Input, strings.ReplaceAll(e.Meaning, "|", `\|`))
		}
	}
	return out.String() + "\nThis page is generated from the key table: `go test ./tui -run TestKeysPage -update`.\n"
}

func TestKeysPage(t *testing.T) {
	const path = "../docs/keys.md"
	if flag.Lookup("update").Value.String() == "true" {
		if err := os.WriteFile(path, []byte(keysPage()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if page, err := os.ReadFile(path); err != nil || string(page) != keysPage() {
		t.Errorf("%s is out of date (%v); run go test ./tui -run TestKeysPage -update", path, err)
	}
}

func TestKeyTable(t *testing.T) {
	reserved := strings.Fields("A B C ctrl+a ctrl+b ctrl+h ctrl+j ctrl+k ctrl+l")
	taken := map[keyScope][]string{}
	for _, s := range keyTable() {
		// These apply together, so one must not hide another's key.
		group := s.keyScope
		if slices.Contains([]keyScope{scopeAction, scopeSubject, scopeEverywhere, scopeTime}, group) {
			group = scopeList
		}
		for _, b := range s.bindings {
			if b.help == "" || b.run == nil || s.keyScope == scopeAction && !b.changesCluster {
				t.Errorf("%q in %q lacks help, a handler or the mark of a change", b.keys, s.keyScope)
			}
			for _, key := range b.keys {
				if slices.Contains(reserved, key) || slices.Contains(taken[group], key) {
					t.Errorf("%q in %q is reserved or bound twice", key, s.keyScope)
				}
				taken[group] = append(taken[group], key)
			}
		}
	}
}
