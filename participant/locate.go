package participant

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/participant/internal/locate"
	"github.com/strand/strand/participant/internal/replica"
)

// A Location says where a partition's data is, as one instance sees it.
//
// Under Strand's controller it comes from the record of holders. Under Java's, and for a
// partition that the record leaves out, it is worked out from what the instances report,
// which cannot tell a stale copy from a current one.
type Location struct {
	// New reports that the partition has no data anywhere, so a load starts empty.
	New bool
	// Current reports that this instance's copy is recorded as current, so a load may
	// open it with no peer. With no record it reports that the instance serves the
	// partition, or has done so and no peer does now.
	Current bool
	// Peers are the other instances that serve the partition, hold a current copy or
	// are being given one. The leader comes first, and then those that serve.
	//
	// A leader may acknowledge a write once every peer has it, since Strand's controller
	// promotes no other copy without loading it again. A leader that keeps this list
	// must add each later peer before that one takes its copy, from whichever source.
	//
	// With no record, the peers are only the live instances whose replicas are past
	// the initial state and not in ERROR.
	Peers []Peer
}

// A Peer is another instance that has a part in a partition.
type Peer struct {
	Instance string
	// Host and Port are from the instance's config. They are zero if that lacks them.
	Host string
	Port int
	// State is that of its replica, or "" if it is not live or has none.
	State string
	// Serving reports that it is live and in a state that serves, so it can be copied from.
	Serving bool
}

// Address returns the peer's "host:port".
func (p Peer) Address() string { return net.JoinHostPort(p.Host, strconv.Itoa(p.Port)) }

// Locate tells where a partition's data is. Its answer reflects all that was stored in
// ZooKeeper before the call, so it takes several round trips: call it for a load or when
// a peer fails, not for each request. Calls that overlap for one resource share reads.
//
// A record that cannot be read is an error, and never passes for a new partition. The
// error is a [helix.ErrNotFound] if there is no such resource, and a [helix.ErrNotReady]
// unless the participant is joined.
func (p *Participant) Locate(ctx context.Context, resource, partition string) (Location, error) {
	t, err := p.joined()
	if err != nil {
		return Location{}, fmt.Errorf("locate %s: %w", partition, err)
	}
	return locateWith(ctx, t.locator, resource, partition)
}

// Locate is [Participant.Locate] for the transition's partition. It fails for a
// Transition that no participant made.
func (t Transition) Locate(ctx context.Context) (Location, error) {
	if t.locator == nil {
		return Location{}, fmt.Errorf("locate %s: %w: the transition is not a handler's", t.Partition, helix.ErrInvalid)
	}
	return locateWith(ctx, t.locator, t.Resource, t.Partition)
}

func locateWith(ctx context.Context, locator *locate.Locator, resource, partition string) (Location, error) {
	if err := errors.Join(helix.CheckName(resource), checkPartition(partition)); err != nil {
		return Location{}, fmt.Errorf("locate %s: %w", partition, err)
	}
	found, err := locator.Locate(ctx, replica.Key{Resource: resource, Partition: partition})
	if err != nil {
		return Location{}, fmt.Errorf("locate %s: %w", partition, err)
	}
	location := Location{New: found.New, Current: found.Current}
	for _, peer := range found.Peers {
		location.Peers = append(location.Peers, Peer(peer))
	}
	return location, nil
}

func checkPartition(name string) error {
	if name == "" {
		return fmt.Errorf("%w: the partition is empty", helix.ErrInvalid)
	}
	return nil
}
