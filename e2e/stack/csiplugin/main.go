//go:build stack

// Command csiplugin is a CSI plugin, controller and node in one, whose volumes are
// folders that it bind-mounts. It runs under raw_exec.
//
// A file in its state folder makes a call fail: "NODE.Probe" or "NODE.NodeUnpublishVolume"
// on that node, and "all.ControllerUnpublishVolume" on every node. With ".slow"
// after its name, the call takes a few seconds instead.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

type plugin struct {
	node string
	// stateDir holds the volumes and the faults.
	stateDir string
	// mountDir is the host's folder that Nomad calls /local/csi, as if this were a container.
	mountDir string
}

func main() {
	var p plugin
	flag.StringVar(&p.node, "node", "", "the node's name")
	flag.StringVar(&p.stateDir, "state", "", "the folder of the volumes and the faults")
	flag.StringVar(&p.mountDir, "mounts", "", "DATA_DIR/client/csi/monolith/PLUGIN")
	flag.Parse()

	socket := strings.TrimPrefix(os.Getenv("CSI_ENDPOINT"), "unix://")
	_ = os.Remove(socket)
	listener, err := new(net.ListenConfig).Listen(context.Background(), "unix", socket)
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(serveGRPC(listener, p.answer))
}

// answer takes its field numbers from csi.proto, in version 1 of the CSI specification.
func (p plugin) answer(method string, request message) (reply []byte, err error) {
	const controllerService, publishUnpublishVolume = 1, 2
	if p.hasFault(p.node, method+".slow") {
		time.Sleep(4 * time.Second)
	}
	if p.hasFault(p.node, method) || p.hasFault("all", method) {
		log.Printf("error: %s: the storage backend is unreachable", method)
		if method == "Probe" {
			return bytesField(1, nil), nil // ready is false
		}
		return nil, errors.New("the storage backend is unreachable")
	}
	switch method {
	case "GetPluginInfo":
		return append(bytesField(1, []byte("folders.test")), bytesField(2, []byte("1"))...), nil
	case "GetPluginCapabilities":
		return capability(controllerService), nil
	case "ControllerGetCapabilities":
		return capability(publishUnpublishVolume), nil
	case "NodeGetInfo":
		return bytesField(1, []byte(p.node)), nil
	case "Probe":
		return bytesField(1, numberField(1, 1)), nil
	case "NodePublishVolume":
		return nil, p.mount(request[1], request[4])
	case "NodeUnpublishVolume":
		return nil, p.unmount(request[2])
	case "NodeGetCapabilities", "ValidateVolumeCapabilities", "ControllerPublishVolume", "ControllerUnpublishVolume":
		return nil, nil
	}
	return nil, fmt.Errorf("%s is not implemented", method)
}

func capability(kind uint64) []byte { return bytesField(1, bytesField(1, numberField(1, kind))) }

func (p plugin) hasFault(node, method string) bool {
	_, err := os.Stat(filepath.Join(p.stateDir, node+"."+method))
	return err == nil
}

func (p plugin) hostPath(target string) string {
	return filepath.Join(p.mountDir, strings.TrimPrefix(target, "/local/csi"))
}

func (p plugin) mount(volumeID, target string) error {
	source := filepath.Join(p.stateDir, "volumes", volumeID)
	if err := errors.Join(os.MkdirAll(source, 0o755), os.MkdirAll(p.hostPath(target), 0o755)); err != nil {
		return err
	}
	return unix.Mount(source, p.hostPath(target), "", unix.MS_BIND, "")
}

// unmount succeeds if the volume is not mounted, as the specification requires.
func (p plugin) unmount(target string) error {
	_ = unix.Unmount(p.hostPath(target), 0) // If it is still mounted, Remove fails.
	if err := os.Remove(p.hostPath(target)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
