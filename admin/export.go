package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/gate"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/remotes"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/pinot"
)

// Export returns the cluster's definition, to which [Admin.Apply] changes nothing.
//
// It leaves out, and returns as omitted, each record that cannot be read, as a [helix.ErrBadRecord],
// and each value that a controller would not read, as a [helix.ErrInvalid]. It does the same with
// a custom field that is named like a password, a token or a key. Where the instances are Pinot's,
// Instances is nil.
func (a *Admin) Export(ctx context.Context) (def Definition, omitted []*DefinitionError, err error) {
	err = a.change(ctx, named("export cluster", a.cluster.Name()), func(t *txn) error {
		c, err := t.readContents()
		if err != nil {
			return err
		}
		def, omitted = c.definition(), c.omitted
		return nil
	})
	return def, omitted, err
}

// contents are the parts of a cluster that a definition describes, as they are stored. Export shows
// them and Apply compares with them, so what the one leaves out, the other never prunes.
type contents struct {
	pinot       pinotsPart
	settings    storedSettings
	instances   map[string]InstanceDefinition
	resources   map[string]storedResource
	holds       map[string]HoldDefinition
	secondaries map[string]Remote
	// models holds all that can be read, and ownModels those that an operator has added or replaced.
	models, ownModels map[string]*helix.StateModel

	omitted []*DefinitionError
}

