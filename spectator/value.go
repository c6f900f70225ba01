package spectator

import (
	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
)

// A value is what the cache keeps of a znode. It is three words, since a router has one for
// each segment.
type value struct {
	// form is the record in the type that its [kind] calls for, and is read by [formOf].
	form any
	// backing is nil if the form says all that a reader may ask.
	backing *backing
}

// A backing gives a whole record back where its form cannot.
type backing struct {
	// data is the znode's. It is smaller than a decoded record, and cannot be changed by
	// whoever reads it.
	data []byte
	// buckets are to be added to data, in a current state that was merged from them.
	buckets []*backing
	// whole stands in for data in a record that is only supposed. It is never handed out.
	whole *helix.Record
	// bucketed says that this is only the head of a record. See [decoder.merge].
	bucketed bool
	// sizeOnly says that the form has the whole record, and that this is kept for nearLimit alone.
	sizeOnly bool
	// nearLimit is the size of a record that is near the limit, and else 0. See [Snapshot.NearLimit].
	nearLimit int32
}

// formOf returns a value's form, or nil if that is not a *T.
func formOf[T any](v *value) *T {
	form, _ := v.form.(*T)
	return form
}

func (v *value) bucketed() bool { return v.backing != nil && v.backing.bucketed }

// abridged returns a segment's value without its data, and any other value as it is. Name is
// that of the znode, which the segment then shares if it is also its own.
func (v value) abridged(name string) value {
	segment := formOf[pinot.Segment](&v)
	if segment == nil || v.backing == nil {
		return v
	}
	short := *segment
	if short.Name == name {
		short.Name = name
	}
	return value{form: &short}
}
