package nomad

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// This file tells Nomad's own answers from those of a proxy that has lost its route.
// Such a proxy may answer 404, or 200 with nothing in it, and either would read as "gone".

// otherNotFoundPhrases are in Nomad's 404s for what is not a declared kind, in lower case.
var otherNotFoundPhrases = []string{
	"volume not found", "plugin not found", "policy not found", "namespace not found", "node pool not found",
	"variable not found", "allocation not found", "no such file or directory", "cannot find the",
	"not started yet", "is not running", "unknown task", "log entry for task",
}

func saysObjectIsGone(body string) bool {
	beginsBody := func(reply string) bool { return strings.HasPrefix(body, reply) }
	return slices.ContainsFunc(declaredKinds, func(k *KindSpec) bool {
		return slices.ContainsFunc(k.notFoundReplies, beginsBody)
	})
}

// isNomadsNotFound reports whether the body of a 404 is in Nomad's words.
func isNomadsNotFound(body string) bool {
	return saysObjectIsGone(body) || nodeErrorIn(body) != nil || containsAny(strings.ToLower(body), otherNotFoundPhrases...)
}

// mayBeNull reports whether Nomad itself answers null at a path, for "none".
func mayBeNull(path string) bool {
	return strings.HasPrefix(path, "/v1/volumes") || strings.HasSuffix(path, "/deployment") || strings.HasSuffix(path, "/checks")
}

// hasRaftIndex reports whether the answers at a path come from the servers' state.
func hasRaftIndex(path string) bool {
	isBelow := func(prefix string) bool { return strings.HasPrefix(path, prefix) }
	return !slices.ContainsFunc([]string{"/v1/client/", "/v1/agent/", "/v1/status/"}, isBelow)
}

// checkEmptyAnswer refuses an answer to a read that holds nothing, unless Nomad could
// have sent it. The index is required only of an agent that has sent one before, since
// a proxy may remove the header from every answer.
func (r *reply) checkEmptyAnswer(isNull bool) error {
	lacksIndex := !r.hasIndexHeader && hasRaftIndex(r.request.path) && r.client.agents[r.agentIndex].hasSentIndex.Load()
	if lacksIndex || isNull && !mayBeNull(r.request.path) {
		return errUnexpectedJSON
	}
	return nil
}

// checkWholeBody refuses a body that is not Nomad's, even if the caller has no use for it.
func (r *reply) checkWholeBody(body []byte, isNeeded bool) error {
	body = bytes.TrimSpace(body)
	isNull := string(body) == "null"
	switch {
	case r.request.isChange && !isNeeded && (len(body) == 0 || isNull):
		return nil
	case !jsontext.Value(body).IsValid(wireOptions):
		return errUnexpectedJSON
	case r.request.isChange && isNull:
		return errUnexpectedJSON
	case !r.request.isChange && (isNull || string(body) == "[]" || string(body) == "{}"):
		return r.checkEmptyAnswer(isNull)
	}
	return nil
}
