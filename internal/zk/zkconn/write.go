package zkconn

import (
	"context"
	"fmt"

	"github.com/strand/strand/internal/zk/zkdriver"
	"github.com/strand/strand/internal/zk/zkwire"
)

// An Op is one step of a transaction.
type Op struct {
	write zkwire.Write // its path lacks the chroot
}

// CreateOp creates a node.
func CreateOp(path string, data []byte, mode Mode) Op {
	return Op{write: zkwire.Write{Op: zkwire.OpCreate, Path: path, Data: data, Flags: int32(mode)}}
}

// SetOp replaces a node's data.
func SetOp(path string, data []byte, version int32) Op {
	return Op{write: zkwire.Write{Op: zkwire.OpSetData, Path: path, Data: data, Version: version}}
}

// DeleteOp deletes a node.
func DeleteOp(path string, version int32) Op {
	return Op{write: zkwire.Write{Op: zkwire.OpDelete, Path: path, Version: version}}
}

// CheckOp requires that a node exists, at the given version.
func CheckOp(path string, version int32) Op {
	return Op{write: zkwire.Write{Op: zkwire.OpCheck, Path: path, Version: version}}
}

func (op Op) verb() string {
	switch op.write.Op {
	case zkwire.OpCreate:
		return "create"
	case zkwire.OpSetData:
		return "set"
	case zkwire.OpDelete:
		return "delete"
	default:
		return "check"
	}
}

// failed wraps err with op's verb and path.
func (op Op) failed(err error) error { return failedTo(op.verb(), op.write.Path, err) }

func (op Op) validate() error {
	if mode := Mode(op.write.Flags); mode != Persistent && mode != Ephemeral {
		return fmt.Errorf("%w: unknown mode %d", ErrInvalid, mode)
	}
	return checkPath(op.write.Path)
}

// onServer returns op as the server is to get it.
func (e *ensemble) onServer(op Op) zkwire.Write {
	write := op.write
	write.Path = e.root.add(write.Path)
	return write
}

// size returns op's encoded length without any header.
func (e *ensemble) size(op Op) int {
	return op.write.Size(e.cfg.ACL) + e.root.growth(op.write.Path)
}

// writeAlone checks op, and has request send it outside a transaction.
func (s *Session) writeAlone(ctx context.Context, op Op, request nodeRequest) error {
	if err := op.validate(); err != nil {
		return op.failed(err)
	}
	return s.callOn(ctx, op.verb(), op.write.Path, zkwire.RequestHeaderSize+s.link.size(op), request)
}

// Create creates a node under an existing parent, with the configured ACL.
func (s *Session) Create(ctx context.Context, path string, data []byte, mode Mode) error {
	return s.writeAlone(ctx, CreateOp(path, data, mode), func(conn *zkdriver.Conn, serverPath string) error {
		return conn.Create(ctx, serverPath, data, int32(mode))
	})
}

// Set replaces a node's data, if the node is at the given version.
func (s *Session) Set(ctx context.Context, path string, data []byte, version int32) (stat Stat, err error) {
	err = s.writeAlone(ctx, SetOp(path, data, version), func(conn *zkdriver.Conn, serverPath string) error {
		stat, err = conn.Set(ctx, serverPath, data, version)
		return err
	})
	return stat, err
}

// Delete deletes a node without children, if it is at the given version.
func (s *Session) Delete(ctx context.Context, path string, version int32) error {
	return s.writeAlone(ctx, DeleteOp(path, version), func(conn *zkdriver.Conn, serverPath string) error {
		return conn.Delete(ctx, serverPath, version)
	})
}

// Fits returns how many leading ops fit in one Multi. It is 0 if the first alone is too large.
func (s *Session) Fits(ops ...Op) int {
	size := zkwire.EmptyMultiSize
	for i, op := range ops {
		size += zkwire.MultiHeaderSize + s.link.size(op)
		if size > s.link.cfg.MaxPacket {
			return i
		}
	}
	return len(ops)
}

// Multi applies all of ops or none. It returns a Stat for each, filled in for
// sets only. If one operation is at fault, the error is a *MultiError; for a
// transaction that is too large, that is the first one that does not fit.
func (s *Session) Multi(ctx context.Context, ops ...Op) ([]Stat, error) {
	if len(ops) == 0 {
		return nil, nil
	}
	multi := s.driver.NewMulti(len(ops))
	for i, op := range ops {
		if err := op.validate(); err != nil {
			return nil, &MultiError{Index: i, Err: op.failed(err)}
		}
		multi.Add(s.link.onServer(op))
		if err := s.link.checkSize(multi.Size()); err != nil {
			return nil, &MultiError{Index: i, Err: op.failed(err)}
		}
	}

	var result zkdriver.MultiResult
	err := s.call(ctx, func(conn *zkdriver.Conn) (err error) {
		result, err = conn.Commit(ctx, multi)
		return err
	})
	if err != nil {
		return nil, failedTo("transaction on", ops[0].write.Path, err)
	}
	if result.Refusal != nil {
		return nil, &MultiError{Index: result.Refused, Err: ops[result.Refused].failed(translate(result.Refusal))}
	}
	return result.Stats, nil
}
