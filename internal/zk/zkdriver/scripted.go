package zkdriver

import (
	"context"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/strand/strand/internal/zk/zkwire"
)

// The path of a request tells a scriptedServer what to do. Any other path succeeds.
const (
	hangUpPath    = "/hang-up" // end the first connection without a reply
	failingPrefix = "/fail"    // answer with the code that follows
)

func failingPath(code zkwire.Code) string { return failingPrefix + strconv.Itoa(int(code)) }

// scriptedMultiCodes are the results of every transaction.
var scriptedMultiCodes = []zkwire.Code{zkwire.OK, zkwire.BadVersion, zkwire.NotTried}

// A scriptedServer is as much of a ZooKeeper server as the self-test needs. It has no
// data, and serves two connections over pipes in memory.
type scriptedServer struct {
	serving sync.WaitGroup

	mu       sync.Mutex
	pipes    []net.Conn
	requests []zkwire.Op // of the second connection, apart from pings
	closed   bool
}

// dial returns a new connection. The script has two, so a third waits for ctx to end,
// which keeps a driver that drops each one from spinning.
func (s *scriptedServer) dial(ctx context.Context) (net.Conn, error) {
	if pipe, ok := s.open(); ok {
		return pipe, nil
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

func (s *scriptedServer) open() (net.Conn, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || len(s.pipes) == 2 {
		return nil, false
	}
	clientEnd, serverEnd := net.Pipe()
	reconnected := len(s.pipes) > 0
	s.pipes = append(s.pipes, serverEnd)
	s.serving.Go(func() { s.serve(serverEnd, reconnected) })
	return clientEnd, true
}

func (s *scriptedServer) close() {
	s.mu.Lock()
	s.closed = true
	for _, pipe := range s.pipes {
		_ = pipe.Close()
	}
	s.mu.Unlock()
	s.serving.Wait()
}

func (s *scriptedServer) requestsSinceReconnect() []zkwire.Op {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *scriptedServer) record(op zkwire.Op) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, op)
}

func (s *scriptedServer) serve(pipe net.Conn, reconnected bool) {
	defer pipe.Close()
	if !grantSession(pipe) {
		return
	}
	for {
		packet, err := zkwire.ReadPacket(pipe, zkwire.MaxPacket)
		if err != nil {
			return
		}
		r := zkwire.NewReader(packet)
		xid := r.Int()
		op := zkwire.Op(r.Int())
		if reconnected && op != zkwire.OpPing {
			s.record(op)
		}

		switch op {
		case zkwire.OpMulti:
			sendReply(pipe, xid, zkwire.OK, failedMulti())
		case zkwire.OpGetData, zkwire.OpSync, zkwire.OpDelete:
			path := r.Text()
			if path == hangUpPath && !reconnected {
				return
			}
			answerByPath(pipe, xid, op, path)
		default:
			sendReply(pipe, xid, zkwire.OK, nil)
		}
	}
}

func grantSession(pipe net.Conn) bool {
	packet, err := zkwire.ReadPacket(pipe, zkwire.MaxPacket)
	if err != nil {
		return false
	}
	request, ok := zkwire.ParseConnectRequest(packet)
	if !ok {
		return false
	}
	response := zkwire.ConnectResponse{
		Timeout:     request.Timeout,
		Session:     1,
		Password:    make([]byte, zkwire.PasswordSize),
		HasReadOnly: request.HasReadOnly,
	}
	_, err = pipe.Write(zkwire.Buffer{}.Bytes(response.Encode()))
	return err == nil
}

func answerByPath(pipe net.Conn, xid int32, op zkwire.Op, path string) {
	if number, fails := strings.CutPrefix(path, failingPrefix); fails {
		code, _ := strconv.Atoi(number)
		sendReply(pipe, xid, zkwire.Code(code), nil)
		return
	}
	var body zkwire.Buffer
	if op == zkwire.OpSync {
		body = body.Text(path)
	}
	sendReply(pipe, xid, zkwire.OK, body)
}

func failedMulti() zkwire.Buffer {
	var body zkwire.Buffer
	for _, code := range scriptedMultiCodes {
		body = body.MultiHeader(zkwire.OpError, code).Int(int32(code))
	}
	return body.MultiEnd()
}

func sendReply(pipe net.Conn, xid int32, code zkwire.Code, body zkwire.Buffer) {
	const zxid = 1
	reply := append(zkwire.Buffer{}.Int(xid).Long(zxid).Int(int32(code)), body...)
	_, _ = pipe.Write(zkwire.Buffer{}.Bytes(reply)) // If this fails, so does the next read.
}
