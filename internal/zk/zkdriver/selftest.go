package zkdriver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/strand/strand/internal/zk/zkwire"
)

// selfTestPatience bounds the self-test, and then the stopping of its driver. A
// compatible driver needs some hundredths of a second.
const selfTestPatience = 10 * time.Second

// A selfTest takes a real Client through one session with a scriptedServer, and checks
// an assumption at each step.
type selfTest struct {
	patience time.Duration
	// alter may change how the driver is attached. Tests make it misbehave that way.
	alter func(*seams)

	ctx    context.Context
	server *scriptedServer
	client *Client
	conn   *Conn // the newest

	caught atomic.Pointer[IncompatibleError] // the first that the client reported itself
}

func newSelfTest() *selfTest {
	return &selfTest{
		patience: selfTestPatience,
		alter:    func(*seams) {},
		server:   &scriptedServer{},
	}
}

func (t *selfTest) run() error {
	ctx, cancel := context.WithTimeout(context.Background(), t.patience)
	defer cancel()
	defer t.server.close()
	t.ctx = ctx
	t.client = New(ctx, t.config())

	seams := t.client.seams()
	t.alter(&seams)
	if err := t.client.startWith(seams); err != nil {
		return incompatible(usesOurDialer, err)
	}
	failure := t.runSteps()
	stopFailure := t.client.stopWithin(t.patience)
	if failure != nil {
		return failure
	}
	return stopFailure
}

func (t *selfTest) config() Config {
	return Config{
		Servers:        []string{"127.0.0.1:0"}, // Nothing can listen there, should the driver dial by itself.
		SessionTimeout: time.Minute,
		ACL:            zkwire.OpenACL(),
		MaxPacket:      zkwire.MaxPacket,
		MaxReply:       zkwire.MaxPacket,
		Hooks: Hooks{
			Dial: func(string) (net.Conn, time.Time, error) {
				socket, err := t.server.dial(t.client.ctx)
				return socket, time.Time{}, err
			},
			Disconnected: func(*Conn) {},
			Event:        func(zkwire.Event) {},
			Expired:      func() {},
			Incompatible: func(err *IncompatibleError) { t.caught.CompareAndSwap(nil, err) },
			Logf:         func(string, ...any) {},
		},
	}
}

func (t *selfTest) runSteps() error {
	steps := []struct {
		checks assumption
		run    func() error
	}{
		{usesOurDialer, t.connect},
		{keepsErrorCodes, t.provokeErrors},
		{namesRefusedOp, t.failTransaction},
		{failsLostCalls, t.loseConnection},
		{reportsDisconnects, t.dropConnection},
	}
	for _, step := range steps {
		err := step.run()
		if caught := t.caught.Load(); caught != nil {
			return caught // It is why the step failed.
		}
		if err != nil {
			return incompatible(step.checks, err)
		}
	}
	return nil
}

// connect prepares the next connection as a session's owner would.
func (t *selfTest) connect() error {
	conn, ok := t.client.Accept()
	if !ok {
		return fmt.Errorf("it had no usable connection after %v", t.patience)
	}
	t.conn = conn
	if err := conn.Sync(t.ctx, "/"); err != nil {
		return fmt.Errorf("a sync gave %w", err)
	}
	return nil
}

// codesInUse are those whose meaning a caller acts on.
var codesInUse = []zkwire.Code{
	zkwire.ConnectionLoss, zkwire.Unimplemented, zkwire.OperationTimeout, zkwire.BadArguments,
	zkwire.UnknownSession, zkwire.NoNode, zkwire.NoAuth, zkwire.BadVersion, zkwire.NoChildrenForEphemerals,
	zkwire.NodeExists, zkwire.NotEmpty, zkwire.SessionExpired, zkwire.InvalidACL, zkwire.AuthFailed,
	zkwire.SessionMoved, zkwire.NotReadOnly, zkwire.AuthRequired, zkwire.QuotaExceeded, zkwire.Throttled,
	replyTooLarge,
}

func (t *selfTest) provokeErrors() error {
	for _, code := range codesInUse {
		_, _, err := t.conn.Get(t.ctx, failingPath(code), false)
		if !errors.Is(err, errorOf(code)) {
			return fmt.Errorf("code %d came back as %q", int32(code), fmt.Sprint(err))
		}
	}
	return nil
}

func (t *selfTest) failTransaction() error {
	multi := t.client.NewMulti(len(scriptedMultiCodes))
	for range scriptedMultiCodes {
		multi.Add(zkwire.Write{Op: zkwire.OpCheck, Path: "/"})
	}
	result, err := t.conn.Commit(t.ctx, multi)
	if err != nil {
		return fmt.Errorf("it returned only %w", err)
	}
	want := slices.Index(scriptedMultiCodes, zkwire.BadVersion)
	if result.Refused != want || !errors.Is(result.Refusal, zkwire.BadVersion) {
		return fmt.Errorf("a conflict at operation %d came back as %+v", want, result)
	}
	return nil
}

func (t *selfTest) loseConnection() error {
	err := t.conn.Delete(t.ctx, hangUpPath, zkwire.AnyVersion)
	if !errors.Is(err, zkwire.ConnectionLoss) {
		return fmt.Errorf("the call gave %q", fmt.Sprint(err))
	}
	if err := t.connect(); err != nil {
		return err
	}
	// A repeat may have gone out behind the first request. The server has seen it once it answers a second.
	if err := t.conn.Sync(t.ctx, "/"); err != nil {
		return fmt.Errorf("a sync gave %w", err)
	}
	if slices.Contains(t.server.requestsSinceReconnect(), zkwire.OpDelete) {
		return errors.New("it repeated a write")
	}
	return nil
}

// dropConnection leaves the driver without a server, which is when it is hardest to stop.
func (t *selfTest) dropConnection() error {
	t.conn.Drop(net.ErrClosed)
	<-t.conn.ctx.Done()
	if t.ctx.Err() != nil {
		return fmt.Errorf("there was no report after %v", t.patience)
	}
	return nil
}
