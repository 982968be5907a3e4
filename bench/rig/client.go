package rig

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/rpc"
	"sync"
	"time"

	msgpackrpc "github.com/hashicorp/net-rpc-msgpackrpc/v2"
	"github.com/hashicorp/nomad/api"
	"github.com/hashicorp/yamux"
)

// multiplexByte is the first byte of a connection on which either side opens streams.
const multiplexByte = 0x06

// nodeConns answers the server's calls to the nodes. The server ties a connection to the
// first node that uses it, so each node needs its own.
type nodeConns struct {
	checks  *checkTable
	serving sync.WaitGroup

	mu       sync.Mutex
	sessions []*yamux.Session
}

// connect opens a registered node's connection, and answers calls on it until close.
func (c *nodeConns) connect(ctx context.Context, addr string, n *Node) error {
	conn, err := dialRPC(ctx, addr, multiplexByte)
	if err != nil {
		return err
	}
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	session, err := yamux.Client(conn, config)
	if err != nil {
		return errors.Join(err, conn.Close())
	}
	c.mu.Lock()
	c.sessions = append(c.sessions, session)
	c.mu.Unlock()
	c.serving.Go(func() { c.acceptCalls(session, n) })
	if err := sendHeartbeat(session, n); err != nil {
		return fmt.Errorf("cannot connect %s: %w", n.Name, err)
	}
	return nil
}

// sendHeartbeat tells the server which node is on a connection.
func sendHeartbeat(session *yamux.Session, n *Node) error {
	stream, err := session.Open()
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	if _, err := stream.Write([]byte{plainRPCByte}); err != nil {
		return err
	}
	request := updateStatusRequest{requestHeader: newRequestHeader(n.SecretID), NodeID: n.ID, Status: api.NodeStatusReady}
	request.Forwarded = false
	return msgpackrpc.CallWithCodec(newCodec(stream), "Node.UpdateStatus", request, &struct{}{})
}

// acceptCalls returns when the connection closes. The server opens a stream for each call.
func (c *nodeConns) acceptCalls(session *yamux.Session, n *Node) {
	for {
		stream, err := session.Accept()
		if err != nil {
			return
		}
		c.serving.Go(func() {
			// The server reports a failed call to whoever made it.
			_ = c.answer(stream, n)
			_ = stream.Close()
		})
	}
}

// nodeRequest is the part of the server's requests that the nodes read.
type nodeRequest struct{ AllocID string }

func (c *nodeConns) answer(stream net.Conn, n *Node) error {
	var kind [1]byte
	if _, err := io.ReadFull(stream, kind[:]); err != nil {
		return err
	}
	if kind[0] != plainRPCByte {
		return errors.New("a simulated node has no logs, files or exec")
	}
	codec := newCodec(stream)
	var header rpc.Request
	if err := codec.ReadRequestHeader(&header); err != nil {
		return err
	}
	var request nodeRequest
	if err := codec.ReadRequestBody(&request); err != nil {
		return err
	}

	response := rpc.Response{ServiceMethod: header.ServiceMethod, Seq: header.Seq}
	var reply any = struct{}{}
	switch header.ServiceMethod {
	case "Allocations.Checks":
		reply = c.checks.reply(request.AllocID, time.Now())
	case "Allocations.Stats":
		reply = newAllocStatsReply(request.AllocID, time.Now())
	case "ClientStats.Stats":
		reply = newHostStatsReply(n, time.Now())
	default:
		response.Error = "a simulated node does not answer " + header.ServiceMethod
	}
	return codec.WriteResponse(&response, reply)
}

func (c *nodeConns) close() error {
	var err error
	for _, session := range c.sessions {
		err = errors.Join(err, session.Close())
	}
	c.serving.Wait()
	return err
}
