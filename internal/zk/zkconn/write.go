package zkconn

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/go-zookeeper/zk"
)

const (
	requestHeader = 8 // xid and opcode
	multiHeader   = 9 // before each operation, and after the last
)

type opKind string

const (
	createOp opKind = "create"
	setOp    opKind = "set"
	deleteOp opKind = "delete"
	checkOp  opKind = "check"
)

// An Op is one step of a transaction.
type Op struct {
	kind    opKind
	path    string
	data    []byte
	version int32
	mode    Mode
}

// CreateOp creates a node.
func CreateOp(path string, data []byte, mode Mode) Op {
	return Op{kind: createOp, path: path, data: data, mode: mode}
}

// SetOp replaces a node's data.
func SetOp(path string, data []byte, version int32) Op {
	return Op{kind: setOp, path: path, data: data, version: version}
}

// DeleteOp deletes a node.
func DeleteOp(path string, version int32) Op { return Op{kind: deleteOp, path: path, version: version} }

// CheckOp requires that a node exists, at the given version.
func CheckOp(path string, version int32) Op { return Op{kind: checkOp, path: path, version: version} }

func (op Op) validate() error {
	if op.mode != Persistent && op.mode != Ephemeral {
		return fmt.Errorf("%w: unknown mode %d", ErrInvalid, op.mode)
	}
	return checkPath(op.path)
}

// size is op's encoded length. Strings and lists have a length prefix; numbers have four bytes.
func (e *ensemble) size(op Op) int {
	n := lengthSize + len(e.root.add(op.path)) + 4
	if op.kind == createOp || op.kind == setOp {
		n += lengthSize + len(op.data)
	}
	if op.kind == createOp {
		n += lengthSize
		for _, acl := range e.acl {
			n += 4 + lengthSize + len(acl.Scheme) + lengthSize + len(acl.ID)
		}
	}
	return n
}

// write sends op alone. The client encodes data late, maybe after the caller
// has given up and reused it, so every write works on a copy.
func (s *Session) write(ctx context.Context, op Op, request func(path string, data []byte) error) error {
	if err := op.validate(); err != nil {
		return &callError{string(op.kind), op.path, err}
	}
	data := bytes.Clone(op.data)
	return s.send(ctx, string(op.kind), op.path, requestHeader+s.link.size(op), func(full string) error {
		return request(full, data)
	})
}

// Create creates a node under an existing parent, with the configured ACL.
func (s *Session) Create(ctx context.Context, path string, data []byte, mode Mode) error {
	return s.write(ctx, CreateOp(path, data, mode), func(full string, data []byte) error {
		_, err := s.client.Create(full, data, int32(mode), s.link.acl)
		return err
	})
}

// Set replaces a node's data, if the node is at the given version.
func (s *Session) Set(ctx context.Context, path string, data []byte, version int32) (Stat, error) {
	var stat *zk.Stat
	err := s.write(ctx, SetOp(path, data, version), func(full string, data []byte) (err error) {
		stat, err = s.client.Set(full, data, version)
		return err
	})
	if err != nil {
		return Stat{}, err
	}
	return statOf(stat), nil
}

// Delete deletes a node without children, if it is at the given version.
func (s *Session) Delete(ctx context.Context, path string, version int32) error {
	return s.write(ctx, DeleteOp(path, version), func(full string, _ []byte) error {
		return s.client.Delete(full, version)
	})
}

// Fits returns how many leading ops fit in one Multi. It is 0 if the first alone is too large.
func (s *Session) Fits(ops ...Op) int {
	packet := requestHeader + multiHeader
	for i, op := range ops {
		if packet += multiHeader + s.link.size(op); packet > s.link.cfg.MaxPacket {
			return i
		}
	}
	return len(ops)
}

// Multi applies all of ops or none. It returns a Stat for each, filled in for
// sets only. If one operation is to blame, the error is a *MultiError; for a
// transaction that is too large, that is the first one that does not fit.
func (s *Session) Multi(ctx context.Context, ops ...Op) ([]Stat, error) {
	if len(ops) == 0 {
		return nil, nil
	}
	blame := func(i int, err error) error {
		return &MultiError{Index: i, Err: &callError{string(ops[i].kind), ops[i].path, err}}
	}
	// The client checks nothing here, and can panic on a transaction larger than its buffer.
	requests := make([]any, len(ops))
	packet := requestHeader + multiHeader
	for i, op := range ops {
		if err := op.validate(); err != nil {
			return nil, blame(i, err)
		}
		packet += multiHeader + s.link.size(op)
		if err := s.checkSize(packet); err != nil {
			return nil, blame(i, err)
		}
		requests[i] = s.link.request(op)
	}

	var results []zk.MultiResponse
	err := s.call(ctx, func() (err error) {
		if results, err = s.client.Multi(requests...); len(results) == len(requests) {
			return nil // the results tell more than err does
		}
		return err
	})
	if err != nil {
		return nil, &callError{"transaction on", ops[0].path, err}
	}
	// Operations before the culprit show no error, and those after it a meaningless one.
	if i := slices.IndexFunc(results, func(r zk.MultiResponse) bool { return r.Error != nil }); i >= 0 {
		return nil, blame(i, translate(results[i].Error))
	}
	stats := make([]Stat, len(results))
	for i, r := range results {
		stats[i] = statOf(r.Stat)
	}
	return stats, nil
}

// request returns op in the form that the client's Multi takes.
func (e *ensemble) request(op Op) any {
	path, data := e.root.add(op.path), bytes.Clone(op.data)
	switch op.kind {
	case createOp:
		return &zk.CreateRequest{Path: path, Data: data, Acl: e.acl, Flags: int32(op.mode)}
	case setOp:
		return &zk.SetDataRequest{Path: path, Data: data, Version: op.version}
	case deleteOp:
		return &zk.DeleteRequest{Path: path, Version: op.version}
	default:
		return &zk.CheckVersionRequest{Path: path, Version: op.version}
	}
}
