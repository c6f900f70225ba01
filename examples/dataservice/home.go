package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A home is a node's address, and the id and directory that go with it. The open
// listener is the lock on the directory, so the nodes of one machine can share a root.
type home struct {
	listener *net.TCPListener
	id, dir  string
}

// claimHome listens on an address, and makes its directory under root.
func claimHome(listen, root string) (home, error) {
	address, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil {
		return home{}, err
	}
	if address.IP == nil || address.IP.IsUnspecified() {
		return home{}, fmt.Errorf("-listen %s has no host for other nodes and clients to reach", listen)
	}
	listener, err := listenAsBefore(address, root)
	if err != nil {
		return home{}, err
	}
	port := listener.Addr().(*net.TCPAddr).Port
	id := fmt.Sprintf("%s_%d", address.IP, port) // Helix takes the address from the id.
	dir := filepath.Join(root, id)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		listener.Close()
		return home{}, err
	}
	return home{listener: listener, id: id, dir: dir}, nil
}

// listenAsBefore takes port 0 to mean that of a node which has a directory under root
// and is not running, if there is one. Strand remembers who holds a copy by id, so a
// node that came back under a new one would be awaited for ever.
func listenAsBefore(address *net.TCPAddr, root string) (*net.TCPListener, error) {
	if address.Port != 0 {
		return net.ListenTCP("tcp", address)
	}
	dirs, err := os.ReadDir(root)
	if err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	for _, dir := range dirs {
		host, digits, _ := strings.Cut(dir.Name(), "_")
		port, err := strconv.Atoi(digits)
		if err != nil || host != address.IP.String() {
			continue
		}
		if listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: address.IP, Port: port}); err == nil {
			return listener, nil
		}
	}
	return net.ListenTCP("tcp", address)
}
