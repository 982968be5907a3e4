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

// connections stays well below the 100 that a server allows from one address.
// Each serves one call at a time, and an allocation update waits 50 ms for its batch.
const connections = 32

// nomadRPC is the first byte of a connection that carries plain RPC.
const nomadRPC = 0x01

// pool speaks the internal protocol between Nomad's clients and servers.
type pool struct {
	idle  chan rpc.ClientCodec
	conns []net.Conn
}

// envelope is what every request carries.
type envelope struct {
	Region    string
	AuthToken string
	// Forwarded keeps the server from taking this connection for its way back to the node.
	Forwarded bool
}

func signedBy(secret string) envelope {
	return envelope{Region: "global", AuthToken: secret, Forwarded: true}
}

func dial(ctx context.Context, addr string) (*pool, error) {
	handle := &codec.MsgpackHandle{}
	handle.RawToString, handle.TimeNotBuiltin = true, true
	p := &pool{idle: make(chan rpc.ClientCodec, connections)}
	for range connections {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
		if err == nil {
			p.conns = append(p.conns, conn)
			_, err = conn.Write([]byte{nomadRPC})
		}
		if err != nil {
			return nil, errors.Join(err, p.close())
		}
		p.idle <- msgpackrpc.NewCodecFromHandle(true, true, conn, handle)
	}
	return p, nil
}

func (p *pool) call(ctx context.Context, method string, request any) error {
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

func (p *pool) close() (err error) {
	for _, conn := range p.conns {
		err = errors.Join(err, conn.Close())
	}
	return err
}
