package rules

import (
	"fmt"
	"strings"
	"time"

	"drover/cluster"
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
	wait time.Duration
	set  bool
}

// GraceOf makes every rule wait for d.
func GraceOf(d time.Duration) Grace { return Grace{d, true} }

// Or is the waiting time in force where the default is d.
func (g Grace) Or(d time.Duration) time.Duration {
	if g.set {
		return g.wait
	}
	return d
}

// String is the waiting time, or empty where each rule keeps its own.
func (g Grace) String() string {
	if !g.set {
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
	id, name, named := strings.Cut(strings.TrimSpace(text), ":")
	if _, ok := Rule(id).About(); !ok {
		known := make([]string, len(catalogue))
		for i, about := range catalogue {
			known[i] = string(about.Rule)
		}
		return Ignore{}, fmt.Errorf("no rule is called %q; the rules are %s", id, strings.Join(known, ", "))
	}
	if named && name == "" {
		return Ignore{}, fmt.Errorf("no name follows %q; leave out the colon to hide the whole rule", id+":")
	}
	return Ignore{Rule(id), name}, nil
}

func (i Ignore) String() string {
	if i.Name == "" {
		return string(i.Rule)
	}
	return string(i.Rule) + ":" + i.Name
}

func (i Ignore) matches(snap *cluster.Snapshot, f *Finding) bool {
	if i.Rule != f.Rule {
		return false
	}
	if i.Name == "" || cluster.MatchGlob(i.Name, f.Subject.Name) {
		return true
	}
	if f.Subject.Kind != cluster.KindJob && len(i.Name) >= 8 && strings.HasPrefix(f.Subject.ID, i.Name) {
		return true
	}
	if node := snap.Node(f.NodeID); node != nil && cluster.MatchGlob(i.Name, node.Name) {
		return true
	}
	isJob := func(id string) bool {
		return id != "" && (cluster.MatchGlob(i.Name, id) || cluster.MatchGlob(i.Name, id+"@"+f.Job.Namespace))
	}
	job := snap.Job(f.Job)
	return isJob(f.Job.ID) || job != nil && isJob(job.ParentID)
}

// Ignores is a list of them. A *Ignores is a flag.Value that may be repeated.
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
	for each := range f.All() {
		next[each.ID] = each.Severity
	}
	return next
}

// Without unmutes a finding and those related to it.
func (m Muted) Without(f *Finding) Muted {
	next := make(Muted, len(m))
	for id, severity := range m {
		next[id] = severity
	}
	for each := range f.All() {
		delete(next, each.ID)
	}
	return next
}

// hider says what hides a finding, if anything does.
func (o *Options) hider(snap *cluster.Snapshot, f *Finding) string {
	for _, ignore := range o.Ignore {
		if ignore.matches(snap, f) {
			return "-ignore " + cluster.Clean(ignore.String())
		}
	}
	if job := snap.Job(f.Job); job != nil && job.Spec != nil && listsRule(job.Spec.Ignore, f.Rule) {
		return cluster.IgnoreKey + " in job " + cluster.Clean(f.Job.String())
	}
	if node := snap.Node(f.NodeID); node != nil && listsRule(node.Meta[cluster.IgnoreKey], f.Rule) {
		return cluster.IgnoreKey + " on node " + cluster.Clean(node.Name)
	}
	if o.Muted[f.ID] >= f.own {
		return MutedByOperator
	}
	return ""
}

// MutedByOperator is the HiddenBy of a finding that Options.Muted hides.
const MutedByOperator = "muted"

func listsRule(list string, rule Rule) bool {
	for id := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(id) == string(rule) {
			return true
		}
	}
	return false
}
