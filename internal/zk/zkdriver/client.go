package zkdriver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/strand/strand/internal/zk/zkwire"
)

// stopPatience bounds the wait for the driver's goroutines. They need three
// seconds at most, unless an assumption is broken.
const stopPatience = 30 * time.Second

// smallestSendBuffer has room for the driver's own requests.
const smallestSendBuffer = 128 << 10

// Config describes the session that a [Client] is to open. Every field is required, but for Hooks.Identify.
type Config struct {
	Servers        []string // each as host:port
	SessionTimeout time.Duration
	ACL            []zkwire.ACL // given to created nodes
	MaxPacket      int          // the largest request, in bytes
	MaxReply       int          // the largest reply, in bytes
	Hooks          Hooks
}

// Hooks is how a [Client] reaches its owner. They mostly run on the driver's goroutines, so
// none may wait for a call. Dial and Disconnected take turns on one goroutine.
type Hooks struct {
	// Dial connects to a server, and gives the time by which the handshake must be
	// over. It sets the pace: after a failure it is called again at once, for the
	// next server. It must return when the session ends.
	Dial func(server string) (socket net.Conn, deadline time.Time, err error)
	// Identify, if set, presents credentials on a new connection. Until it has returned,
	// nothing is sent but its requests. It runs in Accept, and must return soon after ctx
	// ends, as that does with the connection. Its error ends the connection.
	Identify func(ctx context.Context, conn *Conn, request Requester) error
	// Disconnected is told of the end of each connection, whether or not its handshake
	// succeeded, before any call that was waiting on it returns.
	Disconnected func(*Conn)
	// Event is given each watch event, before any later reply reaches its caller.
	Event func(zkwire.Event)
	// Expired is called when a server refuses to resume the session.
	Expired func()
	// Incompatible is called when the driver is caught breaking an assumption. That
	// ends the session, and a new one would fare no better.
	Incompatible func(*IncompatibleError)
	// Logf is given the driver's own messages.
	Logf func(format string, args ...any)
}

// A Client is the driver, confined to one ZooKeeper session. It keeps connecting
// until that session ends. One goroutine calls Start, then Accept in a loop, and then
// Stop. The other methods are safe for concurrent use.
type Client struct {
	config Config
	acl    []zk.ACL
	ctx    context.Context // ends with the session
	end    context.CancelFunc
	born   time.Time

	driver       *zk.Conn
	driverEvents <-chan zk.Event // used only to learn, by its closing, that the driver has stopped
	hosts        *hostList
	slots        slots
	watches      *watchTable
	givenUp      atomic.Bool // Stop no longer waits for the driver

	current  atomic.Pointer[Conn] // nil between connections
	accepted chan *Conn           // holds the newest connection whose handshake succeeded

	// The sockets keep these up to date.
	id          atomic.Int64
	timeout     atomic.Int64 // a time.Duration
	heard       atomic.Int64 // when the last packet came, as a time.Duration since born
	zxid        atomic.Int64 // the newest in any reply
	progress    atomic.Int64 // the same, but with the replies to pings
	watchedZxid atomic.Int64 // the newest up to which every one-time watch has had its event
}

// New returns a client whose session ends with ctx at the latest. It starts nothing.
func New(ctx context.Context, config Config) *Client {
	c := &Client{
		config:   config,
		born:     time.Now(),
		slots:    make(slots, MaxInFlight),
		watches:  newWatchTable(),
		accepted: make(chan *Conn, 1),
	}
	c.ctx, c.end = context.WithCancel(ctx)
	c.hosts = newHostList(c.ctx)
	c.timeout.Store(int64(config.SessionTimeout))
	for _, entry := range config.ACL {
		c.acl = append(c.acl, zk.ACL{Perms: entry.Perms, Scheme: entry.Scheme, ID: entry.ID})
	}
	return c
}

// ID returns the id that the server gave the session, or 0 before the first handshake.
func (c *Client) ID() int64 { return c.id.Load() }

// Timeout returns the session timeout that the server granted, or before the first
// handshake, the one to ask for.
func (c *Client) Timeout() time.Duration { return time.Duration(c.timeout.Load()) }

// LastHeard returns when the server last sent anything, ping replies included.
func (c *Client) LastHeard() time.Time { return c.born.Add(time.Duration(c.heard.Load())) }

// LastZxid returns the newest transaction that a server had applied as it answered the session.
func (c *Client) LastZxid() int64 { return c.progress.Load() }

func (c *Client) noteHeard() { c.heard.Store(int64(time.Since(c.born))) }

// seams are the places where the shim takes hold of the driver.
type seams struct {
	hosts      zk.HostProvider
	dial       zk.Dialer
	onEvent    zk.EventCallback
	sendBuffer int
}

