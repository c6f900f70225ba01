package rules

import (
	"fmt"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
)

// A SettingError says why a field of a record cannot have its name or its value. It is a
// [helix.ErrInvalid].
type SettingError struct {
	Kind RecordKind
	// Record is the record's id: the name of the cluster, the resource or the instance.
	Record string
	// Field is the name under which the value was given, which may be a misspelling.
	Field string
	// Entry is the key in a map to which the fault belongs, or "".
	Entry string
	// Reason says what is wrong, and what would be right.
	Reason string
	// Nearest is the right spelling of the name or the value, or "" if none is near.
	Nearest string
}

func (e *SettingError) Error() string { return fmt.Sprintf("%v: %s", helix.ErrInvalid, e.Detail()) }

func (e *SettingError) Unwrap() error { return helix.ErrInvalid }

// Detail is the error's text without its class.
func (e *SettingError) Detail() string { return e.Field + ": " + e.explanation() }

func (e *SettingError) explanation() string {
	text := e.Reason
	if e.Entry != "" {
		text = fmt.Sprintf("%.80q: %s", e.Entry, text)
	}
	if e.Nearest == "" {
		return text
	}
	return fmt.Sprintf("%s; did you mean %s?", text, e.Nearest)
}

// refuse begins an error, which [SettingError.at] completes once the field is known.
func refuse(format string, args ...any) *SettingError {
	return &SettingError{Reason: fmt.Sprintf(format, args...)}
}

func (e *SettingError) suggest(nearest string) *SettingError {
	e.Nearest = nearest
	return e
}

func (e *SettingError) inEntry(key string) *SettingError {
	e.Entry = key
	return e
}

func (e *SettingError) at(kind RecordKind, record, name string) *SettingError {
	e.Kind, e.Record, e.Field = kind, record, name
	return e
}

// Normalize rewrites, in after, the fields that differ from before: from what people type to what
// Java reads. Before may be nil. The error is a [*SettingError], and leaves after half rewritten.
//
// A list or a map may be given as a simple field, in the form that [SetField] takes. A value or
// an entry that before has too is left alone, even a bad one, so that it blocks no other change.
func Normalize(kind RecordKind, before, after *helix.Record) error {
	if before == nil {
		before = &helix.Record{}
	}
	n := normalizer{kind: kind, before: before, after: after, typedAs: map[string]string{}}
	var touched []typedField
	for _, f := range fieldsOf(kind, after) {
		if !f.isIn(before) {
			touched = append(touched, f)
			f.removeFrom(after)
		}
	}
	for _, f := range touched {
		if err := n.put(f); err != nil {
			return err.at(kind, after.ID, f.name)
		}
	}
	if kind == ClusterConfig && after.Simple[field.FaultZoneType] != before.Simple[field.FaultZoneType] {
		spellZoneType(after)
	}
	return nil
}

// A normalizer puts the fields that a change touches back into a record, in their stored form.
type normalizer struct {
	kind          RecordKind
	before, after *helix.Record
	// typedAs holds, by the name of each setting that has been put, how it was spelt.
	typedAs map[string]string
}

func (n normalizer) put(f typedField) *SettingError {
	s, isSetting := settingNamed(n.kind, f.name, f.shape)
	if !isSetting {
		return n.putCustom(f)
	}
	if other, twice := n.typedAs[s.Name]; twice && other != f.name {
		return refuse("%s is the same setting, and is given too", other)
	}
	n.typedAs[s.Name] = f.name
	stored, err := s.parseField(f, n.before)
	if err != nil {
		return err
	}
	stored.putIn(n.after)
	return nil
}

func (n normalizer) putCustom(f typedField) *SettingError {
	name, marked := strings.CutPrefix(f.name, CustomPrefix)
	switch {
	case hasField(n.before, f.name): // It was let in once, under this very name.
	case marked && name != "":
		f.name = name
	default:
		if err := checkCustomName(n.kind, f.name); err != nil {
			return err
		}
	}
	f.putIn(n.after)
	return nil
}

// SetField sets a field of a record from a line that a person typed, or removes it if the text is
// blank. A setting is stored as Java reads it, even if the record had the same text already. A
// list is typed as "A,B" and a map as "KEY=A,KEY=B", or either as JSON. Any other field is set as
// it is, and its name is left for [Normalize] to check. A bad setting is a [*SettingError].
func SetField(kind RecordKind, record *helix.Record, name, text string) error {
	if strings.TrimSpace(name) == "" {
		return fmt.Errorf("%w: a field needs a name", helix.ErrInvalid)
	}
	s, isSetting := settingNamed(kind, name, SimpleField)
	switch {
	case !isSetting && text == "":
		return removeCustom(kind, record, name)
	case !isSetting:
		record.Simple[name] = text
		return nil
	case strings.TrimSpace(text) == "":
		delete(record.Simple, name)
		delete(record.Simple, s.Name)
		typedField{name: s.Name, shape: s.Shape}.removeFrom(record)
		return nil
	}
	stored, err := s.parseField(typedField{name: name, shape: SimpleField, text: text}, &helix.Record{})
	if err != nil {
		return err.at(kind, record.ID, name)
	}
	// These two are where earlier tools stored a misspelling, or a list as one text.
	delete(record.Simple, name)
	delete(record.Simple, s.Name)
	stored.putIn(record)
	return nil
}

// removeCustom refuses a misspelt setting, which would else seem to have been removed.
func removeCustom(kind RecordKind, record *helix.Record, name string) error {
	if !hasField(record, name) {
		if err := checkCustomName(kind, name); err != nil {
			return err.at(kind, record.ID, name)
		}
		name = strings.TrimPrefix(name, CustomPrefix)
	}
	delete(record.Simple, name)
	return nil
}

// Readable returns a copy of a record as people would write it: times with units, throttles in
// short, and [CustomPrefix] before the names that need it. [Normalize] turns that back into the
// record. A value that would not come back byte for byte is left as it is stored.
func Readable(kind RecordKind, record *helix.Record) *helix.Record {
	readable := record.Clone()
	for _, f := range fieldsOf(kind, record) {
		f.removeFrom(readable)
		s, isSetting := settingNamed(kind, f.name, f.shape)
		switch {
		case isSetting && s.Name == f.name && s.Shape == f.shape:
			f = f.mapValues(s.readable)
		case isSetting && s.Name == f.name: // It has the wrong shape, and no other way to be written.
		case isSetting || checkCustomName(kind, f.name) != nil || strings.HasPrefix(f.name, CustomPrefix):
			f.name = CustomPrefix + f.name
		}
		f.putIn(readable)
	}
	return readable
}

// BadValues returns, by name, the settings of a stored record that Java would pass over or fail on.
// With a record as before, it leaves out the values that this one has too.
func BadValues(kind RecordKind, before, record *helix.Record) []*SettingError {
	if before == nil {
		before = &helix.Record{}
	}
	var bad []*SettingError
	for _, f := range fieldsOf(kind, record) {
		s, isSetting := settingNamed(kind, f.name, f.shape)
		if !isSetting || s.Name != f.name || f.isIn(before) {
			continue
		}
		if s.Type == Port && f.text == instanceconfig.New(record.ID).Simple[field.Port] {
			continue // Joining stores the end of the id here, even of one that names no port.
		}
		if err := s.checkField(f, before); err != nil {
			bad = append(bad, err.at(kind, record.ID, f.name))
		}
	}
	return bad
}
