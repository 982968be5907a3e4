package rig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/rpc"

	"github.com/hashicorp/go-msgpack/v2/codec"
	msgpackrpc "github.com/hashicorp/net-rpc-msgpackrpc/v2"
)

// poolSize stays well below the 100 connections that a server allows from one address.
// Each serves one call at a time, and an allocation update waits 50 ms for its batch.
const poolSize = 32

// plainRPCByte is the first byte of a connection that carries plain RPC.
const plainRPCByte = 0x01

// rpcPool speaks the internal protocol between Nomad's clients and servers.
type rpcPool struct {
	idle  chan rpc.ClientCodec
	conns []net.Conn
}

// requestHeader is what every request carries.
type requestHeader struct {
	Region    string
	AuthToken string
	// Forwarded keeps the server from using this connection for its own calls to the node.
	Forwarded bool
}

func newRequestHeader(authToken string) requestHeader {
	return requestHeader{Region: "global", AuthToken: authToken, Forwarded: true}
}

func dialRPCPool(ctx context.Context, addr string) (*rpcPool, error) {
	handle := &codec.MsgpackHandle{}
	handle.RawToString = true
	handle.TimeNotBuiltin = true
	p := &rpcPool{idle: make(chan rpc.ClientCodec, poolSize)}
	for range poolSize {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
		if err != nil {
			return nil, errors.Join(err, p.close())
		}
		p.conns = append(p.conns, conn)
		if _, err := conn.Write([]byte{plainRPCByte}); err != nil {
			return nil, errors.Join(err, p.close())
		}
		const isBuffered = true
		p.idle <- msgpackrpc.NewCodecFromHandle(isBuffered, isBuffered, conn, handle)
	}
	return p, nil
}

func (p *rpcPool) call(ctx context.Context, method string, request any) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case conn := <-p.idle:
		defer func() { p.idle <- conn }()
		if err := msgpackrpc.CallWithCodec(conn, method, request, &struct{}{}); err != nil {
			return fmt.Errorf("%s: %w", method, err)
		}
		return nil
	}
}

func (p *rpcPool) close() error {
	var err error
	for _, conn := range p.conns {
		err = errors.Join(err, conn.Close())
	}
	return err
}
