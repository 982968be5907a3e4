package nomad

import (
	"bytes"
	"context"
	"encoding/json"
	"net/url"
	"regexp"
	"strings"

	"drover/cluster"
)

// Document reads an object as Nomad has it, and returns the lines of its
// indented JSON. They are clean, and hold none of Nomad's own credentials.
func (c *Client) Document(ctx context.Context, s cluster.Subject) ([]string, error) {
	id, query := url.PathEscape(s.ID), InNamespace(s.Namespace)
	var path string
	switch s.Kind {
	case cluster.KindAlloc:
		path = "/v1/allocation/" + id
	case cluster.KindNode:
		path, query = "/v1/node/"+id, nil
	case cluster.KindJob:
		if path = JobPath(s.ID); endsLikeARoute(s.ID) {
			path += "/versions" // see Job
		}
	case cluster.KindEval:
		path = "/v1/evaluation/" + id
	case cluster.KindDeployment:
		path = "/v1/deployment/" + id
	case cluster.KindService:
		path = "/v1/service/" + url.PathEscape(s.Name)
	default:
		return nil, c.failf(NotFound, nil, "Nomad has no JSON for a %s", s.Kind)
	}
	var raw json.RawMessage
	if err := c.Get(ctx, path, query, &raw); err != nil {
		return nil, err
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, raw, "", "  "); err != nil {
		return nil, err
	}
	return hideCredentials(strings.Split(c.Redact(readable.Replace(indented.String())), "\n")), nil
}

// readable undoes the escapes that JSON does not need, so that "&&" can be read and found.
var readable = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

var (
	// Nomad blanks most of these itself, but not in every version.
	credential = regexp.MustCompile(`^ *"(SecretID|VaultToken|ConsulToken|SignedIdentities)": `)
	lastString = regexp.MustCompile(`: ".+"(,?)$`)
)

func hideCredentials(lines []string) []string {
	within := false
	for i, line := range lines {
		named := credential.MatchString(line)
		if named || within {
			within = named && strings.HasSuffix(line, "{") || within && !strings.HasPrefix(strings.TrimSpace(line), "}")
			line = lastString.ReplaceAllString(line, `: "[hidden]"$1`)
		}
		lines[i] = cluster.Clean(line)
	}
	return lines
}
