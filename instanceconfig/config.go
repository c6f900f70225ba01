package instanceconfig

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/roster"
	"github.com/strand/strand/internal/helix/rules/field"
)

// A Config is an instance's config as Java Helix reads it. It is immutable.
type Config struct {
	record    *helix.Record
	operation Operation
}

// New returns the config that an instance gets when it joins by itself. The
// address is the id, split at its last underscore.
func New(id string) *helix.Record {
	r := helix.NewRecord(id)
	host, port := id, ""
	if split := strings.LastIndexByte(id, '_'); split > 0 {
		host, port = id[:split], id[split+1:]
	}
	r.Simple[field.Host] = host
	r.Simple[field.Port] = port
	return r
}

// Parse reads a config from a copy of its record.
func Parse(r *helix.Record) *Config {
	return &Config{record: r.Clone(), operation: Operation(roster.Operation(r))}
}

// Get reads an instance's config from ZooKeeper.
func Get(ctx context.Context, cluster *helix.Cluster, id string) (*Config, error) {
	r, err := cluster.Store().Get(ctx, layout.InstanceConfigs.Child(id))
	if err != nil {
		return nil, err
	}
	return Parse(r), nil
}

// ID returns the instance's id.
func (c *Config) ID() string { return c.record.ID }

// Host returns the instance's host, or "".
func (c *Config) Host() string { return c.Field(field.Host) }

// Port returns the instance's port as stored, which need not be a number.
func (c *Config) Port() string { return c.Field(field.Port) }

// Tags returns the instance's tags in their stored order.
func (c *Config) Tags() []string { return slices.Clone(c.record.Lists[field.Tags]) }

// HasTag reports whether the instance has a tag.
func (c *Config) HasTag(tag string) bool { return slices.Contains(c.record.Lists[field.Tags], tag) }

// Domain returns the instance's place in the topology, such as its zone and host.
func (c *Config) Domain() (map[string]string, error) {
	return roster.ParseDomain(c.Field(field.Domain))
}

// Field returns a simple field, or "" if it is absent.
func (c *Config) Field(name string) string { return c.record.Simple[name] }

// Map returns a copy of a map field, or nil if it is absent.
func (c *Config) Map(name string) map[string]string { return maps.Clone(c.record.Maps[name]) }

// Record returns a copy of the record.
func (c *Config) Record() *helix.Record { return c.record.Clone() }
