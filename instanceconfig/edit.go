package instanceconfig

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/roster"
	"github.com/strand/strand/internal/helix/rules/field"
)

// An Edit changes some fields of a config and leaves the rest. It is run again
// after a conflict and at each start, so applying it twice must be the same as
// applying it once.
type Edit func(*helix.Record) error

// Apply runs edits in order, and stops at the first that fails.
func Apply(r *helix.Record, edits ...Edit) error {
	for _, edit := range edits {
		if err := edit(r); err != nil {
			return err
		}
	}
	return nil
}

// Update applies edits to an instance's stored config in one versioned write,
// and in none if they change nothing.
//
// It makes the checks of Java's admin. The error is a [helix.ErrInvalid] for a change
// of operation that Helix forbids or the leading controller would not act on, and for
// one of operation or domain that would put two working instances in one place, or
// leave a Java controller with one that has no domain.
func Update(ctx context.Context, cluster *helix.Cluster, id string, edits ...Edit) error {
	return roster.Update(ctx, (*core.Cluster)(cluster), id, func(r *helix.Record) error {
		return Apply(r, edits...)
	})
}

// Address sets where the instance is reached.
func Address(host string, port int) Edit {
	return func(r *helix.Record) error {
		if host == "" || port < 1 || port > 65535 {
			return fmt.Errorf("%w: address with host %q and port %d", helix.ErrInvalid, host, port)
		}
		r.Simple[field.Host] = host
		r.Simple[field.Port] = strconv.Itoa(port)
		return nil
	}
}

// Field sets a simple field, such as Pinot's grpcPort.
func Field(name, value string) Edit {
	return func(r *helix.Record) error {
		r.Simple[name] = value
		return nil
	}
}

// RemoveField removes a simple field.
func RemoveField(name string) Edit {
	return func(r *helix.Record) error {
		delete(r.Simple, name)
		return nil
	}
}

// MapField replaces a map field. With no entries it removes the field.
func MapField(name string, entries map[string]string) Edit {
	entries = maps.Clone(entries)
	return func(r *helix.Record) error {
		delete(r.Maps, name)
		if len(entries) > 0 {
			r.Maps[name] = maps.Clone(entries)
		}
		return nil
	}
}

// Tags makes these the instance's only tags. As a participant's edit it
// overrules the operator; [SeedTags] does not.
func Tags(tags ...string) Edit {
	return func(r *helix.Record) error {
		removeTags(r, func(tag string) bool { return !slices.Contains(tags, tag) })
		return AddTags(tags...)(r)
	}
}

// SeedTags sets the tags of an instance that has none.
func SeedTags(tags ...string) Edit {
	return func(r *helix.Record) error {
		if len(r.Lists[field.Tags]) > 0 {
			return nil
		}
		return AddTags(tags...)(r)
	}
}

// AddTags adds the tags that the instance lacks.
func AddTags(tags ...string) Edit {
	return func(r *helix.Record) error {
		for _, tag := range tags {
			if strings.TrimSpace(tag) == "" {
				return fmt.Errorf("%w: a tag is empty", helix.ErrInvalid)
			}
			if !slices.Contains(r.Lists[field.Tags], tag) {
				r.Lists[field.Tags] = append(r.Lists[field.Tags], tag)
			}
		}
		return nil
	}
}

// RemoveTags removes tags.
func RemoveTags(tags ...string) Edit {
	return func(r *helix.Record) error {
		removeTags(r, func(tag string) bool { return slices.Contains(tags, tag) })
		return nil
	}
}

func removeTags(r *helix.Record, unwanted func(string) bool) {
	if tags, ok := r.Lists[field.Tags]; ok {
		r.Lists[field.Tags] = slices.DeleteFunc(tags, unwanted)
	}
}

// Domain sets the instance's place in the topology, such as "zone=a,host=h1". As
// a participant's edit it overrules the operator; [SeedDomain] does not. A
// malformed one is refused, since it would stop a Java controller. One that lacks
// the topology's last level is stored with the instance's id there.
func Domain(domain string) Edit {
	return func(r *helix.Record) error {
		if _, err := roster.ParseDomain(domain); err != nil {
			return err
		}
		r.Simple[field.Domain] = strings.TrimSpace(domain)
		return nil
	}
}

// SeedDomain sets the domain of an instance that has none.
func SeedDomain(domain string) Edit {
	return func(r *helix.Record) error {
		if r.Simple[field.Domain] != "" {
			return nil
		}
		return Domain(domain)(r)
	}
}
