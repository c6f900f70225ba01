package helixtest

import "github.com/strand/strand/internal/zk/zkserver"

// A Quota is ZooKeeper's hard limits on a node and all that lies under it. A limit of 0 is none.
type Quota struct {
	Nodes int // how many nodes, the top one included
	Bytes int // how much data in all of them
}

// SetQuota limits a subtree, as "setquota -N -B" does on a ZooKeeper that enforces quotas. A
// client's write fails with [helix.ErrDenied] if it adds a node, or changes the size of one, and
// would leave the subtree past that limit. The zero Quota takes the limits away.
func (s *Server) SetQuota(path string, limit Quota) error {
	return s.zk.SetQuota(path, zkserver.Quota(limit))
}
