package rules

import (
	"iter"
	"slices"
)

// A RecordKind is one of the kinds of record that hold settings.
type RecordKind string

// The kinds, by the names that the manual gives them.
const (
	ClusterConfig  RecordKind = "cluster config"
	IdealState     RecordKind = "ideal state"
	ResourceConfig RecordKind = "resource config"
	InstanceConfig RecordKind = "instance config"
)

// RecordKinds returns every kind, in the manual's order.
func RecordKinds() []RecordKind {
	return []RecordKind{ClusterConfig, IdealState, ResourceConfig, InstanceConfig}
}

// A Setting is one row of the table of all that a record can ask of a controller.
type Setting struct {
	// Name is the field's. A "*" in it stands for any text, such as a partition's name.
	Name string
	Value
	Treatment Treatment
	// OnlyWith, unless it is empty, is what a cluster must also hold for Java to read a
	// setting that [NeedsJava]. Without that the setting has no bearing.
	OnlyWith Feature
	// Meaning is one sentence for the manual.
	Meaning string
	Origin  Origin
	// Versions are those of the [HelixVersions] that have the setting. It is empty for
	// one that is not Helix's.
	Versions []string

	// refusal is set for an ideal state's setting that is honoured at most values. It
	// says why the resource's own value needs Java, or returns "".
	refusal func(Resource) string
}

// SomeValuesNeedJava reports an honoured setting with values that are not.
func (s Setting) SomeValuesNeedJava() bool { return s.refusal != nil }

// A Treatment is what Strand's controller does about a setting.
type Treatment string

// The treatments.
const (
	Honoured Treatment = "honoured"
	// NoBearing is that of a setting by which Java's controller decides nothing either.
	NoBearing Treatment = "no bearing"
	NeedsJava Treatment = "needs Java"
)

// A Feature is a part of Java's controller that has settings of its own.
type Feature string

// The features.
const (
	Tasks          Feature = "tasks"
	CappedStrategy Feature = "a capped strategy"
)

// An Origin says who defines a setting.
type Origin string

// The origins.
const (
	// HelixEnum is that of a constant in one of Java's enums of the record's properties.
	HelixEnum Origin = "Helix's enum"
	// HelixString is that of a field which Java reads though no such enum has it.
	HelixString Origin = "Helix"
	Pinot       Origin = "Pinot"
	Strand      Origin = "Strand"
)

// The releases of Helix that the table covers.
const (
	helix13 = "1.3.2"
	helix14 = "1.4.3"
	helix20 = "2.0.1"
)

// HelixVersions returns the releases of Helix that the table covers, oldest first.
func HelixVersions() []string { return []string{helix13, helix14, helix20} }

// A Value describes what a setting holds.
type Value struct {
	Shape Shape
	// Type is that of a simple field, or of each entry of a list or each value of a map.
	Type Type
	// Unit is what a [Count] counts.
	Unit string
	// Choices are the texts that a [Choice] may be, or that a [Count] may be besides a number.
	Choices []string
	// Keys are those of a map in which Java reads no others.
	Keys []string
}

// A Shape says which part of a record holds a setting.
type Shape string

// The shapes.
const (
	SimpleField Shape = "simple"
	ListField   Shape = "list"
	MapField    Shape = "map"
	// InnerKey is that of a key within the value of another field.
	InnerKey Shape = "key"
)

// A Type says how a setting's text is read. For a count, a length of time and an instant, Java
// stores -1 to say that there is none.
type Type string

// The types.
const (
	Flag         Type = "flag" // "true" or "false", in any case.
	Count        Type = "count"
	Milliseconds Type = "milliseconds"
	Instant      Type = "instant" // Milliseconds since 1970.
	Port         Type = "port"    // From 1 to 65535.
	Choice       Type = "choice"
	Text         Type = "text"
	ClassName    Type = "class name" // That of a Java class, with its package.
	JSON         Type = "JSON"
	Weight       Type = "weight" // By key, an amount, as an object in JSON.
	Pairs        Type = "pairs"  // "KEY=VALUE,KEY=VALUE"
)

// Settings returns the table's rows for one kind of record.
func Settings(kind RecordKind) iter.Seq[Setting] { return slices.Values(settingsOf(kind)) }

func settingsOf(kind RecordKind) []Setting {
	switch kind {
	case ClusterConfig:
		return clusterSettings
	case IdealState:
		return idealStateSettings
	case ResourceConfig:
		return resourceConfigSettings
	case InstanceConfig:
		return instanceSettings
	default:
		return nil
	}
}

// The rest of this file is the notation in which the rows are written.

func simple(t Type) Value { return Value{Shape: SimpleField, Type: t} }
func listOf(t Type) Value { return Value{Shape: ListField, Type: t} }
func mapOf(t Type) Value  { return Value{Shape: MapField, Type: t} }
func keyOf(t Type) Value  { return Value{Shape: InnerKey, Type: t} }

func countOf(unit string, orElse ...string) Value {
	return Value{Shape: SimpleField, Type: Count, Unit: unit, Choices: orElse}
}

func countsOf(unit string, keys ...string) Value {
	return Value{Shape: MapField, Type: Count, Unit: unit, Keys: keys}
}

func oneOf(choices ...string) Value { return Value{Shape: SimpleField, Type: Choice, Choices: choices} }

// row makes a setting that Java's enum has in every version. Its methods say otherwise.
func row(treatment Treatment, name string, value Value, meaning string) Setting {
	return Setting{
		Name:      name,
		Value:     value,
		Treatment: treatment,
		Meaning:   meaning,
		Origin:    HelixEnum,
		Versions:  HelixVersions(),
	}
}

func honoured(name string, value Value, meaning string) Setting {
	return row(Honoured, name, value, meaning)
}

func noBearing(name string, value Value, meaning string) Setting {
	return row(NoBearing, name, value, meaning)
}

func needsJava(name string, value Value, meaning string) Setting {
	return row(NeedsJava, name, value, meaning)
}

func onlyWith(feature Feature, name string, value Value, meaning string) Setting {
	s := needsJava(name, value, meaning)
	s.OnlyWith = feature
	return s
}

func (s Setting) in(versions ...string) Setting {
	s.Versions = versions
	return s
}

func (s Setting) from(origin Origin) Setting {
	s.Origin = origin
	if origin == Pinot || origin == Strand {
		s.Versions = nil
	}
	return s
}

func (s Setting) unless(refusal func(Resource) string) Setting {
	s.refusal = refusal
	return s
}
