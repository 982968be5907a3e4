package rules

import (
	"os"
	"strings"
	"testing"
)

func TestEachRuleFileIsListedOnce(t *testing.T) {
	entries, err := os.ReadDir(".")
	if err != nil {
		t.Fatal(err)
	}
	files := 0
	for _, entry := range entries {
		name, isRule := strings.CutPrefix(entry.Name(), "rule_")
		if !isRule || strings.HasSuffix(name, "_test.go") {
			continue
		}
		files++
		id := Rule(strings.ReplaceAll(strings.TrimSuffix(name, ".go"), "_", "-"))
		if _, ok := rulesByID[id]; !ok {
			t.Errorf("%s exists, but allRules has no rule %s", entry.Name(), id)
		}
	}
	if files != len(allRules) {
		t.Errorf("allRules has %d entries for %d files", len(allRules), files)
	}
}

func TestNoTwoRulesShareAPriority(t *testing.T) {
	byPriority := map[int]Rule{}
	for _, listed := range allRules {
		if other, ok := byPriority[listed.priority]; ok {
			t.Errorf("%s and %s both have priority %d", other, listed.Rule, listed.priority)
		}
		byPriority[listed.priority] = listed.Rule
	}
}
