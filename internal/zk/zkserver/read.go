package zkserver

import (
	"cmp"

	"github.com/strand/strand/internal/zk/zkwire"
)

// read runs a read request and returns the body of its reply. ZooKeeper does not validate the
// path of a read: a bad one is just not found.
func (t *tree) read(who *caller, req *request) (zkwire.Buffer, zkwire.Code) {
	var body zkwire.Buffer
	if req.op == zkwire.OpSync {
		return body.Text(req.path), zkwire.OK
	}
	perms := int32(zkwire.PermRead)
	if req.op == zkwire.OpGetACL {
		perms |= zkwire.PermAdmin
	}
	n := t.nodes[req.path]
	if code := access(who, perms, n); code != zkwire.OK {
		return nil, code
	}
	switch req.op {
	case zkwire.OpGetData:
		return body.Bytes(n.data).Stat(n.stat), zkwire.OK
	case zkwire.OpGetChildren:
		return body.Texts(n.childNames()), zkwire.OK
	case zkwire.OpGetChildren2:
		return body.Texts(n.childNames()).Stat(n.stat), zkwire.OK
	case zkwire.OpGetACL:
		return body.ACL(who.visible(n.acl)).Stat(n.stat), zkwire.OK
	default:
		return body.Stat(n.stat), zkwire.OK
	}
}

// readMany lets each read fail on its own, and sets no watch.
func (t *tree) readMany(who *caller, ops []request) zkwire.Buffer {
	const aroundTheData = 96 // a header, a length and a stat take less
	size := zkwire.MultiHeaderSize
	for i := range ops {
		size += aroundTheData
		if n := t.nodes[ops[i].path]; n != nil {
			size += len(n.data)
		}
	}
	results := make(zkwire.Buffer, 0, size)
	for i := range ops {
		n := t.nodes[ops[i].path]
		code := cmp.Or(ops[i].refusal, access(who, zkwire.PermRead, n))
		if code == zkwire.OK {
			results = results.MultiHeader(zkwire.OpGetData, code).Bytes(n.data).Stat(n.stat)
		} else {
			results = results.MultiHeader(zkwire.OpError, code).Int(int32(code))
		}
	}
	return results.MultiEnd()
}
