package zkserver

import (
	"slices"

	"github.com/strand/strand/internal/zk/zkwire"
)

// A request is any packet after the handshake, or one operation of a multi.
// Its op says which fields are used.
type request struct {
	xid     int32
	op      zkwire.Op
	path    string
	data    []byte // of a node, or credentials, or a token
	acl     []zkwire.ACL
	flags   int32 // of a create, or the mode of a watch to add, or the type of those to remove
	version int32
	watch   bool
	scheme  string
	ops     []request
	restore *zkwire.SetWatches

	refusal zkwire.Code // if not OK, the answer to give instead of running the request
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
		req.path = r.Text()
		req.data = r.Bytes()
		req.acl = r.ACL()
		req.flags = r.Int()
	case zkwire.OpDelete, zkwire.OpCheck:
		req.path = r.Text()
		req.version = r.Int()
	case zkwire.OpSetData:
		req.path = r.Text()
		req.data = r.Bytes()
		req.version = r.Int()
	case zkwire.OpSetACL:
		req.path = r.Text()
		req.acl = r.ACL()
		req.version = r.Int()
	case zkwire.OpExists, zkwire.OpGetData, zkwire.OpGetChildren, zkwire.OpGetChildren2:
		req.path = r.Text()
		req.watch = r.Bool()
	case zkwire.OpGetACL, zkwire.OpSync:
		req.path = r.Text()
	case zkwire.OpMulti:
		req.parseMulti(r, zkwire.OpCreate, zkwire.OpCreate2, zkwire.OpDelete, zkwire.OpSetData, zkwire.OpCheck)
	case zkwire.OpMultiRead:
		req.parseMulti(r, zkwire.OpGetData)
	case zkwire.OpAuth:
		r.Int() // a type that ZooKeeper does not use
		req.scheme = r.Text()
		req.data = r.Bytes()
	case zkwire.OpSASL:
		req.data = r.Bytes()
	case zkwire.OpSetWatches:
		req.restore = new(r.SetWatches())
	case zkwire.OpAddWatch, zkwire.OpRemoveWatches:
		req.path = r.Text()
		req.flags = r.Int()
	case zkwire.OpPing, zkwire.OpClose:
	default:
		req.refusal = zkwire.Unimplemented
	}
}

func (req *request) parseMulti(r *zkwire.Reader, allowed ...zkwire.Op) {
	for {
		op, more := r.MultiHeader()
		if !more {
			return
		}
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
	inFirstRange := zkwire.OpCreate <= op && op <= zkwire.OpMultiRead && op != zkwire.OpCheck
	inSecondRange := zkwire.OpAuth <= op && op <= whoAmI
	return inFirstRange || inSecondRange || op == zkwire.OpClose
}

// cameWith36 reports whether op is one of ours that ZooKeeper 3.5 does not know.
func cameWith36(op zkwire.Op) bool { return op == zkwire.OpMultiRead || op == zkwire.OpAddWatch }

func isRead(op zkwire.Op) bool {
	switch op {
	case zkwire.OpExists, zkwire.OpGetData, zkwire.OpGetChildren, zkwire.OpGetChildren2,
		zkwire.OpGetACL, zkwire.OpSync, zkwire.OpMultiRead:
		return true
	default:
		return false
	}
}

func isListing(op zkwire.Op) bool { return op == zkwire.OpGetChildren || op == zkwire.OpGetChildren2 }

func isWrite(op zkwire.Op) bool {
	switch op {
	case zkwire.OpCreate, zkwire.OpCreate2, zkwire.OpDelete, zkwire.OpSetData, zkwire.OpSetACL, zkwire.OpMulti:
		return true
	default:
		return false
	}
}
