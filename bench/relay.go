package main

import (
	"context"
	"io"
	"net"
	"sync/atomic"
)

// relay passes TCP on to the server and counts the bytes that come back, as a
// network link would see them.
type relay struct {
	url      string
	listener net.Listener
	received atomic.Int64
}

func startRelay(ctx context.Context, server string) (*relay, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &relay{url: "http://" + listener.Addr().String(), listener: listener}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.pass(ctx, client, server)
		}
	}()
	return r, nil
}

func (r *relay) pass(ctx context.Context, client net.Conn, server string) {
	defer func() { _ = client.Close() }()
	upstream, err := new(net.Dialer).DialContext(ctx, "tcp", server)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(upstream, client)
		_ = upstream.Close()
	}()
	_, _ = io.Copy(client, io.TeeReader(upstream, r))
}

// Write counts.
func (r *relay) Write(p []byte) (int, error) {
	r.received.Add(int64(len(p)))
	return len(p), nil
}

func (r *relay) close() { _ = r.listener.Close() }
