package nomad

import (
	"context"
	"net/url"
	"slices"

	"drover/cluster"
)

// JobVersions reads the versions that Nomad keeps of a job, newest first, each
// with what it changed. Only counts, resources and images have their values.
func (c *Client) JobVersions(ctx context.Context, key cluster.JobKey) ([]cluster.JobVersion, error) {
	return c.readJobVersions(ctx, key, false)
}

// JobVersionsWithValues is JobVersions for a person's own terminal. Every change has
// its values, with templates and credentials masked.
func (c *Client) JobVersionsWithValues(ctx context.Context, key cluster.JobKey) ([]cluster.JobVersion, error) {
	return c.readJobVersions(ctx, key, true)
}

type wireVersion struct {
	Version, JobModifyIndex uint64
	SubmitTime              unixNanos
	Stable, Stop            bool
	ParentID, NomadTokenID  string
	TaskGroups              []wireVersionGroup
}

type wireVersionGroup struct {
	Update struct{ AutoRevert bool }
	Tasks  []struct{}
}

func (c *Client) readJobVersions(ctx context.Context, key cluster.JobKey, showsValues bool) ([]cluster.JobVersion, error) {
	var reply struct {
		Versions []wireVersion
		Diffs    []wireDiff // each against the next older version
	}
	query := InNamespace(key.Namespace)
	query.Set("diffs", "true")
	if err := c.Get(ctx, JobPath(key.ID)+"/versions", query, &reply); err != nil {
		return nil, err
	}
	versions := make([]cluster.JobVersion, len(reply.Versions))
	for i, w := range reply.Versions {
		older := reply.Versions[i+1:]
		v := cluster.JobVersion{
			Version:        w.Version,
			Submitted:      w.SubmitTime.time(),
			Stable:         w.Stable,
			Stop:           w.Stop,
			JobModifyIndex: w.JobModifyIndex,
			IsStart:        !w.Stop && len(older) > 0 && older[0].Stop,
		}
		if i < len(reply.Diffs) {
			reader := diffReader{showsValues: showsValues, version: &w}
			v.Changes = reader.jobChanges(&reply.Diffs[i])
		}
		if w.namesItsSubmitter(&v, older) {
			v.Accessor = w.NomadTokenID
		}
		versions[i] = v
	}
	return versions, nil
}

// namesItsSubmitter reports whether NomadTokenID is certainly the caller's. A scaling
// and a stop copy it from the version before, an automatic revert from the stable
// version, and a child job from its parent.
func (w *wireVersion) namesItsSubmitter(v *cluster.JobVersion, older []wireVersion) bool {
	if w.Stop || w.ParentID != "" {
		return false
	}
	if len(older) == 0 || older[0].Version+1 != w.Version {
		return w.Version == 0
	}
	previous := older[0]
	mayBeScaling := !v.IsStart && (len(v.Changes) == 0 || v.IsScaling())
	if mayBeScaling && previous.NomadTokenID == w.NomadTokenID {
		return false
	}
	revertsItself := slices.ContainsFunc(previous.TaskGroups, func(g wireVersionGroup) bool { return g.Update.AutoRevert })
	matchesStable := slices.ContainsFunc(older, func(o wireVersion) bool { return o.Stable && o.NomadTokenID == w.NomadTokenID })
	mayBeAutomaticRevert := revertsItself && !previous.Stable && matchesStable
	return !mayBeAutomaticRevert
}

// NameSubmitters sets the TokenName of each version whose token still exists. It needs
// a management token, and leaves out any name that it cannot read.
func (c *Client) NameSubmitters(ctx context.Context, versions []cluster.JobVersion) {
	names := map[string]string{"": ""}
	for i := range versions {
		accessor := versions[i].Accessor
		if _, isKnown := names[accessor]; !isKnown {
			names[accessor] = c.TokenName(ctx, accessor)
		}
		versions[i].TokenName = names[accessor]
	}
}

// TokenName needs a management token, and is empty if it cannot tell. It uses the list,
// because a read of one token would bring its secret too.
func (c *Client) TokenName(ctx context.Context, accessor string) string {
	var tokens []struct{ AccessorID, Name string }
	if err := c.Get(ctx, "/v1/acl/tokens", url.Values{"prefix": {cluster.ShortID(accessor)}}, &tokens); err != nil {
		return ""
	}
	for _, token := range tokens {
		if token.AccessorID == accessor {
			return token.Name
		}
	}
	return ""
}
