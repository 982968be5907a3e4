package rules

import (
	"cmp"
	"slices"
	"time"

	"drover/cluster"
)

// allRules lists every rule, in the order in which those of one stage run (see
// checks). A check can read only the findings that were reported before it, so a
// cause comes before the symptoms that quote it.
//
// The priority is the order that users see. It goes by harm, the lowest first: it
// orders Catalogue, and findings that are otherwise equal. The gaps are for new rules.
var allRules = []listedRule{
	// For each group. The first of these to call offerCause explains the group's
	// missing copies, so the best explanation comes first.
	{Definition: &duplicateAllocRule, priority: 30},
	{Definition: &stopOverdueRule, priority: 90},
	{Definition: &stoppingRule, priority: 190},
	{Definition: &placementBlockedRule, priority: 60},
	{Definition: &restartLoopRule, priority: 80},
	{Definition: &stuckPendingRule, priority: 100}, // quotes the stop that it waits for
	{Definition: &volumeStuckRule, priority: 55},   // explains blocked and pending work
	{Definition: &checkFailingRule, priority: 75},
	{Definition: &belowCountRule, priority: 70}, // quotes those above
	{Definition: &systemJobMissingRule, priority: 120},
	{Definition: &serviceMissingRule, priority: 77},
	{Definition: &copiesTogetherRule, priority: 195},

	// For each job.
	{Definition: &deploymentStuckRule, priority: 110}, // quotes its groups' causes
	{Definition: &periodicFailingRule, priority: 150},
	{Definition: &periodicOverlapRule, priority: 145},
	{Definition: &batchFailedRule, priority: 155},
	{Definition: &orphanServiceRule, priority: 170},

	// For each node.
	{Definition: &drainStalledRule, priority: 40},    // quotes the groups that hold it
	{Definition: &drainEndedEarlyRule, priority: 50}, // reads stops and pending replacements
	{Definition: &nodeIneligibleRule, priority: 180}, // quotes blocked placements
	{Definition: &driverUnhealthyRule, priority: 130},
	{Definition: &nodeFlappingRule, priority: 135},

	// Once.
	{Definition: &schedulerBacklogRule, priority: 10},
	{Definition: &periodicSkippedRule, priority: 140}, // quotes its child's cause
	{Definition: &nodeDownRule, priority: 20},         // quotes the work that was not replaced
	{Definition: &serverDownRule, priority: 5},
	{Definition: &pluginUnhealthyRule, priority: 24}, // explains blocked and pending work
	{Definition: &dependencyDownRule, priority: 22},  // explains failures of several jobs
	{Definition: &nodeFailingRule, priority: 26},     // likewise, on one node
	{Definition: &nearLimitRule, priority: 165},
	{Definition: &ghostAllocRule, priority: 160},
	{Definition: &gcBacklogRule, priority: 200},
}

type listedRule struct {
	*Definition
	priority int
}

// Rule is a rule's ID. IDs appear in JSON output, flags and meta keys.
type Rule string

// Definition declares a rule.
type Definition struct {
	Rule  Rule
	Title string // at most 18 columns
	// Wait is how long the condition must last before it ranks above info.
	Wait time.Duration

	// infoTitle replaces Title while a finding is only info. It may be empty.
	infoTitle string
	// needsNodes means that a token that cannot read nodes never sees the rule's
	// findings. It is implied for a finding whose subject is a node.
	needsNodes bool
	// hasData reports whether a snapshot holds what the rule would need to raise an
	// earlier finding again, beyond the core data. While it does not, a Tracker does
	// not call that finding milder or cleared. It may be nil.
	hasData func(*cluster.Snapshot, *Finding) bool
	// newChecks is called once for each evaluation, so the functions that it
	// returns may share state.
	newChecks func(*diagnosis) checks
}

// checks are the functions of one rule. Each field is a stage of an evaluation,
// in order. A rule sets those that it needs.
type checks struct {
	group   func(*groupState)   // for each group of a job
	job     func(*jobState)     // for each job, straight after its groups
	node    func(*cluster.Node) // for each node, after all jobs
	cluster func()              // once, after all nodes
	link    func()              // once, when every finding has been reported
}

// rulesByID is filled by init. Checks read it, so to derive it from allRules in
// its declaration would be an initialization cycle.
var rulesByID = map[Rule]listedRule{}

func init() {
	for _, listed := range allRules {
		rulesByID[listed.Rule] = listed
	}
}

// Catalogue lists every rule, the most harmful first.
func Catalogue() []Definition {
	sorted := slices.Clone(allRules)
	slices.SortStableFunc(sorted, func(a, b listedRule) int { return cmp.Compare(a.priority, b.priority) })
	definitions := make([]Definition, len(sorted))
	for i, listed := range sorted {
		definitions[i] = *listed.Definition
	}
	return definitions
}

// definition is the rule's, or for an unknown ID one that has the ID as its title.
func (r Rule) definition() Definition {
	if listed, ok := rulesByID[r]; ok {
		return *listed.Definition
	}
	return Definition{Rule: r, Title: string(r)}
}

// Title is the rule's name in words.
func (r Rule) Title() string { return r.definition().Title }
