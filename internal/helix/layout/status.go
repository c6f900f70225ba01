package layout

import "github.com/strand/strand/helix"

// Statuses is the directory of the record, named for the cluster, in which the leader
// tells how far a pause or a freeze has come. Helix makes it on demand.
const Statuses helix.Path = "STATUS"
