package admin

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

const (
	isOperation = "it records an operation, which is no part of a definition"
	isMode      = "it follows the resource's mode"
)

// reserved says, for each kind of record, why some fields are not among its [Settings].
var reserved = map[rules.RecordKind]map[string]string{
	rules.ClusterConfig: {
		field.OnDemandRebalance:         isOperation,
		field.DisabledInstances:         isOperation,
		field.DisabledInstancesWithInfo: isOperation,
	},
	rules.IdealState: {
		field.Enabled:        isOperation,
		field.TimeBoundary:   isOperation,
		field.ModelRef:       "it follows the resource's model",
		field.RebalanceMode:  isMode,
		field.IdealStateMode: isMode,
		field.Partitions:     "it follows the resource's partitions",
		field.Replicas:       "it follows the resource's replicas",
		field.OptionsFormat:  "Strand keeps it by itself",
	},
}

// secretName matches the custom fields that an export, which is made to be shared, must not show.
var secretName = regexp.MustCompile(`(?i)(password|passwd|secret|token|credentials?|(secret|access|private|api).?key)$`)

var errSecret = errors.New("by its name it is a secret")

func (s Setting) empty() bool { return s.Text == "" && len(s.List) == 0 && len(s.Map) == 0 }

func (s Setting) equal(other Setting) bool {
	return s.Text == other.Text && slices.Equal(s.List, other.List) && maps.Equal(s.Map, other.Map)
}

func (s Setting) putIn(r *helix.Record, name string) {
	switch {
	case len(s.List) > 0:
		r.Lists[name] = slices.Clone(s.List)
	case len(s.Map) > 0:
		r.Maps[name] = maps.Clone(s.Map)
	default:
		r.Simple[name] = s.Text
	}
}

// fieldsIn returns a record's fields. Of two that share a name, it has the list or the map.
func fieldsIn(r *helix.Record) Settings {
	settings := Settings{}
	for name, text := range r.Simple {
		settings[name] = Setting{Text: text}
	}
	for name, list := range r.Lists {
		settings[name] = Setting{List: list}
	}
	for name, entries := range r.Maps {
		settings[name] = Setting{Map: entries}
	}
	return settings
}

// parseSetting returns the name and the value under which Java reads a setting that a person wrote.
func parseSetting(kind rules.RecordKind, name string, typed Setting) (string, Setting, error) {
	switch {
	case strings.TrimSpace(name) == "":
		return "", Setting{}, fmt.Errorf("%w: a field needs a name", helix.ErrInvalid)
	case kind == rules.IdealState && len(typed.List)+len(typed.Map) > 0: // Those are its partitions.
		return "", Setting{}, fmt.Errorf("%w: a resource's setting is no list or map", helix.ErrInvalid)
	}
	r := helix.NewRecord("")
	typed.putIn(r, name)
	if err := rules.Normalize(kind, nil, r); err != nil {
		return "", Setting{}, err
	}
	parsed := fieldsIn(r)
	name = sortedKeys(parsed)[0]
	return name, parsed[name], nil
}

// storedSettings are a record's settings, each in the one form that [parseSetting] gives it. Two
// ways to write the same, such as TRUE and yes, then compare equal.
type storedSettings struct {
	kind   rules.RecordKind
	values Settings
	// bad holds the values that a controller does not read, and that are not among the others.
	bad []*rules.SettingError
	// secrets holds the sorted names that match [secretName]. They are not among the values either.
	secrets []string
}

func readSettings(kind rules.RecordKind, stored *helix.Record) storedSettings {
	if kind == rules.IdealState {
		stored = &helix.Record{ID: stored.ID, Simple: stored.Simple}
	}
	s := storedSettings{kind: kind, values: Settings{}, bad: rules.BadValues(kind, nil, stored)}
	for typedName, typed := range fieldsIn(rules.Readable(kind, stored)) {
		name, value, err := parseSetting(kind, typedName, typed)
		isBad := err != nil || s.isBad(name)
		isDefault := kind == rules.IdealState && name == field.Factory && value.Text == message.DefaultFactory
		switch {
		case isBad, isDefault, value.empty(), reserved[kind][name] != "":
		case secretName.MatchString(name):
			s.secrets = append(s.secrets, name)
		default:
			s.values[name] = value
		}
	}
	slices.Sort(s.secrets)
	return s
}

func (s storedSettings) isBad(name string) bool {
	return slices.ContainsFunc(s.bad, func(bad *rules.SettingError) bool { return bad.Field == name })
}

// readable returns the settings as a definition has them.
func (s storedSettings) readable() Settings {
	r := helix.NewRecord("")
	for name, value := range s.values {
		value.putIn(r, name)
	}
	return fieldsIn(rules.Readable(s.kind, r))
}

// A settingsEdit holds, by stored name, the fields that are to change.
type settingsEdit map[string]fieldEdit

type fieldEdit struct {
	typedName string
	value     Setting // Empty to remove the field.
}

// diff returns the edit that brings in the wanted settings, and the names of the stored ones that
// those leave out.
func (s storedSettings) diff(wanted Settings, at Place) (edit settingsEdit, extra []string, _ error) {
	edit = settingsEdit{}
	typedAs := map[string]string{}
	for _, typedName := range sortedKeys(wanted) {
		name, value, err := parseSetting(s.kind, typedName, wanted[typedName])
		switch {
		case err != nil:
			return nil, nil, faultAt(at.child(typedName), err)
		case reserved[s.kind][name] != "":
			return nil, nil, invalidAt(at.child(typedName), "%s", reserved[s.kind][name])
		case typedAs[name] != "":
			return nil, nil, invalidAt(at.child(typedName), "%s is the same setting, and is given too", typedAs[name])
		}
		typedAs[name] = typedName
		if value.empty() || !value.equal(s.values[name]) {
			edit[name] = fieldEdit{typedName: typedName, value: value}
		}
	}
	return edit, missingFrom(typedAs, s.values), nil
}

// applyTo changes a record, which is then to be normalized like any that a person has edited.
func (e settingsEdit) applyTo(r *helix.Record) {
	for name, f := range e {
		delete(r.Simple, name)
		delete(r.Lists, name)
		delete(r.Maps, name)
		switch {
		case f.value.empty():
		case strings.HasPrefix(f.typedName, rules.CustomPrefix): // Without it the name would be refused.
			f.value.putIn(r, f.typedName)
		default:
			f.value.putIn(r, name)
		}
	}
}
