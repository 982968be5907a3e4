package rules

import (
	"fmt"
	"strings"
	"time"
)

// Options are the operator's choices. The zero value gives the defaults.
type Options struct {
	Grace  Grace
	Ignore Ignores
	Muted  Muted
	// Scope is the one namespace to report on. Empty means the snapshot's Scope.
	Scope string
}

// Grace replaces every rule's waiting time. The zero value replaces none.
type Grace struct {
	wait  time.Duration
	isSet bool
}

// GraceOf makes every rule wait for d.
func GraceOf(d time.Duration) Grace { return Grace{wait: d, isSet: true} }

// Or is the waiting time in force where the default is d.
func (g Grace) Or(d time.Duration) time.Duration {
	if g.isSet {
		return g.wait
	}
	return d
}

// String is the waiting time, or empty where each rule keeps its own.
func (g Grace) String() string {
	if !g.isSet {
		return ""
	}
	return g.wait.String()
}

// Ignore hides a rule's findings: all of them, or those about one name.
type Ignore struct {
	Rule Rule
	// Name is a job (its children too), JOB@NAMESPACE, a node, an allocation or
	// a service, where * stands for any text; or an ID of at least 8 characters.
	Name string
}

// ParseIgnore reads RULE or RULE:NAME.
func ParseIgnore(text string) (Ignore, error) {
	id, name, hasColon := strings.Cut(strings.TrimSpace(text), ":")
	if _, ok := rulesByID[Rule(id)]; !ok {
		var known []string
		for _, definition := range Catalogue() {
			known = append(known, string(definition.Rule))
		}
		return Ignore{}, fmt.Errorf("no rule is called %q; the rules are %s", id, strings.Join(known, ", "))
	}
	if hasColon && name == "" {
		return Ignore{}, fmt.Errorf("no name follows %q; leave out the colon to hide the whole rule", id+":")
	}
	return Ignore{Rule: Rule(id), Name: name}, nil
}

func (i Ignore) String() string {
	if i.Name == "" {
		return string(i.Rule)
	}
	return string(i.Rule) + ":" + i.Name
}

// Ignores is the value of -ignore. A *Ignores is a flag.Value that may be repeated.
type Ignores []Ignore

// Set adds RULE[:NAME], or several with commas between them.
func (list *Ignores) Set(text string) error {
	for part := range strings.SplitSeq(text, ",") {
		ignore, err := ParseIgnore(part)
		if err != nil {
			return err
		}
		*list = append(*list, ignore)
	}
	return nil
}

func (list Ignores) String() string {
	parts := make([]string, len(list))
	for i, ignore := range list {
		parts[i] = ignore.String()
	}
	return strings.Join(parts, ",")
}

// Muted holds the IDs of muted findings, each with the severity it had then. One
// that gets worse comes back, and so does a new symptom. With and Without make
// copies, so an evaluation on another goroutine may keep the old value.
type Muted map[string]Severity

// With mutes a finding and those related to it.
func (m Muted) With(f *Finding) Muted {
	next := m.Without(f)
	for member := range f.All() {
		next[member.ID] = member.Severity
	}
	return next
}

// Without unmutes a finding and those related to it.
func (m Muted) Without(f *Finding) Muted {
	next := make(Muted, len(m))
	for id, severity := range m {
		next[id] = severity
	}
	for member := range f.All() {
		delete(next, member.ID)
	}
	return next
}
