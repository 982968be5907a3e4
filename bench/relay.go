package main

import (
	"context"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"
)

// countingRelay forwards TCP to the server and counts the bytes that come back, as a
// network link would see them.
type countingRelay struct {
	url             string
	listener        net.Listener
	bytesFromServer atomic.Int64
	// roundTrip is a time.Duration by which new connections are delayed.
	roundTrip atomic.Int64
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
	roundTrip := time.Duration(r.roundTrip.Load())
	time.Sleep(roundTrip) // TCP's handshake
	go func() {
		copyWithDelay(upstream, client, roundTrip/2)
		_ = upstream.Close()
	}()
	copyWithDelay(client, io.TeeReader(upstream, r), roundTrip/2)
}

// copyWithDelay writes each piece a fixed time after it was read, and limits no bandwidth.
func copyWithDelay(to io.Writer, from io.Reader, delay time.Duration) {
	if delay == 0 {
		_, _ = io.Copy(to, from)
		return
	}
	const maxPiecesUnderWay = 4096
	link := make(delayedLink, maxPiecesUnderWay)
	go func() {
		_, _ = io.Copy(link, from)
		close(link)
	}()
	for piece := range link {
		time.Sleep(time.Until(piece.sentAt.Add(delay)))
		_, _ = to.Write(piece.data) // the other direction ends the connection
	}
}

type delayedLink chan sentPiece

type sentPiece struct {
	data   []byte
	sentAt time.Time
}

func (l delayedLink) Write(p []byte) (int, error) {
	l <- sentPiece{data: slices.Clone(p), sentAt: time.Now()}
	return len(p), nil
}

// Write counts the bytes and discards them.
func (r *countingRelay) Write(p []byte) (int, error) {
	r.bytesFromServer.Add(int64(len(p)))
	return len(p), nil
}

func (r *countingRelay) close() { _ = r.listener.Close() }

func megabytes(bytes int64) float64 { return float64(bytes) / 1e6 }
