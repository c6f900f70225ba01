package recordjson

import "hash/maphash"

// A Digest recognises a stretch of JSON without keeping it. The hash has 64 bits and a seed
// that is drawn anew in each process. The zero Digest matches nothing.
type Digest struct {
	length int
	hash   uint64
}

// A Span is where some members of one object lie: from the quote that opens the first one's
// name to the end of the last one's value.
type Span struct{ Start, End int }

var seed = maphash.MakeSeed()

// MemberStart returns the offset of the member whose name was read last.
func (r *Reader) MemberStart() int { return r.member }

// Offset returns that of the first byte that has not been consumed.
func (r *Reader) Offset() int { return r.at }

// Digest returns that of members that have been read.
func (r *Reader) Digest(members Span) Digest {
	text := r.json[members.Start:members.End]
	return Digest{length: len(text), hash: maphash.Bytes(seed, text)}
}

// SkipKnown takes the place of reading a member's value. If the members that have a digest
// begin with this one, it consumes them all and reports true. They need no checking, provided
// that the digest is from a valid record, and from an object of the same type.
func (r *Reader) SkipKnown(known Digest) bool {
	members := Span{Start: r.member, End: r.member + known.length}
	if known.length == 0 || members.End > len(r.json) || r.Digest(members) != known {
		return false
	}
	r.at = members.End
	return true
}
