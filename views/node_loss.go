package views

import (
	"slices"
	"strconv"

	"drover/cluster"
	"drover/fit"
	"drover/human"
	"drover/theme"
)

// NodeLoss says whether the loss of a node could be absorbed, with the first reason if not.
func (f Frame) NodeLoss(loss *fit.Loss) []Line {
	var line Line
	switch loss.Fits {
	case cluster.Yes:
		line = Text(theme.Good, "absorbed").Add(theme.Plain, ": "+describeAbsorbed(loss))
	case cluster.No:
		line = Text(theme.Warning, "not absorbed").Add(theme.Plain, ": "+describeNotAbsorbed(loss))
	case cluster.CannotTell:
		line = Text(theme.Warning, "cannot tell").Add(theme.Plain, ": "+loss.Doubts[0].String())
	}
	return f.property("If lost", line)
}

func describeAbsorbed(loss *fit.Loss) string {
	if loss.Services == 0 {
		return "no service runs here"
	}
	return "its " + human.Count(loss.Services, "service copy") + " would fit elsewhere"
}

func describeNotAbsorbed(loss *fit.Loss) string {
	if len(loss.Stranded) == 0 {
		victim := loss.Evictions[slices.IndexFunc(loss.Evictions, fit.Eviction.StrandsService)]
		return victim.Alloc.QualifiedName() + " would be evicted, and find no room"
	}
	first := loss.Stranded[0]
	text := "no room for " + first.GroupName()
	if first.IsPinned {
		text = first.GroupName() + " is pinned"
	}
	text += " (" + first.Reason + ")"
	if others := len(loss.Stranded) - 1; others > 0 {
		text += ", and " + strconv.Itoa(others) + " more"
	}
	return text
}
