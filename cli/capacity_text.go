package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"drover/cluster"
	"drover/fit"
	"drover/human"
)

// What the text of capacity lists. The JSON has all.
const (
	maxLossesListed = 10
	maxGroupsListed = 8
)

const capacityWidth = 80

// capacityText collects wrapped lines.
type capacityText struct{ strings.Builder }

// add wraps a text beside its label.
func (t *capacityText) add(label, text string) {
	indent := strings.Repeat(" ", max(len(label), 2))
	t.WriteString(label + strings.Join(wrapAtSpaces(text, capacityWidth-len(indent)), "\n"+indent) + "\n")
}

// addList gives each of the first few texts a line, under one label.
func (t *capacityText) addList(label string, texts []string) {
	label = fmt.Sprintf("  %-9s", label)
	for i, text := range texts {
		if i == maxGroupsListed {
			t.add(label, fmt.Sprintf("and %d more, which -json has", len(texts)-i))
			return
		}
		t.add(label, text)
	}
}

func (r *capacityReport) text() string {
	var t capacityText
	if r.isOfEachNode {
		r.writeEachNode(&t)
	} else if len(r.Losses) > 0 {
		r.Losses[0].write(&t)
		t.WriteString("\n")
	}
	for _, group := range r.Groups {
		group.write(&t)
	}
	if len(r.Groups) > 1 {
		t.add("", "Each group is counted as if only it grew.")
	}
	if len(r.Groups) > 0 {
		t.WriteString("\n")
	}
	r.writePools(&t)
	if len(r.Blocked) > 0 {
		t.add("", "Already waiting for room, and not counted: "+listFirst(r.Blocked)+".")
	}
	if len(r.Incomplete) > 0 {
		t.add("", "drover cannot see "+strings.Join(r.Incomplete, "; ")+".")
	}
	return t.String()
}

func listFirst(names []string) string {
	return human.List(names[:min(len(names), maxGroupsListed)], len(names))
}

// writeEachNode lists the nodes that cannot be lost, and then those that may not be.
func (r *capacityReport) writeEachNode(t *capacityText) {
	withAnswer := func(fits cluster.Answer) []capacityLoss {
		return slices.DeleteFunc(slices.Clone(r.Losses), func(l capacityLoss) bool { return l.Fits != fits })
	}
	notAbsorbed := withAnswer(cluster.No)
	unsure := withAnswer(cluster.CannotTell)
	nodes := human.Count(len(r.Losses), "node")
	switch {
	case len(notAbsorbed) > 0 && len(unsure) > 0:
		t.add("", fmt.Sprintf("%d of %s cannot be lost, and drover cannot tell for %d more.", len(notAbsorbed), nodes, len(unsure)))
	case len(notAbsorbed) > 0:
		t.add("", fmt.Sprintf("%d of %s cannot be lost.", len(notAbsorbed), nodes))
	case len(unsure) > 0:
		t.add("", fmt.Sprintf("Cannot tell whether %d of %s can be lost.", len(unsure), nodes))
	default:
		t.add("", fmt.Sprintf("Any one of %s can be lost: its services would fit on the others.", nodes))
	}
	t.WriteString("\n")
	listed := slices.Concat(notAbsorbed, unsure)
	for i, loss := range listed {
		if i == maxLossesListed {
			t.add("", fmt.Sprintf("And %s, which -json has.", human.Count(len(listed)-i, "more node")))
			t.WriteString("\n")
			break
		}
		loss.write(t)
		t.WriteString("\n")
	}
}

func (l *capacityLoss) write(t *capacityText) {
	t.add("", l.headline())
	t.addList("no room", describeCopies(l.Stranded))
	t.addList("pinned", describeCopies(l.Pinned))
	var evicted []string
	for _, victim := range l.Evicted {
		text := "probably " + victim.shownName + " on " + victim.Node
		if victim.HasRoom == cluster.No {
			text += ", which finds no other node"
		}
		evicted = append(evicted, text)
	}
	t.addList("evicted", evicted)
	t.addList("unsure", l.Doubts)
	if len(l.Batch) > 0 {
		t.addList("batch", []string{listFirst(describeCopies(l.Batch)) + ": runs again when it finds room"})
	}
	if len(l.System) > 0 {
		t.addList("system", []string{listFirst(describeCopies(l.System)) + ": ends with its node"})
	}
}

func (l *capacityLoss) headline() string {
	name := l.Name
	if len(l.NodeIDs) > 1 {
		name += " (" + human.Count(len(l.NodeIDs), "node") + ")"
	}
	switch {
	case l.Fits == cluster.No:
		return "The loss of " + name + " could not be absorbed."
	case l.Fits == cluster.CannotTell:
		return "Cannot tell whether the loss of " + name + " could be absorbed."
	case l.Services > 0:
		return "The loss of " + name + " could be absorbed: " + human.Count(l.Services, "service copy") + " would move."
	case l.downNodes == len(l.NodeIDs):
		return "The loss of " + name + " has happened already, and no service is left there."
	}
	return "The loss of " + name + " could be absorbed: no service runs there."
}

func describeCopies(groups []capacityCopies) []string {
	texts := make([]string, len(groups))
	for i, group := range groups {
		texts[i] = group.name()
		if group.Count > 1 {
			texts[i] += " (" + human.Count(group.Count, "copy") + ")"
		}
		if group.Reason != "" {
			texts[i] += ": " + group.Reason
		}
	}
	return texts
}

func (g *capacityGroup) write(t *capacityText) {
	room := "room for " + strconv.Itoa(g.More) + " more"
	switch {
	case g.More == fit.MaxHeadroom:
		room += " at least"
	case g.MaybeMore == 0:
		room = "no room for more"
	case g.More == 0:
		room = "perhaps room for " + strconv.Itoa(g.MaybeMore) + " more"
	case g.MaybeMore > g.More:
		room += ", and perhaps for " + strconv.Itoa(g.MaybeMore)
	}
	t.add("", fmt.Sprintf("%s has %d of %s placed, and %s.", g.name(), g.Placed, human.Count(g.Count, "copy"), room))
	if g.Unchecked != "" {
		t.addList("unsure", []string{"drover has not checked " + g.Unchecked})
	}
	if g.MaybeMore == 0 {
		t.addList("because", g.Limit)
	} else {
		t.addList("then", g.Limit)
	}
}

func (r *capacityReport) writePools(t *capacityText) {
	table := tabwriter.NewWriter(t, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "POOL\tOPEN NODES\tCPU FREE\tMEMORY FREE\tMOST ON ONE")
	for _, p := range r.Pools {
		fmt.Fprintf(table, "%s\t%d of %d\t%d of %d MHz\t%d of %d MB\t%d MB\n",
			p.Name, p.Nodes, p.Nodes+p.ClosedNodes, p.FreeCPU, p.CPU, p.FreeMemory, p.Memory, p.LargestMemory)
	}
	_ = table.Flush() // a strings.Builder never fails
}
