package participant_test

import (
	"context"
	"fmt"
	"log"
	"sync"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/participant"
)

// load carries out OFFLINE to SLAVE.
func load(ctx context.Context, t participant.Transition, disk *disk) error {
	location, err := t.Locate(ctx)
	if err != nil {
		return err
	}
	switch {
	case len(location.Peers) > 0 && location.Peers[0].Serving:
		if err := disk.catchUp(ctx, t.Partition, location.Peers[0].Address()); err != nil {
			// The peer may just have died, which is no reason for this replica to be in ERROR.
			return fmt.Errorf("%w: %w", participant.ErrCancelled, err)
		}
		return nil
	case location.New:
		return disk.create(t.Partition)
	case !disk.has(t.Partition):
		return participant.ErrNoData // Another holder is tried.
	case location.Current:
		return disk.open(t.Partition)
	default:
		return participant.ErrCancelled // The copy is old. Keep it, and be asked again.
	}
}

// A disk stands for an instance's storage.
type disk struct{ partitions sync.Map }

func (d *disk) has(partition string) bool {
	_, ok := d.partitions.Load(partition)
	return ok
}

func (d *disk) create(partition string) error { return d.note(partition, "starts empty") }
func (d *disk) open(partition string) error   { return d.note(partition, "is opened from disk") }

func (d *disk) catchUp(_ context.Context, partition, address string) error {
	return d.note(partition, "is copied from "+address)
}

func (d *disk) note(partition, what string) error {
	d.partitions.Store(partition, true)
	_, err := fmt.Println(partition, what)
	return err
}

func ExampleTransition_Locate() {
	ctx := context.Background()
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	cluster, err := helixtest.StartCluster(ctx)
	must(err)
	defer cluster.Close()
	start := func(id string, disk *disk) *participant.Participant {
		p, err := participant.New(cluster.Helix(), id,
			participant.WithModel("MasterSlave", func(ctx context.Context, t participant.Transition) error {
				if t.From == helix.Offline && t.To == helix.Slave {
					return load(ctx, t, disk)
				}
				return nil
			}))
		must(err)
		must(p.Start(ctx))
		must(cluster.WaitConverged(ctx))
		return p
	}

	firstDisk := new(disk)
	first := start("db1_7000", firstDisk)
	must(cluster.Admin().AddResource(ctx, "users", "MasterSlave", helix.SemiAuto,
		admin.WithReplicas(1), admin.WithPreference("users_0", "db1_7000")))
	must(cluster.WaitConverged(ctx))

	must(first.Leave(ctx, nil))
	defer start("db1_7000", firstDisk).Close()

	defer start("db2_7000", new(disk)).Close()
	must(cluster.Admin().UpdateResource(ctx, "users", admin.WithPreference("users_0", "db2_7000")))
	must(cluster.WaitConverged(ctx))
	// Output:
	// users_0 starts empty
	// users_0 is opened from disk
	// users_0 is copied from db1:7000
}
