package rules

import (
	"fmt"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/pinot"
)

// A Storage says where a service keeps its data.
type Storage string

// The kinds of storage.
const (
	// Undeclared is that of a Java member, which has no way to say.
	Undeclared Storage = ""
	// Local data is on the instance's own disk, and can be had only from another replica.
	Local Storage = "LOCAL"
	// Rebuildable data can be had from elsewhere, so an empty instance is as good as any.
	Rebuildable Storage = "REBUILDABLE"
)

// ParseStorage reads a storage's name in any case, or "" for [Undeclared].
func ParseStorage(text string) (Storage, error) {
	switch storage := Storage(strings.ToUpper(strings.TrimSpace(text))); storage {
	case Undeclared, Local, Rebuildable:
		return storage, nil
	default:
		return Undeclared, fmt.Errorf("%w: storage %q is neither %s nor %s", helix.ErrInvalid, text, Local, Rebuildable)
	}
}

// RebuildableFormat is the value of [field.Rebuildable].
const RebuildableFormat = "1"

// StorageOf returns what a live instance declares. One of Strand's is taken to keep
// local data unless it says otherwise in a known format.
func StorageOf(live *helix.LiveInstance) Storage {
	switch {
	case live.Field(field.Rebuildable) == RebuildableFormat:
		return Rebuildable
	case IsStrandMember(live):
		return Local
	default:
		return Undeclared
	}
}

// StorageOn returns the storage that counts for the resource on an instance that
// declares one. The operator's word overrules the service's.
func (o Options) StorageOn(declared Storage) Storage {
	if o.Storage != Undeclared {
		return o.Storage
	}
	return declared
}

// HoldsNoData reports the one resource that is known to have none, whatever its instances
// keep otherwise: that whose replicas are the brokers that route Pinot's tables.
func HoldsNoData(ideal *helix.IdealState) bool {
	return ideal.View().Resource() == pinot.BrokerResource
}
