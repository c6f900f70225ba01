package main

import (
	"bytes"
	"crypto/tls"
	_ "embed"
	"encoding/binary"
	"io"
	"net"
	"os"
	"strconv"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
)

// groups is what a server of Pinot 1.5.1 replied to request 7, which was
// "SELECT service, count(*) ... GROUP BY service": 54 for api, and 34 for billing.
//
//go:embed testdata/groups.bin
var groups []byte

// A pinotServer gives the same reply to every request.
type pinotServer struct {
	// log is a file that says "asked" once a request has come.
	log string
	// stalled is locked while replies are held back.
	stalled sync.RWMutex
	release func()
}

// pinot NAME [tls] starts a server, and sets $NAME to its port. In its reply, billing
// has become a name that would clear a terminal.
func startPinot(ts *testscript.TestScript, args []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	ts.Setenv(args[0], strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	if len(args) > 1 {
		listener = tls.NewListener(listener, loopbackTLS(ts))
	}
	server := &pinotServer{log: ts.MkAbs(args[0] + ".log"), release: func() {}}
	stageOf(ts).pinots[args[0]] = server

	// Connections end with their brokers, which are started later, and so stopped sooner.
	var serving sync.WaitGroup
	ts.Defer(func() {
		listener.Close()
		server.release()
		serving.Wait()
	})
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() { server.serve(conn) })
		}
	})
}

func (s *pinotServer) serve(conn net.Conn) {
	defer conn.Close()
	entry := func(id int64) []byte { return binary.BigEndian.AppendUint64([]byte{0, 0, 0, 14}, uint64(id)) }
	for {
		var size uint32
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		request := make([]byte, size)
		if _, err := io.ReadFull(conn, request); err != nil {
			return
		}
		_ = os.WriteFile(s.log, []byte("asked"), 0o600)
		id, _ := binary.Varint(request[1:]) // It is the first field.
		reply := bytes.Replace(groups, entry(7), entry(id), 1)
		reply = bytes.Replace(reply, []byte("billing"), []byte("\x1b[2Jbil"), 1)
		s.stalled.RLock()
		_, _ = conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(reply))), reply...))
		s.stalled.RUnlock()
	}
}

// stall NAME holds a server's replies back and empties NAME.log. Negated, it lets them go.
func stall(ts *testscript.TestScript, negated bool, args []string) {
	server := stageOf(ts).pinots[args[0]]
	if negated {
		server.release()
		return
	}
	ts.Check(os.WriteFile(server.log, nil, 0o600))
	server.stalled.Lock()
	server.release = sync.OnceFunc(server.stalled.Unlock)
}
