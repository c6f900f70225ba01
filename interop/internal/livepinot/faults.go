//go:build interop

package livepinot

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/strand/strand/interop/internal/java"
)

// killable shortens the wait for a killed JVM's session to end. Helix's default is 30 seconds.
var killable = []java.Option{java.WithProperty("zk.session.timeout", "6000")}

// BrokerID is the Java broker's instance id.
func (c *Cluster) BrokerID() string { return "Broker_127.0.0.1_" + port(c.Broker) }

// KillServer kills east's second server, and returns when its session has ended. The server hangs for a
// moment first, so that it dies with requests unanswered.
func (c *Cluster) KillServer(ctx context.Context) error {
	if err := c.secondServer.Pause(); err != nil {
		return err
	}
	time.Sleep(200 * time.Millisecond)
	return errors.Join(c.secondServer.Close(), c.AwaitGone(ctx, "Server_127.0.0.1_"+port(c.Servers[1])))
}

// RestartServer starts the killed server again, and returns once it has joined.
func (c *Cluster) RestartServer(ctx context.Context) error {
	if err := c.launchSecondServer(ctx); err != nil {
		return err
	}
	return c.secondServer.StartServer(ctx, port(c.Servers[1]))
}

// KillBroker kills east's Java broker, and returns when its session has ended.
func (c *Cluster) KillBroker(ctx context.Context) error {
	return errors.Join(c.broker.Close(), c.AwaitGone(ctx, c.BrokerID()))
}

// RestartBroker starts the killed broker again, with Helix's own session timeout. It returns once the
// broker has joined, which may be before it has its tables.
func (c *Cluster) RestartBroker(ctx context.Context, jvm ...java.Option) error {
	if err := c.launch(ctx, &c.broker, "broker", jvm); err != nil {
		return err
	}
	c.BrokerPID = c.broker.PID()
	return c.broker.StartBroker(ctx, port(c.Broker))
}

// DropBroker takes the tables from a broker that has left, and removes its instance.
func (c *Cluster) DropBroker(ctx context.Context, instance string) error {
	path := "/instances/" + instance
	const untag = "/updateTags?tags=broker_untagged&updateBrokerResource=true"
	if _, err := c.call(ctx, http.MethodPut, path+untag); err != nil {
		return err
	}
	_, err := c.call(ctx, http.MethodDelete, path)
	return err
}
