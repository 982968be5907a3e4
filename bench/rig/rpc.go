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

// poolSize is how many connections carry the nodes' calls to the server.
// Each serves one call at a time, and an allocation update waits 50 ms for its batch.
const poolSize = 32

// plainRPCByte is the first byte of a connection or a stream that carries plain RPC.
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

var msgpackHandle = newMsgpackHandle()

func newMsgpackHandle() *codec.MsgpackHandle {
	handle := &codec.MsgpackHandle{}
	handle.RawToString = true
	handle.TimeNotBuiltin = true
	return handle
}

func newCodec(conn net.Conn) *msgpackrpc.MsgpackCodec {
	const isBuffered = true
	return msgpackrpc.NewCodecFromHandle(isBuffered, isBuffered, conn, msgpackHandle)
}

// dialRPC opens a connection of the kind that its first byte names.
func dialRPC(ctx context.Context, addr string, firstByte byte) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Write([]byte{firstByte}); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func dialRPCPool(ctx context.Context, addr string) (*rpcPool, error) {
	p := &rpcPool{idle: make(chan rpc.ClientCodec, poolSize)}
	for range poolSize {
		conn, err := dialRPC(ctx, addr, plainRPCByte)
		if err != nil {
			return nil, errors.Join(err, p.close())
		}
		p.conns = append(p.conns, conn)
		p.idle <- newCodec(conn)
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
