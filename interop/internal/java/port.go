//go:build interop

package java

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// The ports that are given out lie below the ephemeral range, so that no outgoing connection
// takes one while its server is down.
const (
	firstPort = 22_000
	portCount = 10_000
)

// claims holds a socket for each port that was given out. Such a port is free while its server
// is down, and test binaries run side by side. So its owner binds a UDP port that stands for it,
// which no other process can, and keeps that until it exits.
var claims sync.Map

func freePort() (string, error) {
	for range 100 {
		port := firstPort + rand.IntN(portCount)
		claim, err := net.ListenPacket("udp", net.JoinHostPort(loopback, strconv.Itoa(port-portCount)))
		if err != nil {
			continue
		}
		claims.Store(port, claim)
		if listener, err := net.Listen("tcp", net.JoinHostPort(loopback, strconv.Itoa(port))); err == nil {
			return strconv.Itoa(port), listener.Close()
		}
	}
	return "", errors.New("found no free port on loopback")
}
