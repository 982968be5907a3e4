package rules

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
)

// DrainRecord is who drained a node and why, as far as Nomad's record of the latest drain can be trusted.
type DrainRecord struct {
	cluster.LastDrain
	// By is who began the drain: "ops", "token 5f2c81d0" or "its own agent". It may be empty.
	By string
	// LaterBy is who cancelled the drain or last changed it. It may be empty, or be the one who began it.
	LaterBy string
	Message string
	// KeepsClosed means that this drain is why the node takes no work now.
	KeepsClosed bool
}

// DrainRecordOf returns false for a node that was never drained. tokenName is that of
// DrainTokenOf, or empty.
//
// Anyone who drains may write any metadata, so a user in it counts only beside the ID of
// drover's run. Nomad itself records the caller, but replaces it at each later call.
func DrainRecordOf(node *cluster.Node, tokenName string) (DrainRecord, bool) {
	drain := node.LastDrain
	if drain.Status == "" {
		return DrainRecord{}, false
	}
	r := DrainRecord{
		LastDrain:   drain,
		Message:     drain.Meta[cluster.DrainMessageKey],
		KeepsClosed: node.Draining || !node.Eligible && ineligibilityOf(node).cause == ineligibleByDrain,
	}
	userAt := func(key string) string {
		if drain.Meta[cluster.DrainRunKey] == "" {
			return ""
		}
		return drain.Meta[key]
	}
	caller := describeDrainCaller(node, tokenName)
	if drain.Meta[cluster.DrainJoinedKey] == "" {
		r.By = userAt(cluster.DrainUserKey)
	}
	switch {
	case drain.Status == cluster.DrainCanceled:
		r.LaterBy = cmp.Or(userAt(cluster.DrainCancelUserKey), caller)
	case userAt(cluster.DrainChangeUserKey) != "":
		r.LaterBy = userAt(cluster.DrainChangeUserKey)
	case r.By == "" && isDrainUnchanged(node):
		r.By = caller
	case r.By == "":
		r.LaterBy = caller
	}
	return r, true
}

// DrainTokenOf is the accessor of the token that last started, changed or cancelled a drain of the node, or empty.
func DrainTokenOf(node *cluster.Node) string {
	const uuidLength = 36
	accessor := strings.TrimPrefix(node.LastDrain.AccessorID, "token:")
	// Without a token, Nomad writes an address or a word such as "anonymous".
	if len(accessor) != uuidLength || strings.Trim(accessor, "0123456789abcdef-") != "" {
		return ""
	}
	return accessor
}

func describeDrainCaller(node *cluster.Node, tokenName string) string {
	accessor := DrainTokenOf(node)
	switch {
	case node.LastDrain.AccessorID == "client:"+node.ID:
		return "its own agent"
	case accessor == "":
		return ""
	case tokenName != "":
		return "token " + quoted(tokenName)
	}
	return "token " + cluster.ShortID(accessor)
}

// isDrainUnchanged reports whether it is known that nobody has changed the latest drain since it began.
func isDrainUnchanged(node *cluster.Node) bool {
	for _, e := range slices.Backward(node.Events) {
		switch e.Message {
		case "Node drain strategy updated":
			return false
		case "Node drain strategy set":
			return !e.Time.Before(node.LastDrain.StartedAt.Add(-time.Second))
		}
	}
	return node.Draining && node.LastDrain.UpdatedAt.Equal(node.LastDrain.StartedAt)
}

// Note is the record in a few words, for a list: `by ops: "kernel"`. It may be empty.
func (r DrainRecord) Note() string {
	switch {
	case r.By == "" && r.Message == "" && r.LaterBy != "":
		return r.laterVerb() + " by " + r.LaterBy
	case r.By == "":
		return quoted(r.Message)
	}
	return "by " + r.By + colonBefore(r.Message)
}

// Describe is the whole record: `began 14m ago by ops: "kernel"; cancelled 2m ago by root`.
func (r DrainRecord) Describe(now time.Time) string {
	ago := func(t time.Time) string { return human.Duration(now.Sub(t)) + " ago" }
	text := "began " + ago(r.StartedAt)
	if r.By != "" {
		text += " by " + r.By
	}
	text += colonBefore(r.Message)
	switch {
	case r.By == "" && r.Message == "":
		text += "; no record of who began it or why"
	case r.By == "":
		text += "; no record of who began it"
	case r.Message == "":
		text += "; no reason given"
	}
	if r.Status == cluster.DrainCanceled {
		text += "; cancelled " + ago(r.UpdatedAt)
		if r.LaterBy != "" {
			text += " by " + r.LaterBy
		}
		return text + colonBefore(r.Meta[cluster.DrainCancelMessageKey])
	}
	if r.LaterBy != "" && r.LaterBy != r.By {
		text += "; last set by " + r.LaterBy
	}
	if r.Status == cluster.DrainComplete {
		text += "; ended " + ago(r.UpdatedAt)
	}
	return text
}

func (r DrainRecord) laterVerb() string {
	if r.Status == cluster.DrainCanceled {
		return "cancelled"
	}
	return "last set"
}

func colonBefore(message string) string {
	if message == "" {
		return ""
	}
	return ": " + quoted(message)
}

// quoted keeps what an operator wrote apart from what drover says. It leaves empty text empty.
func quoted(text string) string {
	const maxLength = 200
	if text == "" {
		return ""
	}
	return `"` + human.Truncate(text, maxLength) + `"`
}
