package zkserver

import (
	"slices"

	"github.com/strand/strand/internal/zk/zkwire"
)

// hello is the first packet of a connection.
type hello struct {
	lastZxid      int64
	timeoutMillis int32
	session       int64 // 0 asks for a new one
	password      []byte
	readOnlyField bool // old clients neither send the field nor expect it back
}

func parseHello(packet []byte) (hello, bool) {
	r := zkwire.NewReader(packet)
	r.Int() // protocol version
	h := hello{lastZxid: r.Long(), timeoutMillis: r.Int(), session: r.Long(), password: r.Bytes()}
	h.readOnlyField = r.Len() > 0
	return h, !r.Short()
}

func (h hello) reply(timeoutMillis int32, session int64, password []byte) zkwire.Buffer {
	b := zkwire.Buffer{}.Int(0).Int(timeoutMillis).Long(session).Bytes(password)
	if h.readOnlyField {
		return b.Bool(false)
	}
	return b
}

// A request is any later packet, or one operation of a multi. Its op says which fields are used.
type request struct {
	xid     int32
	op      zkwire.Op
	path    string
	data    []byte // of a node, or credentials
	acl     []zkwire.ACL
	flags   int32
	version int32
	watch   bool
	scheme  string
	ops     []request
	restore *restoredWatches

	refusal zkwire.Code // if not OK, the answer to give instead of running the request
}

// restoredWatches are the watches that a client held on its previous connection.
type restoredWatches struct {
	since                  int64
	data, exists, children []string
}

// parseRequest fails only on a packet without a header. A bad body becomes the request's refusal.
func parseRequest(packet []byte) (request, bool) {
	r := zkwire.NewReader(packet)
	req := request{xid: r.Int(), op: zkwire.Op(r.Int())}
	if r.Short() {
		return request{}, false
	}
	if !known(req.op) {
		req.refusal = zkwire.Unimplemented
		return req, true
	}
	req.parseBody(r)
	if r.Short() {
		req.refusal = zkwire.MarshallingError
	}
	return req, true
}

func (req *request) parseBody(r *zkwire.Reader) {
	switch req.op {
	case zkwire.OpCreate, zkwire.OpCreate2:
		req.path, req.data, req.acl, req.flags = r.Text(), r.Bytes(), r.ACL(), r.Int()
	case zkwire.OpDelete, zkwire.OpCheck:
		req.path, req.version = r.Text(), r.Int()
	case zkwire.OpSetData:
		req.path, req.data, req.version = r.Text(), r.Bytes(), r.Int()
	case zkwire.OpSetACL:
		req.path, req.acl, req.version = r.Text(), r.ACL(), r.Int()
	case zkwire.OpExists, zkwire.OpGetData, zkwire.OpGetChildren, zkwire.OpGetChildren2:
		req.path, req.watch = r.Text(), r.Bool()
	case zkwire.OpGetACL, zkwire.OpSync:
		req.path = r.Text()
	case zkwire.OpMulti:
		req.parseMulti(r, zkwire.OpCreate, zkwire.OpCreate2, zkwire.OpDelete, zkwire.OpSetData, zkwire.OpCheck)
	case zkwire.OpMultiRead:
		req.parseMulti(r, zkwire.OpGetData)
	case zkwire.OpAuth:
		r.Int() // a type that ZooKeeper does not use
		req.scheme, req.data = r.Text(), r.Bytes()
	case zkwire.OpSetWatches:
		req.restore = &restoredWatches{since: r.Long(), data: r.Texts(), exists: r.Texts(), children: r.Texts()}
	case zkwire.OpPing, zkwire.OpClose:
	default:
		req.refusal = zkwire.Unimplemented
	}
}

func (req *request) parseMulti(r *zkwire.Reader, allowed ...zkwire.Op) {
	for op, more := r.MultiHeader(); more; op, more = r.MultiHeader() {
		if !slices.Contains(allowed, op) {
			req.refusal = zkwire.Unimplemented
			return
		}
		part := request{op: op}
		part.parseBody(r)
		req.ops = append(req.ops, part)
	}
}

// known reports whether ZooKeeper takes op as a request, whether or not this server implements it.
// It hangs up after any other, and that includes a check outside a multi.
func known(op zkwire.Op) bool {
	const whoAmI = 107 // the end of the second range
	return op == zkwire.OpClose ||
		zkwire.OpCreate <= op && op <= zkwire.OpMultiRead && op != zkwire.OpCheck ||
		zkwire.OpAuth <= op && op <= whoAmI
}

func isRead(op zkwire.Op) bool {
	switch op {
	case zkwire.OpExists, zkwire.OpGetData, zkwire.OpGetChildren, zkwire.OpGetChildren2, zkwire.OpGetACL, zkwire.OpSync, zkwire.OpMultiRead:
		return true
	default:
		return false
	}
}

func isWrite(op zkwire.Op) bool {
	switch op {
	case zkwire.OpCreate, zkwire.OpCreate2, zkwire.OpDelete, zkwire.OpSetData, zkwire.OpSetACL, zkwire.OpMulti:
		return true
	default:
		return false
	}
}
