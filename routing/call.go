package routing

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing/internal/health"
)

// The pauses before a holder that has failed is asked again. They stay short, since
// a server may begin to accept a request with no change that a router could see.
const (
	firstCallPause   = 5 * time.Millisecond
	longestCallPause = 200 * time.Millisecond
)

// errMoved ends an attempt on a server that the view no longer has in the state.
var errMoved = errors.New("the server no longer holds the partition in that state")

// Call sends one request to a server that holds a key's partition of a plain resource
// in a state, such as MASTER or [AnyState], and returns its answer. It waits while
// there is no such server, and tries again after any error but [Abort]'s, until ctx
// ends. So give ctx a deadline that a hand-off fits in.
//
// The request must be safe to repeat: an attempt that failed or was cancelled may
// still have taken effect, and so may a Call that returned an error.
//
// The function runs on the caller's goroutine, and must return soon after its context
// ends. That happens once the server has lost the state and another has it, so a dead
// or paused server holds a request up no longer than its fail-over takes.
//
// Where several servers have the state, Call picks one at random, and tries each of
// the others before it tries that one again. It then also shuns and ejects failing
// servers as [Scatter] does.
//
// If ctx ends, the error wraps both the context's error and the last cause, which is
// [ErrSegmentUnavailable] if no server had the state. Call does not wait for what only
// an operator can mend. It returns [ErrNoTable] once ZooKeeper has confirmed that the
// resource does not exist, [ErrTableDisabled] if it is disabled, and [helix.ErrInvalid]
// for a state that its model lacks.
func Call[R any](
	ctx context.Context, router *ClusterRouter, resource, key, state string,
	call func(context.Context, Server) (R, error),
) (R, error) {
	var answer R
	c := keyedCall{router: router, resource: resource, key: key, state: state}
	err := c.run(ctx, func(ctx context.Context, server Server) (err error) {
		answer, err = call(ctx, server)
		return err
	})
	if err != nil {
		var none R
		return none, fmt.Errorf("call %.256q in cluster %s: %w", resource, router.name, err)
	}
	return answer, nil
}

// A keyedCall is one run of [Call].
type keyedCall struct {
	router               *ClusterRouter
	resource, key, state string

	// partition is the key's, as of the last lookup.
	partition string
	// failed has the servers that have failed since the last pause.
	failed []Server
	// cause is why there is no answer yet.
	cause error
}

type sendFunc func(context.Context, Server) error

func (c *keyedCall) run(ctx context.Context, send sendFunc) error {
	pauses := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(firstCallPause),
		backoff.WithMaxInterval(longestCallPause),
		backoff.WithMaxElapsedTime(0),
	)
	for ctx.Err() == nil {
		holders, err := c.lookup(ctx)
		if err != nil {
			return errors.Join(err, c.cause)
		}
		untried := where(holders, func(s *server) bool { return !slices.Contains(c.failed, s.Server) })
		switch {
		case len(holders) == 0:
			c.cause = c.noHolder()
			c.pause(ctx, holders, nil)
		case len(untried) == 0:
			c.pause(ctx, holders, time.After(pauses.NextBackOff()))
		default:
			err := c.attempt(ctx, untried, len(holders) > 1, send)
			if err == nil || isAbort(err) {
				return err
			}
			c.noteFailure(ctx, err)
		}
	}
	if c.cause == nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w: %w", ctx.Err(), c.cause)
}

func isAbort(err error) bool {
	_, aborted := errors.AsType[*abortError](err)
	return aborted
}

func (c *keyedCall) noHolder() error {
	if c.partition == "" {
		return fmt.Errorf("%w: the resource has no partitions", ErrSegmentUnavailable)
	}
	return fmt.Errorf("%w: no server has %s in state %s", ErrSegmentUnavailable, c.partition, c.state)
}

// noteFailure keeps an attempt's error. One that the end of ctx cut short may say
// nothing else, so the cause before it is kept too.
func (c *keyedCall) noteFailure(ctx context.Context, err error) {
	if ctx.Err() != nil && c.cause != nil {
		err = fmt.Errorf("%w; before that: %w", err, c.cause)
	}
	c.cause = err
}

