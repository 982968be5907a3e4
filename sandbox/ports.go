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

// portBlock is the ports of one agent.
type portBlock struct {
	// reservation listens on the first port of the block for as long as the cluster
	// lives, which tells every other sandbox that the other three are taken.
	reservation     net.Listener
	http, rpc, serf int
}

func reservePorts(ctx context.Context) (portBlock, error) {
	const blockCount = (lastPort + 1 - firstPort) / blockSize
	for _, index := range rand.Perm(blockCount) {
		base := firstPort + index*blockSize
		reservation, err := listen(ctx, base)
		if err != nil {
			continue
		}
		block := portBlock{reservation: reservation, http: base + 1, rpc: base + 2, serf: base + 3}
		if isPortFree(ctx, block.http) && isPortFree(ctx, block.rpc) && isPortFree(ctx, block.serf) {
			return block, nil
		}
		_ = reservation.Close()
	}
	return portBlock{}, fmt.Errorf("no free ports on 127.0.0.1 between %d and %d", firstPort, lastPort)
}

func isPortFree(ctx context.Context, port int) bool {
	listener, err := listen(ctx, port)
	if err != nil {
		return false
	}
	return listener.Close() == nil
}

func listen(ctx context.Context, port int) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", loopbackAddr(port))
}

func loopbackAddr(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func loopbackInterface() string {
	if runtime.GOOS == "linux" {
		return "lo"
	}
	return "lo0"
}
