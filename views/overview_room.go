package views

import "slices"

// Room is what a list and its detail leave of a frame.
type Room struct {
	Width, HeightBelow int
	// The room under a list whose detail is beside it, and longer. It is zero if no panel fits there.
	underListTop, underListWidth, underListHeight int
}

// RoomBelow is what is left under the first lines of the frame.
func (f Frame) RoomBelow(usedHeight int) Room {
	return Room{Width: f.Width, HeightBelow: f.Height - usedHeight}
}

// RoomAround takes how a list was drawn in the first lines, and how many of them the list itself uses.
func (f Frame) RoomAround(split SplitLayout, usedHeight, listHeight int) Room {
	room := f.RoomBelow(usedHeight)
	top := listHeight + 1
	if split.isSideBySide && usedHeight-top >= minPanelHeight {
		room.underListTop = top
		room.underListWidth = split.List.Width - 1
		room.underListHeight = usedHeight - top
	}
	return room
}

// Panels are the overview as drawn for some room.
type Panels struct {
	room             Room
	underList, below []Line
}

// PanelsIn fills the room.
func (f Frame) PanelsIn(room Room, o Overview) Panels {
	below := f.WithSize(room.Width, room.HeightBelow)
	if o.Summary == nil || room.underListHeight == 0 {
		return Panels{below: below.Overview(o)}
	}
	return Panels{
		room:      room,
		underList: f.WithSize(room.underListWidth, room.underListHeight).drawPanel(f.changesPanel(o)),
		below:     below.drawOverview(o, []panel{f.graphsPanel(o), f.memoryPanel(o)}),
	}
}

// Around puts the panels around the lines that left the room.
func (p Panels) Around(lines []Line) []Line {
	lines = slices.Concat(lines, p.below)
	for i, line := range p.underList {
		_, detail := lines[p.room.underListTop+i].SplitAtWidth(p.room.underListWidth)
		lines[p.room.underListTop+i] = Join(line, detail)
	}
	return lines
}

// HasRoomForOverview reports whether a panel fits under the first lines of the frame.
func (f Frame) HasRoomForOverview(usedHeight int) bool { return f.Height-usedHeight >= minPanelHeight }
