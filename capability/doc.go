// Package capability turns a feature on only when every instance can run it.
//
// Each build declares named capabilities with integer revisions, and its
// participant advertises them in its instance config, in the format of Apache
// Pinot's pull request 20058:
//
//	caps, err := capability.NewRegistry([]capability.Capability{{Name: "MV_AGGREGATE", Revision: 2}})
//	p, err := participant.New(cluster, id, participant.WithCapabilities(caps))
//
// Whoever sends work asks for the minimum. A router does so for each request;
// anything else uses a [Tracker]:
//
//	t, err := capability.NewTracker(spectator.New(cluster))
//	err = t.Start(ctx)
//	if t.Minimum(capability.Server, "MV_AGGREGATE") >= 2 { ... }
//
// # Unknown means no
//
// An instance's revision is 0 if its config is unread, unreadable or malformed,
// if the map was written by another build than the config names, or if a Strand
// participant wrote the map and the instance's live node does not confirm it.
// Minimums cover every configured instance, live or not. While ZooKeeper is out
// of reach revisions are kept for one session timeout, and then drop to 0.
//
// A reader learns of a rollback only after it has happened. To close that
// window, lower the gate first with a [Hold].
package capability