func (c *Client) seams() seams {
	return seams{
		hosts:      c.hosts,
		dial:       c.dial,
		onEvent:    c.onEvent,
		sendBuffer: zkwire.LengthSize + max(c.config.MaxPacket, smallestSendBuffer),
	}
}

// Start has the driver begin to connect. Unless it fails, Stop must follow.
func (c *Client) Start() error { return c.startWith(c.seams()) }

func (c *Client) startWith(s seams) error {
	driver, events, err := zk.Connect(c.config.Servers, c.config.SessionTimeout,
		zk.WithHostProvider(s.hosts),
		zk.WithDialer(s.dial),
		zk.WithEventCallback(s.onEvent),
		zk.WithMaxConnBufferSize(s.sendBuffer),
		zk.WithLogger(logger(c.config.Hooks.Logf)),
		zk.WithLogInfo(false),
	)
	if err != nil {
		c.end()
		return fmt.Errorf("start the ZooKeeper driver: %w", err)
	}
	c.driver = driver
	c.driverEvents = events
	return nil
}

type logger func(format string, args ...any)

func (l logger) Printf(format string, args ...any) { l(format, args...) }

// Accept waits for the next connection that has the session and is identified. By then every
// call made on an earlier connection has been answered, or will never be sent. It reports
// false once the session is over.
func (c *Client) Accept() (*Conn, bool) {
	for {
		select {
		case conn := <-c.accepted:
			// A call that failed with the last connection may still be in the driver's
			// queue, which now goes out on this one.
			if conn.identify() && c.slots.drain(conn.ctx.Done()) {
				return conn, true
			}
		case <-c.ctx.Done():
			return nil, false
		}
	}
}

// Stop ends the session, closes it on the server if it is connected, and waits for the
// driver's goroutines. It fails only if they do not end.
func (c *Client) Stop() error { return c.stopWithin(stopPatience) }

func (c *Client) stopWithin(patience time.Duration) error {
	c.end()
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		c.stopDriver()
	}()
	select {
	case <-stopped:
		return nil
	case <-time.After(patience):
		c.givenUp.Store(true)
		return incompatible(stopsWhenClosed, fmt.Errorf("it still runs after %v", patience))
	}
}

func (c *Client) stopDriver() {
	conn := c.current.Load()
	connected := conn != nil && conn.socket.isOpen()
	if !connected {
		// Anywhere but in its pause between two passes over the servers, the driver's
		// Close would wait a second for the reply to a request that it cannot send.
		<-c.hosts.paused
	}
	c.driver.Close()
	if conn != nil {
		conn.Drop(net.ErrClosed) // A silent server would hold the driver's reader.
	}
	for range c.driverEvents {
		// Only the channel's closing matters.
	}
	c.slots.drain(nil)
}

var errSessionOver = errors.New("the session is over")

// dial is the driver's only way to a server, and refuses once the session is over.
// That is what keeps the driver from taking a new session and sending its queue under it.
func (c *Client) dial(_, server string, _ time.Duration) (net.Conn, error) {
	if c.givenUp.Load() {
		select {} // A driver that cannot be stopped would otherwise spin on refusals for ever.
	}
	if c.current.Load() != nil {
		err := c.broken(reportsDisconnects, errors.New("it dialed again without a report"))
		c.disconnected()
		return nil, err
	}
	if c.ctx.Err() != nil {
		return nil, errSessionOver
	}
	raw, deadline, err := c.config.Hooks.Dial(server)
	if err != nil {
		return nil, err
	}
	conn := newConn(c, server, newSocket(c, raw, deadline))
	c.current.Store(conn)
	return conn.socket, nil
}

// established notes a successful handshake. Only the driver's connecting goroutine
// calls it, so the send finds room.
func (c *Client) established(response zkwire.ConnectResponse) {
	c.id.Store(response.Session)
	c.timeout.Store(int64(response.Timeout))
	c.noteHeard()
	select {
	case <-c.accepted:
	default:
	}
	if conn := c.current.Load(); conn != nil {
		c.accepted <- conn
	}
}

func (c *Client) disconnected() {
	conn := c.current.Swap(nil)
	if conn == nil {
		return
	}
	conn.Drop(net.ErrClosed)
	conn.awaitIdentify()
	c.config.Hooks.Disconnected(conn)
	conn.endCalls()
}

func (c *Client) expired() {
	c.config.Hooks.Expired()
	c.end()
}

// broken ends the session because the driver was caught breaking an assumption.
func (c *Client) broken(a assumption, evidence error) *IncompatibleError {
	err := incompatible(a, evidence)
	c.config.Hooks.Incompatible(err)
	c.end()
	return err
}

// onEvent is the driver's callback, which unlike its channel drops nothing.
func (c *Client) onEvent(e zk.Event) {
	if e.Type == zk.EventSession && e.State == zk.StateDisconnected {
		c.disconnected()
	}
}