// lookup returns the key's holders. Its errors are those that waiting would not mend.
func (c *keyedCall) lookup(ctx context.Context) ([]*server, error) {
	resource, err := c.router.Resource(ctx, c.resource)
	if errors.Is(err, ErrNoTable) {
		// The caller may have added the resource a moment ago.
		if syncErr := c.router.Sync(ctx); syncErr != nil {
			return nil, fmt.Errorf("%w: %w", syncErr, ErrNoTable)
		}
		resource, err = c.router.Resource(ctx, c.resource)
	}
	switch {
	case err != nil:
		return nil, err
	case !resource.mayHave(c.state):
		return nil, fmt.Errorf("%w: the resource's model has no state %.256q", helix.ErrInvalid, c.state)
	case resource.inState(c.state).disabled:
		return nil, ErrTableDisabled
	}
	c.partition = resource.Partition(c.key)
	return resource.Replicas(c.partition, c.state).records(), nil
}

// attempt asks one of some servers. A sole holder's failure is not held against it:
// it is usually a refusal during a hand-off, and there is nobody to prefer.
func (c *keyedCall) attempt(ctx context.Context, servers []*server, oneOfSeveral bool, send sendFunc) error {
	chosen := servers[0]
	var tracked health.Call
	if oneOfSeveral {
		chosen, tracked = admitOne(servers)
	}
	outcome := health.Abandoned
	defer func() { tracked.End(outcome) }()

	err := c.sendUntilMoved(ctx, chosen.Server, send)
	if err == nil {
		outcome = health.Answered
		return nil
	}
	blameless := isAbort(err) || errors.Is(err, errMoved) || errors.Is(ctx.Err(), context.Canceled)
	if !blameless {
		outcome = health.Failed
	}
	c.failed = append(c.failed, chosen.Server)
	return fmt.Errorf("%s on %s: %w", c.partition, chosen.Instance, err)
}

// admitOne begins a call on a random server, and on an ejected one only as its probe
// or for want of another.
func admitOne(servers []*server) (*server, health.Call) {
	order := rand.Perm(len(servers))
	for _, i := range order {
		if call, admitted := servers[i].health.Begin(false); admitted {
			return servers[i], call
		}
	}
	forced := servers[order[0]]
	call, _ := forced.health.Begin(true)
	return forced, call
}

// sendUntilMoved returns errMoved if it cancelled the request.
func (c *keyedCall) sendUntilMoved(ctx context.Context, to Server, send sendFunc) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel(nil)

	watcher.Go(func() {
		if c.awaitMove(ctx, to) {
			cancel(errMoved)
		}
	})

	err := send(ctx, to)
	if err != nil && !isAbort(err) && errors.Is(context.Cause(ctx), errMoved) {
		return errMoved
	}
	return err
}

// awaitMove reports true once a server has lost the state and there is a holder to ask,
// and false if ctx ends first. While there is no holder, the old one may as well finish.
// The new one may be the same instance after a restart, whose old connection is dead.
func (c *keyedCall) awaitMove(ctx context.Context, from Server) bool {
	lost := false
	for {
		s := c.router.state.Load()
		var holders []Server
		if resource, err := s.resource(c.resource); err == nil {
			holders = slices.Collect(resource.Replicas(c.partition, c.state).All())
		}
		lost = lost || !slices.Contains(holders, from)
		if lost && len(holders) > 0 {
			return true
		}
		select {
		case <-s.replaced:
		case <-ctx.Done():
			return false
		}
	}
}

// pause waits until the timer fires, or lookup would no longer return these holders.
// Other changes to the cluster do not end it, or a busy cluster would undo the backoff.
func (c *keyedCall) pause(ctx context.Context, holders []*server, timer <-chan time.Time) {
	c.failed = nil
	for {
		s := c.router.state.Load()
		resource, err := s.resource(c.resource)
		if err != nil || resource.inState(c.state).disabled {
			return
		}
		if !slices.Equal(holders, resource.Lookup(c.key, c.state).records()) {
			return
		}
		select {
		case <-s.replaced:
		case <-timer:
			return
		case <-ctx.Done():
			return
		}
	}
}
