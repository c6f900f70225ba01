// Package admin creates and changes clusters, instances and resources, and
// answers two questions of every deployment: has the cluster converged, and may
// this instance stop? It works alike under Java's controller and Strand's.
//
//	a := admin.New(client.Cluster("east"))
//	err := a.CreateCluster(ctx, admin.WithAutoJoin())
//	err = a.AddResource(ctx, "orders", "MasterSlave", helix.FullAuto,
//		admin.WithPartitions(64), admin.WithReplicas(3))
//	err = a.WaitConverged(ctx, "orders")
//
// # Preview and consent
//
// A change is first worked out as records, and checked. The controller's planner is then
// run on the result. If a partition would lose its last copy or its service, or keys would
// move away from their data, nothing is written, and the error is an [ErrNeedsConsent].
// [Admin.Allowing] gives that consent. A method whose whole purpose is the harm, such as
// [Admin.DropResource], needs none. [Admin.DryRun] shows what any calls would do:
//
//	preview, err := a.DryRun(ctx, func(a *admin.Admin) error {
//		return a.DisableInstance(ctx, "a_7001", "new disk")
//	})
//
// # Promises
//
// Every change is a versioned read-modify-write: it starts again if another
// writer came between, keeps the fields that it does not know, and writes
// nothing if nothing differs. A change is one ZooKeeper transaction unless it is
// too large for one, or its method says otherwise. A drop that was cut short is
// finished by repeating it.
//
// Dropping a live instance, a cluster with live members or a state model in use is
// an [ErrInUse]. Dropping a resource, a table or a segment is how its replicas are
// taken down, and is not refused.
//
// Calls wait through disconnections and expiries until their context ends, and
// look for a write whose reply was lost before repeating it, as package helix
// describes. A change that is cut between its transactions goes on where it was.
// An [Admin] is safe for concurrent use.
//
// [CheckConverged] and [CheckStop] are the decisions alone, as functions of a
// snapshot, for callers that already have one.
package admin
