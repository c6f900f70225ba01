package admin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// A Place is where something is in a [Definition]: the names of fields, in lower case, and the keys
// of maps that lead to it, such as {"resources", "orders", "replicas"}. Lists and States are both
// called "placement".
type Place []string

func (p Place) String() string { return strings.Join(p, ": ") }

func (p Place) child(names ...string) Place { return slices.Concat(p, names) }

// The places of a definition's sections.
var (
	inSettings    = Place{"settings"}
	inInstances   = Place{"instances"}
	inResources   = Place{"resources"}
	inHolds       = Place{"holds"}
	inSecondaries = Place{"secondaries"}
	inModels      = Place{"models"}
)

// A DefinitionError is a fault in one part of a [Definition].
type DefinitionError struct {
	Place Place
	Err   error
}

func (e *DefinitionError) Error() string { return fmt.Sprintf("%s: %v", e.Place, e.Err) }

func (e *DefinitionError) Unwrap() error { return e.Err }

// refusals are the errors that the content of a definition can cause, unlike a lost connection.
var refusals = []error{helix.ErrInvalid, helix.ErrExists, helix.ErrBadRecord, helix.ErrTooLarge, ErrInUse}

// faultAt puts a refusal down to a place, unless it has one.
func faultAt(at Place, err error) error {
	_, located := errors.AsType[*DefinitionError](err)
	if located || !slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) }) {
		return err
	}
	if bad, isSetting := errors.AsType[*rules.SettingError](err); isSetting {
		if bad.Record != "" {
			return err // See [Definition.locate], which is more exact.
		}
		err = withoutField(err)
	}
	return &DefinitionError{Place: at, Err: err}
}

func invalidAt(at Place, format string, args ...any) error {
	return &DefinitionError{Place: at, Err: fmt.Errorf("%w: %s", helix.ErrInvalid, fmt.Sprintf(format, args...))}
}

// locate finds the place of a field that was refused in a staged record.
func (d Definition) locate(err error) error {
	bad, isSetting := errors.AsType[*rules.SettingError](err)
	if !isSetting {
		return err
	}
	keys := map[string]string{
		field.Tags: "tags", field.Domain: "domain", field.ZoneID: "zone", field.Capacity: "capacity",
		field.Replicas: "replicas", field.Partitions: "partitions", field.RebalanceMode: "mode",
	}
	resource := d.Resources[bad.Record]
	var at Place
	switch {
	case bad.Kind == rules.ClusterConfig:
		at = inSettings.child(bad.Field)
	case bad.Kind == rules.InstanceConfig:
		at = inInstances.child(bad.Record, cmp.Or(keys[bad.Field], bad.Field))
	case bad.Field == field.PartitionWeights && resource.Config[bad.Field].empty():
		at = inResources.child(bad.Record, "weights")
		if bad.Entry != "" {
			at = at.child(bad.Entry)
			bad = new(*bad)
			bad.Entry = ""
		}
	case bad.Kind == rules.ResourceConfig:
		at = inResources.child(bad.Record, "config", bad.Field)
	case keys[bad.Field] != "":
		at = inResources.child(bad.Record, keys[bad.Field])
	case resource.Lists[bad.Field] != nil || resource.States[bad.Field] != nil:
		at = inResources.child(bad.Record, "placement", bad.Field)
	default:
		at = inResources.child(bad.Record, "settings", bad.Field)
	}
	return &DefinitionError{Place: at, Err: withoutField(bad)}
}

// withoutField returns a setting's error without the name of its field, for a place that names it.
func withoutField(err error) error {
	bad, isSetting := errors.AsType[*rules.SettingError](err)
	if !isSetting {
		return err
	}
	return fmt.Errorf("%w: %s", helix.ErrInvalid, strings.TrimPrefix(bad.Detail(), bad.Field+": "))
}
