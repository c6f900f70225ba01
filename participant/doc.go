// Package participant makes a Go program an instance of a Helix cluster, beside
// Java participants and under any controller. The controller assigns it replicas
// and moves them between states; the program supplies a handler for that:
//
//	p, err := participant.New(client.Cluster("east"), "db1_7000",
//		participant.WithModel("MasterSlave", func(ctx context.Context, t participant.Transition) error {
//			return store.Become(ctx, t.Partition, t.To)
//		}))
//	err = p.Start(ctx)
//	defer p.Close()
//
// Each participant has a ZooKeeper session of its own, and a process may run any
// number of them.
//
// # Data
//
// A service is taken to keep its data on its own disk, unless it declares
// [WithRebuildable]. Strand's controller then records which instances hold a current
// copy of each partition, and lets only such a copy, or one made from it, serve. A
// handler that loads a replica calls [Transition.Locate] to learn whether to start
// empty, open its own copy or copy from a [Peer], and returns [ErrNoData] if it can do
// none of them. A leader acknowledges a write once every peer has it.
//
// Java's controller keeps no such record. A [Location] then still names the peers and
// tells a new partition from a lost one, but cannot tell that a copy is stale.
//
// # Restarts
//
// [Participant.Leave] hands the instance's top states to others, turns routers away,
// drains and closes, under either kind of controller. [WithReadiness] keeps routers
// away from the next process until its replicas are loaded.
//
// # Order
//
// A partition has one transition at a time; different partitions' run
// concurrently, on a bounded number of workers. A new state is stored before, or
// with, the deletion of the message that asked for it. States that change
// together are stored in one write. A write whose reply is lost is looked for
// before it is repeated.
//
// Resources take turns for the workers, so a backlog of one holds up no other. While a
// large resource has transitions left, its results are gathered between writes: for about
// 20 ms at 5,000 partitions, and a second at most. A promotion, an error, a change out
// of the top state and the unloading of a replica are stored at once.
//
// # Disconnection
//
// While ZooKeeper is out of reach, replicas keep their state and handlers run on.
// Their results are stored when the session resumes. Only a [Lease] runs out,
// which is how a master knows to stop before another can be promoted.
//
// # Expiry
//
// When the session expires, or someone deletes the live node, handlers' contexts
// end. Each replica falls back to its initial state through [WithReset] once its own
// handlers have returned, and the participant then joins again under a new session. It
// keeps trying until it is closed, and [Participant.Status] tells how that goes.
// An instance that the controller has frozen keeps its states through an expiry,
// if the freeze still stands when it returns. One that an operator has force-killed
// stays out; see [ErrKilled].
//
// # Faults of callbacks
//
// A callback that panics, calls runtime.Goexit or returns a nil pointer as its error has
// failed, and no more. One that does not return is given up on, and holds up only its own
// replica; see [WithStopTimeout].
package participant
