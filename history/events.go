package history

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"drover/cluster"
)

// eventOf is what an event about an allocation is a patch of. It is part of the format.
func eventOf(a *cluster.Alloc) *cluster.Event {
	return &cluster.Event{
		Time:     a.Modified,
		Subject:  cluster.Subject{Kind: cluster.KindAlloc, Namespace: a.Namespace, ID: a.ID, Name: a.Name},
		Job:      cluster.JobKey{Namespace: a.Namespace, ID: a.JobID},
		NodeID:   a.NodeID,
		NodeName: a.NodeName,
	}
}

// writeEvents leaves it to the reader to drop the oldest past cluster.MaxEvents.
func writeEvents(out *lineWriter, before, after *cluster.Snapshot) {
	events := after.Events()
	if old := before.Events(); len(old) > 0 {
		known := slices.Index(events, old[len(old)-1]) + 1
		if known == 0 {
			out.begin(noEventsLine)
		}
		events = events[known:]
	}
	for _, e := range events {
		a := after.Alloc(e.Subject.ID)
		if a == nil {
			out.add(eventsLine, eventConverter.toStored(e))
			continue
		}
		patch, err := patchOf(eventConverter.toStored(eventOf(a)), eventConverter.toStored(e))
		out.add(allocEventsLine, a.ID)
		out.addPatch(patch, err)
	}
}

// decodeAllocEvents reads a line of allocations' IDs, each with the patch of an event.
func decodeAllocEvents(values []byte, b *cluster.Builder, use func(*cluster.Event)) error {
	return decodeKeyed(values, stringConverter, func(in *jsontext.Decoder, id string) error {
		a := b.Alloc(id)
		if a == nil {
			return errors.New("it has an event of an allocation that it does not hold")
		}
		e, err := eventConverter.decodePatch(in, eventOf(a))
		if err == nil {
			use(e)
		}
		return err
	})
}
