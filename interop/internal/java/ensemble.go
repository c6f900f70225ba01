//go:build interop

package java

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
)

const ensembleSize = 3

// An Ensemble is three ZooKeeper servers. A member gives up on a silent leader
// or follower after five seconds; zoo.cfg's syncLimit sets that, in 200 ms ticks.
type Ensemble struct {
	Members []*ZooKeeper
}

type memberPorts struct{ quorum, election string }

// StartEnsemble starts an ensemble and returns once every member serves.
func StartEnsemble(ctx context.Context, opts ...Option) (*Ensemble, error) {
	e := &Ensemble{}
	if err := e.start(ctx, newOptions(opts)); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

func (e *Ensemble) start(ctx context.Context, o options) error {
	var ports [ensembleSize]memberPorts
	for i := range ports {
		quorum, err1 := freePort()
		election, err2 := freePort()
		if err := errors.Join(err1, err2); err != nil {
			return err
		}
		ports[i] = memberPorts{quorum: quorum, election: election}
	}
	for i := range ports {
		member, err := launchZooKeeper(ctx, o, i+1, memberList(i, ports[:], o))
		if err != nil {
			return err
		}
		e.Members = append(e.Members, member)
	}
	return e.AwaitServing(ctx)
}

// memberList is the ensemble as one member's zoo.cfg describes it.
func memberList(self int, ports []memberPorts, o options) map[string]string {
	list := map[string]string{}
	for i, p := range ports {
		addr := net.JoinHostPort(loopback, p.quorum)
		if i != self {
			addr = o.quorumRoute(self, i, addr)
		}
		list[fmt.Sprintf("server.%d", i+1)] = addr + ":" + p.election
	}
	return list
}

// Addr is the connect string that names every member.
func (e *Ensemble) Addr() string {
	var addrs []string
	for _, member := range e.Members {
		addrs = append(addrs, member.Addr())
	}
	return strings.Join(addrs, ",")
}

// AwaitServing returns once every member accepts sessions.
func (e *Ensemble) AwaitServing(ctx context.Context) error {
	for _, member := range e.Members {
		if err := member.AwaitServing(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Leader waits until a member leads, and returns it.
func (e *Ensemble) Leader(ctx context.Context) (*ZooKeeper, error) {
	var leader *ZooKeeper
	err := Poll(ctx, func() error {
		for _, member := range e.Members {
			if mode, _ := member.Mode(ctx); mode == "leader" {
				leader = member
				return nil
			}
		}
		return fmt.Errorf("no leader among %s", e.Addr())
	})
	return leader, err
}

// Restart takes the whole ensemble down and brings it back. Sessions survive it.
func (e *Ensemble) Restart(ctx context.Context) error {
	for _, member := range e.Members {
		member.Kill()
	}
	for _, member := range e.Members {
		if err := member.Relaunch(ctx); err != nil {
			return err
		}
	}
	return e.AwaitServing(ctx)
}

// Stderr is the end of what each member has printed.
func (e *Ensemble) Stderr() string {
	var all []byte
	for _, member := range e.Members {
		if text := member.Stderr(); text != "" {
			all = fmt.Appendf(all, "member %s:\n%s\n", member.Addr(), text)
		}
	}
	return string(all)
}

// Close kills every member and removes its data. It is safe to repeat.
func (e *Ensemble) Close() error {
	var errs []error
	for _, member := range e.Members {
		errs = append(errs, member.Close())
	}
	return errors.Join(errs...)
}
