package zksuite

import (
	"fmt"

	"github.com/strand/strand/internal/zk/zkwire"
)

type request struct {
	op   zkwire.Op
	body zkwire.Buffer
}

func (r request) String() string { return fmt.Sprintf("op %d %.400q", r.op, []byte(r.body)) }

func withPath(path string) zkwire.Buffer { return zkwire.Buffer{}.Text(path) }

func create(path string, data []byte, flags int32) request {
	return request{op: zkwire.OpCreate, body: withPath(path).Bytes(data).ACL(zkwire.OpenACL()).Int(flags)}
}

func create2(path string, data []byte, flags int32) request {
	return request{op: zkwire.OpCreate2, body: create(path, data, flags).body}
}

func createWithACL(path string, acl ...zkwire.ACL) request {
	return request{op: zkwire.OpCreate, body: withPath(path).Bytes(nil).ACL(acl).Int(0)}
}

func remove(path string, version int32) request {
	return request{op: zkwire.OpDelete, body: withPath(path).Int(version)}
}

func check(path string, version int32) request {
	return request{op: zkwire.OpCheck, body: withPath(path).Int(version)}
}

func set(path string, data []byte, version int32) request {
	return request{op: zkwire.OpSetData, body: withPath(path).Bytes(data).Int(version)}
}

func setACL(path string, version int32, acl ...zkwire.ACL) request {
	return request{op: zkwire.OpSetACL, body: withPath(path).ACL(acl).Int(version)}
}

func read(op zkwire.Op, path string) request {
	return request{op: op, body: withPath(path).Bool(false)}
}
func watch(op zkwire.Op, path string) request {
	return request{op: op, body: withPath(path).Bool(true)}
}
func getACL(path string) request   { return request{op: zkwire.OpGetACL, body: withPath(path)} }
func syncPath(path string) request { return request{op: zkwire.OpSync, body: withPath(path)} }

func auth(scheme, credentials string) request {
	return request{op: zkwire.OpAuth, body: zkwire.Buffer{}.Int(0).Text(scheme).Text(credentials)}
}

func setWatches(since int64, data, exists, children []string) request {
	body := zkwire.Buffer{}.Long(since).Texts(data).Texts(exists).Texts(children)
	return request{op: zkwire.OpSetWatches, body: body}
}

func watchTree(path string) request {
	const persistentRecursive = 1
	return request{op: zkwire.OpAddWatch, body: withPath(path).Int(persistentRecursive)}
}

func unwatch(path string, kind zkwire.WatchType) request {
	return request{op: zkwire.OpRemoveWatches, body: withPath(path).Int(int32(kind))}
}

func multi(ops ...request) request {
	var body zkwire.Buffer
	for _, op := range ops {
		body = append(body.MultiHeader(op.op, -1), op.body...)
	}
	return request{op: zkwire.OpMulti, body: body.MultiEnd()}
}

func anyone(perms int32) zkwire.ACL { return zkwire.ACL{Perms: perms, Scheme: "world", ID: "anyone"} }

// A result is the decoded body of a reply, or of one part of a multi's.
type result struct {
	Op       zkwire.Op
	Code     zkwire.Code // of a failed multi's part
	Path     string
	Data     []byte
	Children []string
	ACL      []zkwire.ACL
	Stat     zkwire.Stat
}

// results decodes the successful reply to a request of type op.
func results(op zkwire.Op, r *zkwire.Reader) []result {
	if op != zkwire.OpMulti {
		return []result{decode(op, r)}
	}
	var all []result
	for {
		op, more := r.MultiHeader()
		if !more {
			return all
		}
		all = append(all, decode(op, r))
	}
}

func decode(op zkwire.Op, r *zkwire.Reader) result {
	switch op {
	case zkwire.OpError:
		return result{Op: op, Code: zkwire.Code(r.Int())}
	case zkwire.OpCreate, zkwire.OpSync:
		return result{Op: op, Path: r.Text()}
	case zkwire.OpCreate2:
		return result{Op: op, Path: r.Text(), Stat: r.Stat()}
	case zkwire.OpExists, zkwire.OpSetData, zkwire.OpSetACL:
		return result{Op: op, Stat: r.Stat()}
	case zkwire.OpGetData:
		return result{Op: op, Data: r.Bytes(), Stat: r.Stat()}
	case zkwire.OpGetChildren:
		return result{Op: op, Children: r.Texts()}
	case zkwire.OpGetChildren2:
		return result{Op: op, Children: r.Texts(), Stat: r.Stat()}
	case zkwire.OpGetACL:
		return result{Op: op, ACL: r.ACL(), Stat: r.Stat()}
	default:
		return result{Op: op}
	}
}
