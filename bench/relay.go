package main

import (
	"context"
	"io"
	"net"
	"sync/atomic"
)

// countingRelay forwards TCP to the server and counts the bytes that come back, as a
// network link would see them.
type countingRelay struct {
	url             string
	listener        net.Listener
	bytesFromServer atomic.Int64
}

func startCountingRelay(ctx context.Context, serverAddr string) (*countingRelay, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &countingRelay{url: "http://" + listener.Addr().String(), listener: listener}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.forward(ctx, client, serverAddr)
		}
	}()
	return r, nil
}

func (r *countingRelay) forward(ctx context.Context, client net.Conn, serverAddr string) {
	defer func() { _ = client.Close() }()
	upstream, err := new(net.Dialer).DialContext(ctx, "tcp", serverAddr)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(upstream, client)
		_ = upstream.Close()
	}()
	_, _ = io.Copy(client, io.TeeReader(upstream, r))
}

// Write counts the bytes and discards them.
func (r *countingRelay) Write(p []byte) (int, error) {
	r.bytesFromServer.Add(int64(len(p)))
	return len(p), nil
}

func (r *countingRelay) close() { _ = r.listener.Close() }

func megabytes(bytes int64) float64 { return float64(bytes) / 1e6 }
