package nomad

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"drover/cluster"
)

// Event is one event from the stream.
type Event struct {
	Index uint64
	// Kind is empty for a topic that was not subscribed to.
	Kind cluster.Kind
	// Record points to a record of that kind, such as a *cluster.Alloc. It is nil
	// if the event holds none or IsUnchanged.
	Record    any
	IsRemoval bool
	// IsPlanResult means that the scheduler wrote it, which may change an allocation's job version.
	IsPlanResult bool
	// IsUnchanged means that the write moved the table's index and changed no object.
	IsUnchanged bool
}

// topicDecoder decodes the objects of one topic of one stream.
type topicDecoder struct {
	kind      *KindSpec
	emptyWire func() any
	setRecord func(e *Event, eventType string, names *interner)

	// isDeferred means that the object is kept as text until the event's topic and
	// type, which Nomad sends after the payload, say whether to decode it.
	isDeferred bool
	text       jsontext.Value
	// isInPayload reports whether the current event's payload has this topic's field.
	isInPayload bool
}

func newTopicDecoder[K comparable, R any](kind *Kind[K, R]) *topicDecoder {
	decoder := kind.newDecoder()
	setRecord := func(e *Event, eventType string, names *interner) {
		record := decoder.Record(names)
		if record == nil {
			return
		}
		e.Record = record
		if kind.adjustEvent != nil {
			kind.adjustEvent(e, eventType, record)
		}
	}
	return &topicDecoder{kind: &kind.KindSpec, emptyWire: decoder.EmptyWire, setRecord: setRecord}
}

// eventDecoder decodes the events of one stream.
type eventDecoder struct {
	names *interner
	wire  wireEvent
	event Event // a field, so that handing out its address does not allocate
}

type wireEvent struct {
	Topic, Type string
	Index       uint64
	Payload     wirePayload
}

// wirePayload passes each field of a payload to the topic that it belongs to.
type wirePayload struct {
	topics    []*topicDecoder
	isDeleted bool
}

func newEventDecoder(kinds []*KindSpec, names *interner) *eventDecoder {
	topicsWithField := map[string]int{}
	for _, kind := range kinds {
		topicsWithField[kind.payloadField]++
	}
	d := &eventDecoder{names: names}
	for _, kind := range kinds {
		topic := kind.newTopicDecoder()
		topic.isDeferred = kind.unchangedEventType != "" || topicsWithField[kind.payloadField] > 1
		d.wire.Payload.topics = append(d.wire.Payload.topics, topic)
	}
	return d
}

// decode reads one event. It goes by the topic, because an event's type names
// the write and not the object.
func (d *eventDecoder) decode(dec *jsontext.Decoder) (Event, error) {
	topics := d.wire.Payload.topics
	for _, topic := range topics {
		topic.isInPayload = false
	}
	d.wire = wireEvent{Payload: wirePayload{topics: topics}}
	if err := json.UnmarshalDecode(dec, &d.wire); err != nil {
		return Event{}, err
	}
	d.event = Event{Index: d.wire.Index, IsRemoval: d.wire.Payload.isDeleted, IsPlanResult: d.wire.Type == "PlanResult"}
	for _, topic := range topics {
		if topic.kind.topic == d.wire.Topic {
			err := topic.complete(&d.event, d.wire.Type, d.names)
			return d.event, err
		}
	}
	return d.event, nil
}

// complete gives an event of this topic its kind and its record.
func (t *topicDecoder) complete(e *Event, eventType string, names *interner) error {
	e.Kind = t.kind.name
	e.IsUnchanged = eventType != "" && eventType == t.kind.unchangedEventType
	if e.IsUnchanged || !t.isInPayload {
		return nil
	}
	if t.isDeferred {
		if err := json.Unmarshal(t.text, t.emptyWire(), wireOptions); err != nil {
			return err
		}
	}
	if eventType != "" && eventType == t.kind.removalEventType {
		e.IsRemoval = true
	}
	t.setRecord(e, eventType, names)
	return nil
}

func (p *wirePayload) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if isObject, err := beginObject(dec); !isObject {
		return err
	}
	for dec.PeekKind() != jsontext.KindEndObject {
		name, err := dec.ReadToken()
		if err != nil {
			return err
		}
		if err := p.readField(dec, name.String()); err != nil {
			return err
		}
	}
	_, err := dec.ReadToken()
	return err
}

func (p *wirePayload) readField(dec *jsontext.Decoder, name string) error {
	if name == "Deleted" {
		return json.UnmarshalDecode(dec, &p.isDeleted)
	}
	for _, topic := range p.topics {
		if topic.kind.payloadField == name && !topic.isDeferred {
			topic.isInPayload = true
			return json.UnmarshalDecode(dec, topic.emptyWire())
		}
	}
	text, err := dec.ReadValue()
	for _, topic := range p.topics {
		if topic.kind.payloadField == name {
			topic.isInPayload = true
			topic.text = append(topic.text[:0], text...)
		}
	}
	return err
}
