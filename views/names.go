package views

import (
	"strconv"
	"strings"

	"drover/cluster"
	"drover/theme"
)

func shortID(id string) Line { return dimmed(cluster.ShortID(id)) }

func versionLabel(version uint64) string { return "v" + strconv.FormatUint(version, 10) }

// qualifiedName adds the namespace to a name, unless it is the default one or the
// only one in view.
func (f Frame) qualifiedName(name, namespace string) Line {
	if namespace == "" || namespace == cluster.DefaultNamespace || namespace == f.Snap.Scope {
		return Plain(name)
	}
	return Plain(name).Add(theme.Dim, "@"+namespace)
}

func (f Frame) subjectName(s cluster.Subject) Line {
	return f.qualifiedName(s.ShownName(), s.Namespace)
}

// shortNodeName leaves out the domain of a long name, since every node shares it.
// It keeps an IP address whole.
func shortNodeName(name string) Line {
	const maxWholeLen = 16
	host, _, _ := strings.Cut(name, ".")
	isAddress := strings.Trim(host, "0123456789") == ""
	if len(name) <= maxWholeLen || isAddress {
		return Plain(name)
	}
	return Plain(host)
}

// nodeNameByID returns "" for a node that is not in the snapshot.
func nodeNameByID(snap *cluster.Snapshot, id string) string {
	if node := snap.Node(id); node != nil {
		return node.Name
	}
	return ""
}

// allocOnNode names an allocation as "2f6c81d0 on c1".
func allocOnNode(a *cluster.Alloc) string { return cluster.ShortID(a.ID) + " on " + a.NodeName }