func (t *txn) readContents() (*contents, error) {
	config, err := t.read(t.admin.configPath())
	if err != nil {
		return nil, err
	}
	c := &contents{settings: readSettings(rules.ClusterConfig, config.record)}
	c.omitSettings(inSettings, c.settings)
	c.pinot, err = t.readPinotsPart()
	if err != nil {
		return nil, err
	}
	sections := []func(*txn) error{c.readInstances, c.readResources, c.readHolds, c.readSecondaries, c.readModels}
	for _, read := range sections {
		if err := read(t); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *contents) definition() Definition {
	settings := c.settings
	settings.values = maps.Clone(settings.values)
	maps.DeleteFunc(settings.values, func(name string, _ Setting) bool { return c.pinot.hasSetting(name) })
	def := Definition{
		Settings:    settings.readable(),
		Resources:   map[string]ResourceDefinition{},
		Holds:       c.holds,
		Secondaries: c.secondaries,
		Models:      c.ownModels,
	}
	if !c.pinot.runs {
		def.Instances = c.instances
	}
	for name, resource := range c.resources {
		def.Resources[name] = resource.definition()
	}
	return def
}

func (c *contents) omit(at Place, why error) {
	c.omitted = append(c.omitted, &DefinitionError{Place: at, Err: why})
}

func (c *contents) omitSettings(at Place, settings storedSettings) {
	for _, bad := range settings.bad {
		c.omit(at.child(bad.Field), withoutField(bad))
	}
	for _, name := range settings.secrets {
		c.omit(at.child(name), errSecret)
	}
}

// omitCorrupt notes a record that cannot be read, and returns any other error.
func (c *contents) omitCorrupt(at Place, err error) error {
	if errors.Is(err, helix.ErrBadRecord) {
		c.omit(at, err)
		return nil
	}
	return zkconn.Ignore(err, helix.ErrNotFound)
}

// readEach reads some things side by side. It leaves out those that are gone or corrupt.
func readEach[T any](c *contents, at Place, names []string, read func(string) (T, error)) (map[string]T, error) {
	const inFlight = 16
	values := make([]T, len(names))
	failures := make([]error, len(names))
	_ = concur.ForEach(len(names), inFlight, func(i int) error { // Each failure is judged below.
		values[i], failures[i] = read(names[i])
		return nil
	})
	found := map[string]T{}
	for i, name := range names {
		if failures[i] == nil {
			found[name] = values[i]
		}
		if err := c.omitCorrupt(at.child(name), failures[i]); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (c *contents) readInstances(t *txn) error {
	ids, err := t.children(layout.InstanceConfigs)
	if err != nil {
		return err
	}
	capacities, err := t.readCapacities()
	if err != nil {
		return err
	}
	configs, err := readEach(c, inInstances, ids, func(id string) (node, error) {
		return t.read(layout.InstanceConfigs.Child(id))
	})
	c.instances = map[string]InstanceDefinition{}
	for _, id := range sortedKeys(configs) {
		config := instanceconfig.Parse(configs[id].record)
		isBlank := func(tag string) bool { return strings.TrimSpace(tag) == "" }
		instance := InstanceDefinition{
			Tags:   append([]string{}, distinct(slices.DeleteFunc(config.Tags(), isBlank))...),
			Domain: strings.TrimSpace(config.Field(field.Domain)),
			Zone:   strings.TrimSpace(config.Field(field.ZoneID)),
		}
		if _, err := config.Domain(); err != nil {
			c.omit(inInstances.child(id, "domain"), err)
			instance.Domain = ""
		}
		instance.Capacity = c.readCapacity(inInstances.child(id, "capacity"), capacities, config)
		c.instances[id] = instance
	}
	return err
}

// readCapacity returns an instance's own capacity of the cluster's keys, or nil if it has none.
func (c *contents) readCapacity(at Place, capacities rules.Capacities, config *instanceconfig.Config) map[string]int {
	capacity, err := config.Capacity()
	if err != nil { // The rest of the record is sound, so this is no corrupt one.
		why := strings.TrimPrefix(err.Error(), helix.ErrBadRecord.Error()+": ")
		c.omit(at, fmt.Errorf("%w: %s", helix.ErrInvalid, why))
		return nil
	}
	c.omitUnread(at, capacities.UnreadCapacities(config))
	maps.DeleteFunc(capacity, func(key string, _ int) bool { return !slices.Contains(capacities.Keys, key) })
	if len(capacity) == 0 {
		return nil
	}
	return capacity
}

func (c *contents) readResources(t *txn) error {
	names, err := t.children(layout.IdealStates)
	if err != nil {
		return err
	}
	c.resources, err = readEach(c, inResources, slices.DeleteFunc(names, c.pinot.hasResource), t.readResource)
	for _, name := range sortedKeys(c.resources) {
		resource := c.resources[name]
		if resource.partOfJava() {
			delete(c.resources, name)
			continue
		}
		c.omitSettings(inResources.child(name, "settings"), resource.settings)
		c.omitSettings(inResources.child(name, "config"), resource.config)
		c.omitUnread(inResources.child(name, "weights"), resource.unread)
	}
	return err
}

func (c *contents) readHolds(t *txn) error {
	c.holds = map[string]HoldDefinition{}
	n, err := t.read(property(layout.Holds))
	if err != nil {
		return c.omitCorrupt(inHolds, err)
	}
	holds, err := gate.ParseHolds(n.record)
	for name, hold := range holds {
		c.holds[name] = HoldDefinition{Revision: hold.Revision, Reason: hold.Reason}
	}
	return c.omitCorrupt(inHolds, err)
}

func (c *contents) readSecondaries(t *txn) error {
	c.secondaries = map[string]Remote{}
	n, err := t.read(property(remotes.Path))
	if err != nil {
		return c.omitCorrupt(inSecondaries, err)
	}
	entries, err := remotes.Read(n.record, t.cluster.Name())
	for _, entry := range entries {
		if entry.Err != nil {
			c.omit(inSecondaries.child(entry.Alias), entry.Err)
			continue
		}
		if entry.CopyOf == t.cluster.Name() {
			entry.CopyOf = ThisCluster
		}
		c.secondaries[entry.Alias] = Remote(entry.Remote)
	}
	return c.omitCorrupt(inSecondaries, err)
}

func (c *contents) readModels(t *txn) error {
	names, err := t.children(layout.StateModels)
	if err != nil {
		return err
	}
	c.models, err = readEach(c, inModels, names, func(name string) (*helix.StateModel, error) {
		n, err := t.read(layout.StateModels.Child(name))
		if err != nil {
			return nil, err
		}
		if n.record.ID != name {
			return nil, fmt.Errorf("%w: it calls itself %q", helix.ErrBadRecord, n.record.ID)
		}
		return helix.ParseStateModel(n.record)
	})
	c.ownModels = map[string]*helix.StateModel{}
	for _, name := range sortedKeys(c.models) {
		if isSupplied(c.models[name]) {
			continue
		}
		if err := c.models[name].Validate(); err != nil {
			c.omit(inModels.child(name), err)
			continue
		}
		c.ownModels[name] = c.models[name]
	}
	return err
}

// isSupplied reports a model that Helix or Pinot stores by itself.
func isSupplied(model *helix.StateModel) bool {
	const taskModel = "Task" // Java adds it to every cluster.
	isSame := func(builtIn *helix.StateModel) bool { return builtIn.Record().Equal(model.Record()) }
	othersNames := []string{taskModel, pinot.SegmentModel().Name(), pinot.BrokerModel().Name()}
	return slices.Contains(othersNames, model.Name()) || slices.ContainsFunc(helix.BuiltInModels(), isSame)
}
