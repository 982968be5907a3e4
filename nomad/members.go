package nomad

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"drover/cluster"
	"drover/human"
)

// agentMembersReply lists the servers of every region, whichever was asked for.
type agentMembersReply struct {
	ServerRegion string
	Members      []wireMember
}

type wireMember struct {
	Name, Addr string
	Status     cluster.ServerStatus
	Tags       struct {
		Region, Build, Expect, Port, NonVoter string
		RPCAddr                               string `json:"rpc_addr"`
	}
}

// getStale reads one server's own view, which it gives at once without a leader.
func (c *Client) getStale(ctx context.Context, path string, out any) error {
	return c.call(AllowStale(ctx), request{method: http.MethodGet, path: path, noFailover: true, isShort: true}, nil, out)
}

// HasLeader reports whether the server that answers knows of a leader. It takes no permission.
func (c *Client) HasLeader(ctx context.Context) (bool, error) {
	address, err := c.leaderAddress(ctx)
	return address != "", err
}

func (c *Client) leaderAddress(ctx context.Context) (address string, err error) {
	err = c.getStale(ctx, "/v1/status/leader", &address)
	return address, err
}

// Servers reads which of the region's servers are alive. It takes node:read, and no leader.
func (c *Client) Servers(ctx context.Context) (cluster.Servers, error) {
	var reply agentMembersReply
	if err := c.getStale(ctx, "/v1/agent/members", &reply); err != nil {
		return cluster.Servers{}, err
	}
	members := reply.membersOf(cmp.Or(c.config.Region, reply.ServerRegion))
	if len(members) == 0 {
		return cluster.Servers{}, nil
	}
	var peers []string
	if err := c.getStale(ctx, "/v1/status/peers", &peers); err != nil {
		return cluster.Servers{}, err
	}
	servers := countServers(members, peers)
	// The counts stand without it.
	leader, _ := c.leaderAddress(ctx)
	servers.Leader = nameOfServerAt(members, leader)
	return servers, nil
}

// nameOfServerAt gives the address back if no server that is alive has it.
func nameOfServerAt(members []wireMember, address string) string {
	for _, m := range members {
		if m.isAlive() && m.isAt(address) {
			return m.shortName()
		}
	}
	return address
}

// ExplainNoPathToRegion tells a region whose servers are all down from a mistyped name,
// and returns those servers. A dead region leaves /v1/regions, but stays in the
// gossip pool. Where that cannot be read, the failure is returned as it is.
func (c *Client) ExplainNoPathToRegion(ctx context.Context, failure error) (cluster.Servers, error) {
	var reply agentMembersReply
	if c.getStale(ctx, "/v1/agent/members", &reply) != nil || len(reply.Members) == 0 {
		return cluster.Servers{}, failure
	}
	region := c.config.Region
	members := reply.membersOf(region)
	if len(members) == 0 {
		return cluster.Servers{}, c.errorf(Refused, ErrNoPathToRegion, "%s knows no region %q; it knows %s",
			c.Address(), region, strings.Join(reply.regions(), ", "))
	}
	if slices.ContainsFunc(members, wireMember.isAlive) {
		return cluster.Servers{}, failure
	}
	servers := countServers(members, nil)
	servers.HasNoLeader = true
	return servers, c.errorf(Unavailable, ErrNoPathToRegion, "region %q is down: %s hears from none of its servers",
		region, c.Address())
}

func (r *agentMembersReply) membersOf(region string) []wireMember {
	return slices.DeleteFunc(slices.Clone(r.Members), func(m wireMember) bool { return m.Tags.Region != region })
}

func (r *agentMembersReply) regions() []string {
	var regions []string
	for _, m := range r.Members {
		regions = append(regions, m.Tags.Region)
	}
	slices.Sort(regions)
	return slices.Compact(regions)
}

func (m wireMember) isAlive() bool { return m.Status == cluster.ServerAlive }

func (m wireMember) shortName() string { return strings.TrimSuffix(m.Name, "."+m.Tags.Region) }

func (m wireMember) isNonVoter() bool { return m.Tags.NonVoter != "" }

// rpcAddress is the address that the server advertises for RPC.
func (m wireMember) rpcAddress() string {
	return net.JoinHostPort(cmp.Or(m.Tags.RPCAddr, m.Addr), m.Tags.Port)
}

// isAt reports whether a Raft peer is this server. Raft may know it by its gossip host.
func (m wireMember) isAt(peer string) bool {
	return peer == m.rpcAddress() || peer == net.JoinHostPort(m.Addr, m.Tags.Port)
}

// countServers goes by numbers, and uses addresses only to name who is absent: behind
// NAT, those in Raft and in gossip may differ.
func countServers(members []wireMember, peers []string) cluster.Servers {
	peers = slices.DeleteFunc(slices.Clone(peers), func(peer string) bool {
		return slices.ContainsFunc(members, func(m wireMember) bool { return m.isNonVoter() && m.isAt(peer) })
	})
	voters := slices.DeleteFunc(slices.Clone(members), wireMember.isNonVoter)
	alive := slices.DeleteFunc(slices.Clone(voters), func(m wireMember) bool { return !m.isAlive() })

	servers := cluster.Servers{Alive: min(len(alive), len(peers)), Peers: len(peers)}
	// A retired server's tag may be from before the cluster was made smaller.
	configured := alive
	if len(alive) == 0 {
		configured = voters
	}
	servers.Expected = max(len(peers), bootstrapExpect(configured))
	servers.Absent = absentServers(voters, alive, peers)
	for _, m := range alive {
		isThisServer := func(s cluster.AbsentServer) bool { return s.Name == m.shortName() }
		if !slices.ContainsFunc(servers.Absent, isThisServer) {
			servers.Names = append(servers.Names, m.shortName())
		}
	}
	slices.SortFunc(servers.Names, human.CompareNames)
	return servers
}

func bootstrapExpect(members []wireMember) int {
	greatest := 0
	for _, m := range members {
		expect, _ := strconv.Atoi(m.Tags.Expect)
		greatest = max(greatest, expect)
	}
	return greatest
}

func absentServers(voters, alive []wireMember, peers []string) []cluster.AbsentServer {
	var absent []cluster.AbsentServer
	for _, m := range voters {
		isPeer := slices.ContainsFunc(peers, m.isAt)
		isOutsideRaft := !isPeer && len(alive) > len(peers)
		isAddressTaken := slices.ContainsFunc(alive, func(other wireMember) bool { return other.isAt(m.rpcAddress()) })
		if m.isAlive() && isOutsideRaft || !m.isAlive() && !isAddressTaken {
			absent = append(absent, cluster.AbsentServer{Name: m.shortName(), Address: m.rpcAddress(), Status: m.Status, IsPeer: isPeer})
		}
	}
	for _, peer := range peers {
		isListed := slices.ContainsFunc(voters, func(m wireMember) bool { return m.isAt(peer) })
		if !isListed && len(peers) > len(alive) {
			absent = append(absent, cluster.AbsentServer{Name: peer, Address: peer, Status: cluster.ServerUnlisted, IsPeer: true})
		}
	}
	slices.SortFunc(absent, func(a, b cluster.AbsentServer) int {
		return cmp.Or(cmp.Compare(absenceRank(a), absenceRank(b)), human.CompareNames(a.Name, b.Name))
	})
	return absent
}

// absenceRank is lowest for the servers that are least likely to have been retired.
func absenceRank(s cluster.AbsentServer) int {
	switch {
	case s.IsPeer:
		return 0
	case s.Status != cluster.ServerLeft:
		return 1
	}
	return 2
}
