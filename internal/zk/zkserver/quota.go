package zkserver

import (
	"fmt"
	"time"

	"github.com/strand/strand/internal/zk/zkwire"
)

// The nodes in which ZooKeeper keeps the quota of a path, in quotaRoot followed by that path.
const (
	quotaRoot  = "/zookeeper/quota"
	limitsNode = "/zookeeper_limits"
	usageNode  = "/zookeeper_stats"
)

// A Quota is the hard limits on a node and all that lies under it. A limit of 0 is none.
type Quota struct{ Nodes, Bytes int }

// A subtreeQuota is a quota, and how much of it the last transaction has left in use.
type subtreeQuota struct{ limit, used Quota }

// SetQuota limits a subtree, as "setquota -N -B" does on a ZooKeeper that enforces quotas. The
// zero Quota takes the limits away. Quotas must not lie within each other.
func (s *Server) SetQuota(path string, limit Quota) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !validPath(path) || path == "/" {
		return fmt.Errorf("%q is not a path that can have a quota", path)
	}
	tx := s.tree.begin(time.Now())
	defer s.publish(tx)
	if limit == (Quota{}) {
		if s.tree.quotas[path] != nil {
			delete(s.tree.quotas, path)
			tx.removeAll(quotaRoot + path)
		}
		return nil
	}
	s.tree.quotas[path] = &subtreeQuota{limit: limit}
	text := "count=-1,bytes=-1="
	if limit.Bytes > 0 {
		text += fmt.Sprintf(";byteHardLimit=%d", limit.Bytes)
	}
	if limit.Nodes > 0 {
		text += fmt.Sprintf(";countHardLimit=%d", limit.Nodes)
	}
	if err := tx.put(Node{Path: quotaRoot + path + limitsNode, Data: []byte(text)}); err != nil {
		return err
	}
	return tx.put(Node{Path: quotaRoot + path + usageNode})
}

// checkQuota judges an operation by what it adds. As in ZooKeeper, the earlier operations of its
// multi are not counted, and a write that shrinks a node is refused if that is not enough.
func (t *tree) checkQuota(path string, added Quota) zkwire.Code {
	for ; path != "/" && len(t.quotas) > 0; path, _ = split(path) {
		q := t.quotas[path]
		if q == nil {
			continue
		}
		tooMany := added.Nodes != 0 && q.limit.Nodes > 0 && q.used.Nodes+added.Nodes > q.limit.Nodes
		tooLarge := added.Bytes != 0 && q.limit.Bytes > 0 && q.used.Bytes+added.Bytes > q.limit.Bytes
		if tooMany || tooLarge {
			return zkwire.QuotaExceeded
		}
	}
	return zkwire.OK
}

// countQuotas follows each transaction. As in ZooKeeper, the node that shows a quota's use
// changes without an event or a new version.
func (t *tree) countQuotas() {
	for path, q := range t.quotas {
		q.used = t.usage(path)
		if n := t.nodes[quotaRoot+path+usageNode]; n != nil {
			n.data = fmt.Appendf(nil, "count=%d,bytes=%d", q.used.Nodes, q.used.Bytes)
			n.stat.DataLength = int32(len(n.data))
		}
	}
}

func (t *tree) usage(path string) Quota {
	n := t.nodes[path]
	if n == nil {
		return Quota{}
	}
	used := Quota{Nodes: 1, Bytes: len(n.data)}
	for name := range n.children {
		below := t.usage(join(path, name))
		used.Nodes += below.Nodes
		used.Bytes += below.Bytes
	}
	return used
}
