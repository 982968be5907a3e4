package nomad

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"drover/cluster"
)

// Kind declares how drover reads one kind of object, whose records R have keys
// K. Listing, streaming, index probes, the access check and the JSON view all
// follow from it. Each is in a file kind_NAME.go; kind_deployment.go is a short one.
// Package watch mirrors a kind once its newStore has a line for it.
type Kind[K comparable, R any] struct {
	KindSpec
	// Table is where a snapshot keeps the records.
	Table *cluster.Table[K, R]

	// newDecoder is newWireDecoder[wireX, cluster.X].
	newDecoder func() recordDecoder[R]
	// customList is optional. It replaces the one request to listPath.
	customList func(ctx context.Context, c *Client, k *Kind[K, R], detail ListDetail, each func(*R)) (uint64, error)
	// adjustEvent is optional. It corrects an event, or its record, for Nomad's quirks.
	adjustEvent func(e *Event, eventType string, record *R)
}

// KindSpec is the part of a Kind that does not depend on the type of its records.
type KindSpec struct {
	// Plural is how the screen names the objects when they are loading or unreadable.
	Plural string

	// listPath lists the objects. The optional queries are added to it.
	listPath   string
	listQuery  url.Values // in every request
	fullQuery  url.Values // for a FullList
	lightQuery url.Values // for a LightList, and to probe the Raft index; without it every list is full
	// indexPath is optional. It is read in one namespace for the table's index,
	// where listPath cannot be limited to one row.
	indexPath string
	// ListIsSlow means that the first screen does not wait for the list, and that
	// a lag in this kind alone does not make a snapshot stale.
	ListIsSlow bool

	// objectPath is the path of one object.
	objectPath func(cluster.Subject) string
	// notFoundReplies is optional: how Nomad's own 404 for an object begins. See IsGone.
	notFoundReplies []string

	// topic is the event stream's topic, and payloadField the field of an event's
	// payload that holds the object. A kind without them is polled.
	topic, payloadField string
	// topicNeedsManagement means that Nomad refuses the topic to any other token,
	// for which the kind is then polled.
	topicNeedsManagement bool
	// removalEventType is optional: the type of an event that removes its object.
	removalEventType string
	// unchangedEventType is optional: the type of an event that repeats its object as it was.
	unchangedEventType string
	// EveryWriteHasEvent means that Nomad never adds or changes an object without
	// an event. A change that only a list shows then proves that the stream has stalled.
	EveryWriteHasEvent bool

	// permission is what a token needs, in the words of Nomad's policies.
	permission permission
	// permissionPath is optional. It is read in place of listPath to test the
	// permission, where a token that lacks it gets an empty list and no refusal.
	permissionPath string

	// declare fills in the rest.
	name            cluster.Kind
	isNamespaced    bool
	newTopicDecoder func() *topicDecoder
}

// permission is an ACL capability, such as "plugin:read".
type permission string

// The permissions for which cluster.Access has fields of its own. A kind that
// takes any other is tested by itself, and reported in Access.UnreadableKinds.
const (
	jobPermission  permission = "read-job" // together with list-jobs
	nodePermission permission = "node:read"
)

// declaredKinds is written only by declare, while the package is initialised.
var declaredKinds []*KindSpec

// declare makes a kind known to the package. It panics if the declaration is incomplete.
func declare[K comparable, R any](k *Kind[K, R]) *Kind[K, R] {
	hasRecords := k.Table != nil && k.newDecoder != nil
	hasPaths := k.listPath != "" && k.objectPath != nil
	if !hasRecords || !hasPaths || k.Plural == "" || k.permission == "" {
		panic("nomad: a Kind needs Table, newDecoder, Plural, listPath, objectPath and permission: " + k.Plural)
	}
	if (k.topic == "") != (k.payloadField == "") {
		panic("nomad: topic and payloadField go together: " + k.Plural)
	}
	if findKind(k.Table.Kind) != nil {
		panic(fmt.Sprintf("nomad: the kind %q is declared twice", k.Table.Kind))
	}
	k.name = k.Table.Kind
	k.isNamespaced = k.Table.Namespace != nil
	k.newTopicDecoder = func() *topicDecoder { return newTopicDecoder(k) }
	declaredKinds = append(declaredKinds, &k.KindSpec)
	return k
}

// Kinds lists every declared kind.
func Kinds() []*KindSpec { return slices.Clone(declaredKinds) }

// findKind returns nil for a kind that is not declared.
func findKind(name cluster.Kind) *KindSpec {
	for _, k := range declaredKinds {
		if k.name == name {
			return k
		}
	}
	return nil
}

// Name is the kind's name in subjects and events.
func (k *KindSpec) Name() cluster.Kind { return k.name }

// IsNamespaced reports whether each object is in a namespace.
func (k *KindSpec) IsNamespaced() bool { return k.isNamespaced }

// IsReadable reports whether a token can list any of the objects.
func (k *KindSpec) IsReadable(access cluster.Access) bool {
	if k.isNamespaced && len(access.Namespaces) == 0 {
		return false
	}
	if k.permission == nodePermission {
		return access.CanReadNodes
	}
	return !slices.ContainsFunc(access.UnreadableKinds, func(u cluster.UnreadableKind) bool { return u.Kind == k.name })
}

// IsStreamable reports whether a token that can read the kind can also subscribe to it.
func (k *KindSpec) IsStreamable(access cluster.Access) bool {
	isRefused := k.topicNeedsManagement && access.ACLsEnabled && !access.IsManagement
	return k.topic != "" && !isRefused
}

// pathByID makes an objectPath that puts the object's ID after a prefix.
func pathByID(prefix string) func(cluster.Subject) string {
	return func(s cluster.Subject) string { return prefix + url.PathEscape(s.ID) }
}

// pathOf is the path of an object that its ID alone identifies.
func (k *KindSpec) pathOf(id string) string { return k.objectPath(cluster.Subject{ID: id}) }

// InNamespace is the query that names one namespace, or with "*" all of them.
func InNamespace(namespace string) url.Values { return url.Values{"namespace": {namespace}} }
