package zkconn

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/strand/strand/internal/zk/zkdriver"
)

// ZooKeeper keeps the quota of a path in two nodes, in quotaRoot followed by that path. They lie
// outside any chroot, and the second changes without an event.
const (
	quotaRoot  = "/zookeeper/quota"
	limitsNode = "zookeeper_limits"
	usageNode  = "zookeeper_stats"
)

// noLimit is how ZooKeeper writes a limit that is not set.
const noLimit = -1

// A Quota is the hard limits on a subtree. A server enforces them only if it runs with
// zookeeper.enforceQuota.
type Quota struct {
	// Path is the subtree's on the server, so with the chroot.
	Path         string
	Nodes, Bytes Allowance
}

// An Allowance is one limit of a quota, which is negative for none, and how much of it is used.
type Allowance struct{ Limit, Used int64 }

// Lacks reports whether there is no room for so much more.
func (a Allowance) Lacks(room int) bool { return a.Limit > noLimit && a.Used+int64(room) > a.Limit }

// String names the quota and its use.
func (q Quota) String() string {
	var uses []string
	if q.Nodes.Limit > noLimit {
		uses = append(uses, fmt.Sprintf("%d of %d nodes", q.Nodes.Used, q.Nodes.Limit))
	}
	if q.Bytes.Limit > noLimit {
		uses = append(uses, fmt.Sprintf("%d of %d bytes", q.Bytes.Used, q.Bytes.Limit))
	}
	return fmt.Sprintf("ZooKeeper's quota on %s (%s used)", q.Path, strings.Join(uses, " and "))
}

// Quotas returns the quotas with a hard limit that cover a subtree, or a part of it. Where
// there are none at all, that takes one request.
func (s *Session) Quotas(ctx context.Context, subtree string) ([]Quota, error) {
	return s.quotasFrom(ctx, "", s.link.root.add(subtree))
}

// quotasFrom searches from dir down. Both paths are the server's, with "" for its root.
func (s *Session) quotasFrom(ctx context.Context, dir, subtree string) ([]Quota, error) {
	var names []string
	err := s.call(ctx, func(conn *zkdriver.Conn) (err error) {
		names, _, err = conn.Children(ctx, quotaRoot+dir, false)
		return err
	})
	if err != nil {
		return nil, Ignore(failedTo("list", quotaRoot+dir, err), ErrNotFound)
	}
	if slices.Contains(names, limitsNode) { // Quotas do not lie within each other.
		return s.quotaOf(ctx, dir)
	}
	slices.Sort(names)
	var quotas []Quota
	for _, name := range names {
		child := dir + "/" + name
		if !within(child, subtree) && !within(subtree, child) {
			continue
		}
		below, err := s.quotasFrom(ctx, child, subtree)
		if err != nil {
			return nil, err
		}
		quotas = append(quotas, below...)
	}
	return quotas, nil
}

func within(node, dir string) bool {
	return node == dir || strings.HasPrefix(node, strings.TrimSuffix(dir, "/")+"/")
}

// quotaOf returns the quota of a path on the server, or none if it has only soft limits.
func (s *Session) quotaOf(ctx context.Context, dir string) ([]Quota, error) {
	var limits, usage []byte
	err := s.call(ctx, func(conn *zkdriver.Conn) (err error) {
		limits, _, err = conn.Get(ctx, path.Join(quotaRoot, dir, limitsNode), false)
		if err == nil {
			usage, _, err = conn.Get(ctx, path.Join(quotaRoot, dir, usageNode), false)
		}
		return err
	})
	if err != nil {
		return nil, Ignore(failedTo("get the quota of", dir, err), ErrNotFound)
	}
	q := Quota{
		Path:  dir,
		Nodes: Allowance{Limit: quotaNumber(limits, "countHardLimit"), Used: quotaNumber(usage, "count")},
		Bytes: Allowance{Limit: quotaNumber(limits, "byteHardLimit"), Used: quotaNumber(usage, "bytes")},
	}
	if q.Nodes.Limit <= noLimit && q.Bytes.Limit <= noLimit {
		return nil, nil
	}
	return []Quota{q}, nil
}

// quotaNumber reads one number of a text such as "count=-1,bytes=-1=;countHardLimit=40".
func quotaNumber(text []byte, name string) int64 {
	for pair := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == ',' || r == ';' }) {
		value, found := strings.CutPrefix(pair, name+"=")
		number, err := strconv.ParseInt(strings.TrimSuffix(value, "="), 10, 64)
		if found && err == nil {
			return number
		}
	}
	return noLimit
}

// NameQuota adds to an [ErrQuota] the one of some quotas that refused the write. ZooKeeper's
// answer does not say. Any other error is returned as it is.
func (s *Session) NameQuota(err error, quotas []Quota) error {
	call, ok := errors.AsType[*callError](err)
	if !ok || !errors.Is(err, ErrQuota) {
		return err
	}
	for _, q := range quotas {
		if within(s.link.root.add(call.path), q.Path) {
			return fmt.Errorf("%w: %v", err, q)
		}
	}
	return err
}

// Enforces reports whether the server enforces a quota of a subtree that lacks room for a node
// of some size. It asks by a transaction that creates one node twice, and so can never be
// applied. Where that tells nothing, as for a client that may not write there, the answer is yes.
func (s *Session) Enforces(ctx context.Context, q Quota, subtree string, size int) bool {
	dir := subtree
	if within(q.Path, s.link.root.add(subtree)) {
		dir = s.link.root.strip(q.Path)
	}
	create := CreateOp(path.Join(dir, "STRAND_PROBE"), make([]byte, size), Ephemeral)
	_, err := s.Multi(ctx, create, create)
	return !errors.Is(err, ErrExists)
}
