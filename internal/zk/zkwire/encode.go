package zkwire

import "encoding/binary"

// A Buffer is bytes being encoded. Its methods append, in the manner of the built-in.
type Buffer []byte

// Int appends a 32-bit integer.
func (b Buffer) Int(v int32) Buffer { return binary.BigEndian.AppendUint32(b, uint32(v)) }

// Long appends a 64-bit integer.
func (b Buffer) Long(v int64) Buffer { return binary.BigEndian.AppendUint64(b, uint64(v)) }

// Bool appends one byte.
func (b Buffer) Bool(v bool) Buffer {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

// Bytes appends v behind its length, which is -1 for nil. That is also how a packet is framed.
func (b Buffer) Bytes(v []byte) Buffer {
	if v == nil {
		return b.Int(-1)
	}
	return append(b.Int(int32(len(v))), v...)
}

// Text appends a string.
func (b Buffer) Text(v string) Buffer { return append(b.Int(int32(len(v))), v...) }

// Texts appends a list of strings.
func (b Buffer) Texts(list []string) Buffer {
	b = b.Int(int32(len(list)))
	for _, v := range list {
		b = b.Text(v)
	}
	return b
}

// ACL appends an access control list.
func (b Buffer) ACL(list []ACL) Buffer {
	b = b.Int(int32(len(list)))
	for _, a := range list {
		b = b.Int(a.Perms).Text(a.Scheme).Text(a.ID)
	}
	return b
}

// Stat appends a node's metadata.
func (b Buffer) Stat(s Stat) Buffer {
	return b.Long(s.Czxid).Long(s.Mzxid).Long(s.Ctime).Long(s.Mtime).
		Int(s.Version).Int(s.Cversion).Int(s.Aversion).
		Long(s.Owner).Int(s.DataLength).Int(s.NumChildren).Long(s.Pzxid)
}

// MultiHeader appends what precedes each operation or result of a multi.
func (b Buffer) MultiHeader(op Op, code Code) Buffer {
	return b.Int(int32(op)).Bool(false).Int(int32(code))
}

// MultiEnd appends what follows the last operation or result of a multi.
func (b Buffer) MultiEnd() Buffer { return b.Int(int32(OpError)).Bool(true).Int(-1) }
