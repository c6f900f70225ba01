package zkserver

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/strand/strand/internal/zk/zkwire"
)

// The checks in this file are in ZooKeeper's order, which decides the error when several apply.

// The flags of a create are a mode. The four that are supported come first, and then those of
// container and TTL nodes.
const (
	lastSupportedMode = zkwire.Ephemeral | zkwire.Sequential
	lastCreateMode    = 6
)

// write runs a write request and returns the body of its reply. A failure changes nothing.
func (tx *txn) write(who *caller, req *request) (zkwire.Buffer, zkwire.Code) {
	if req.refusal != zkwire.OK {
		return nil, req.refusal
	}
	switch req.op {
	case zkwire.OpCreate, zkwire.OpCreate2:
		return tx.create(who, req)
	case zkwire.OpDelete:
		return nil, tx.delete(who, req)
	case zkwire.OpSetData:
		return tx.setData(who, req)
	case zkwire.OpSetACL:
		return tx.setACL(who, req)
	case zkwire.OpCheck:
		_, code := tx.atVersion(who, zkwire.PermRead, req)
		return nil, code
	default:
		return tx.multi(who, req.ops), zkwire.OK
	}
}

func (tx *txn) create(who *caller, req *request) (zkwire.Buffer, zkwire.Code) {
	if req.flags < 0 || req.flags > lastCreateMode || !splittable(req.path) {
		return nil, zkwire.BadArguments
	}
	if req.flags > lastSupportedMode {
		return nil, zkwire.Unimplemented
	}
	acl, ok := who.resolve(req.acl)
	if !ok {
		return nil, zkwire.InvalidACL
	}
	path := req.path
	parent := tx.parent(path)
	if code := access(who, zkwire.PermCreate, parent); code != zkwire.OK {
		return nil, code
	}
	if req.flags&zkwire.Sequential != 0 {
		path = fmt.Sprintf("%s%010d", path, parent.created)
	}
	switch {
	case !validPath(path):
		return nil, zkwire.BadArguments
	case tx.nodes[path] != nil:
		return nil, zkwire.NodeExists
	case parent.stat.Owner != 0:
		return nil, zkwire.NoChildrenForEphemerals
	}
	if code := tx.checkQuota(path, Quota{Nodes: 1, Bytes: len(req.data)}); code != zkwire.OK {
		return nil, code
	}
	var owner int64
	if req.flags&zkwire.Ephemeral != 0 {
		owner = who.session
	}
	// Without the copy, a small node would keep the whole packet of its multi alive.
	n := tx.add(path, bytes.Clone(req.data), acl, owner)
	if req.op == zkwire.OpCreate2 {
		return zkwire.Buffer{}.Text(path).Stat(n.stat), zkwire.OK
	}
	return zkwire.Buffer{}.Text(path), zkwire.OK
}

func (tx *txn) delete(who *caller, req *request) zkwire.Code {
	if !splittable(req.path) || reserved(req.path) {
		return zkwire.BadArguments
	}
	if code := access(who, zkwire.PermDelete, tx.parent(req.path)); code != zkwire.OK {
		return code
	}
	n := tx.nodes[req.path]
	switch {
	case n == nil:
		return zkwire.NoNode
	case !versionMatches(req.version, n.stat.Version):
		return zkwire.BadVersion
	case len(n.children) > 0:
		return zkwire.NotEmpty
	}
	tx.remove(req.path)
	return zkwire.OK
}

func (tx *txn) setData(who *caller, req *request) (zkwire.Buffer, zkwire.Code) {
	n, code := tx.atVersion(who, zkwire.PermWrite, req)
	if code == zkwire.OK || code == zkwire.BadVersion {
		added := Quota{Bytes: len(req.data) - len(tx.nodes[req.path].data)}
		code = cmp.Or(tx.checkQuota(req.path, added), code)
	}
	if code != zkwire.OK {
		return nil, code
	}
	tx.update(req.path, bytes.Clone(req.data))
	return zkwire.Buffer{}.Stat(n.stat), zkwire.OK
}

func (tx *txn) setACL(who *caller, req *request) (zkwire.Buffer, zkwire.Code) {
	if !validPath(req.path) {
		return nil, zkwire.BadArguments
	}
	acl, ok := who.resolve(req.acl)
	if !ok {
		return nil, zkwire.InvalidACL
	}
	n := tx.nodes[req.path]
	if code := access(who, zkwire.PermAdmin, n); code != zkwire.OK {
		return nil, code
	}
	if !versionMatches(req.version, n.stat.Aversion) {
		return nil, zkwire.BadVersion
	}
	tx.save(n)
	n.acl = acl
	n.stat.Aversion++
	return zkwire.Buffer{}.Stat(n.stat), zkwire.OK
}

// multi reports a failure in the body of the reply. The reply's own code is OK either way.
func (tx *txn) multi(who *caller, ops []request) zkwire.Buffer {
	var results zkwire.Buffer
	for i := range ops {
		body, code := tx.write(who, &ops[i])
		if code != zkwire.OK {
			tx.rollback()
			return multiFailure(len(ops), i, code)
		}
		results = append(results.MultiHeader(ops[i].op, zkwire.OK), body...)
	}
	return results.MultiEnd()
}

func multiFailure(count, culprit int, cause zkwire.Code) zkwire.Buffer {
	var results zkwire.Buffer
	for i := range count {
		code := zkwire.OK
		if i == culprit {
			code = cause
		} else if i > culprit {
			code = zkwire.NotTried
		}
		results = results.MultiHeader(zkwire.OpError, code).Int(int32(code))
	}
	return results.MultiEnd()
}

// atVersion returns the node that req names, if the caller has perm on it and knows its version.
func (t *tree) atVersion(who *caller, perm int32, req *request) (*node, zkwire.Code) {
	if !validPath(req.path) {
		return nil, zkwire.BadArguments
	}
	n := t.nodes[req.path]
	if code := access(who, perm, n); code != zkwire.OK {
		return nil, code
	}
	if !versionMatches(req.version, n.stat.Version) {
		return nil, zkwire.BadVersion
	}
	return n, zkwire.OK
}

func access(who *caller, perms int32, n *node) zkwire.Code {
	switch {
	case n == nil:
		return zkwire.NoNode
	case !who.may(perms, n.acl):
		return zkwire.NoAuth
	default:
		return zkwire.OK
	}
}

func versionMatches(expected, actual int32) bool {
	return expected == zkwire.AnyVersion || expected == actual
}
