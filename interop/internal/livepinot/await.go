//go:build interop

package livepinot

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/interop/internal/pinotdata"
)

// States gives each replica's state, by the table's type, the segment and the server.
type States map[string]map[string]map[string]string

// AwaitLoaded waits until every replica of the tables is in place and has all its rows.
func (c *Cluster) AwaitLoaded(ctx context.Context, tables ...pinotdata.Table) error {
	for _, t := range tables {
		if t.Over == nil {
			if _, err := c.AwaitConverged(ctx, t.Name); err != nil {
				return err
			}
		}
		if err := c.AwaitAnswer(ctx, "SELECT count(*) FROM "+t.Name, strconv.Itoa(len(t.Rows))); err != nil {
			return err
		}
	}
	return nil
}

// AwaitConverged waits until a physical table's external view equals its ideal state, and returns it.
func (c *Cluster) AwaitConverged(ctx context.Context, table string) (States, error) {
	var view States
	err := java.Poll(ctx, func() error {
		var ideal States
		view = nil
		if err := c.Get(ctx, "/tables/"+table+"/idealstate", &ideal); err != nil {
			return err
		}
		if err := c.Get(ctx, "/tables/"+table+"/externalview", &view); err != nil {
			return err
		}
		if !reflect.DeepEqual(ideal, view) {
			return fmt.Errorf("%s in %s is %v, and should be %v", table, c.Name, view, ideal)
		}
		return nil
	})
	return view, err
}

// AwaitAnswer waits until each replica gives an answer, written as [Reply.Text] does. It asks the Java
// broker, which picks one of two replicas by whether the request's id is odd.
func (c *Cluster) AwaitAnswer(ctx context.Context, sql, want string) error {
	return java.Poll(ctx, func() error {
		for asked := map[int64]bool{}; len(asked) < 2; {
			reply, err := Ask(ctx, c.Broker, sql)
			if err != nil {
				return err
			}
			if reply.PartialResult || reply.Text() != want {
				return fmt.Errorf("%s in %s should give %s: %s", sql, c.Name, want, reply.Body)
			}
			asked[reply.RequestID%2] = true
		}
		return nil
	})
}

// AwaitGone waits until an instance's session has ended.
func (c *Cluster) AwaitGone(ctx context.Context, instance string) error {
	return java.Poll(ctx, func() error {
		var live struct{ Instances []string }
		if err := c.Get(ctx, "/liveinstances", &live); err != nil {
			return err
		}
		if slices.Contains(live.Instances, instance) {
			return fmt.Errorf("%s is still live in %s", instance, c.Name)
		}
		return nil
	})
}
