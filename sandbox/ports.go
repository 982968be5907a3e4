package sandbox

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"runtime"
	"strconv"
)

// This range lies below the ports that Nomad gives to tasks and those that the
// kernel gives to outgoing connections, so neither takes a port from an agent
// that has not bound it yet, or is restarting.
const (
	firstPort = 10000
	lastPort  = 19999
	blockSize = 4
)

// ports is a block of four. The owner listens on the first for as long as the
// cluster lives, which tells every other sandbox that the other three are taken.
type ports struct {
	claim           net.Listener
	http, rpc, serf int
}

func claimPorts(ctx context.Context) (ports, error) {
	for _, block := range rand.Perm((lastPort + 1 - firstPort) / blockSize) {
		base := firstPort + block*blockSize
		claim, err := listen(ctx, base)
		if err != nil {
			continue
		}
		if free(ctx, base+1) && free(ctx, base+2) && free(ctx, base+3) {
			return ports{claim: claim, http: base + 1, rpc: base + 2, serf: base + 3}, nil
		}
		_ = claim.Close()
	}
	return ports{}, fmt.Errorf("no free ports on 127.0.0.1 between %d and %d", firstPort, lastPort)
}

func free(ctx context.Context, port int) bool {
	l, err := listen(ctx, port)
	return err == nil && l.Close() == nil
}

func listen(ctx context.Context, port int) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", loopback(port))
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func loopbackInterface() string {
	if runtime.GOOS == "linux" {
		return "lo"
	}
	return "lo0"
}
