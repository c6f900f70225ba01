package rules

import (
	"slices"
	"strings"

	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/spelling"
)

// CustomPrefix goes before a name to say that the field is the application's own, however much it
// resembles a setting. The prefix is not stored.
const CustomPrefix = "custom:"

// The names of the rows that stand for many fields.
const (
	anyPartition      = "*"
	idealStateRules   = "IdealStateRule!*"
	transitionTimeout = "*-*" + timeoutSuffix

	timeoutSuffix = "_TIMEOUT"
)

// settingNamed returns the setting that a person means by a name, with its Name as that is stored.
// Letter case and blanks around the name do not count, nor does a hyphen for an underscore. Where
// two settings share the name, it returns the one with the given shape, or else the first.
func settingNamed(kind RecordKind, typed string, shape Shape) (Setting, bool) {
	name, marked := strings.CutPrefix(strings.TrimSpace(typed), CustomPrefix)
	if strings.HasPrefix(name, CustomPrefix) { // The second one is part of a custom field's name.
		return Setting{}, false
	}
	var found Setting
	settings := settingsOf(kind)
	for i := range settings {
		stored, matches := settings[i].storedName(name)
		// The prefix cannot make a custom field of the very name that Java reads.
		if !matches || (marked && stored != name) {
			continue
		}
		if found.Name == "" || settings[i].Shape == shape {
			found = settings[i]
			found.Name = stored
		}
	}
	return found, found.Name != ""
}

// storedName returns the spelling that Java reads of a name that means the setting.
func (s *Setting) storedName(name string) (string, bool) {
	switch {
	case s.Shape == InnerKey || s.Name == anyPartition:
		return "", false
	case s.Name == idealStateRules:
		return name, strings.HasPrefix(name, strings.TrimSuffix(idealStateRules, "*"))
	case s.Name == transitionTimeout:
		hop := name[:max(len(name)-len(timeoutSuffix), 0)]
		if strings.Count(hop, "-") != 1 || !strings.EqualFold(name[len(hop):], timeoutSuffix) {
			return "", false
		}
		return hop + timeoutSuffix, true
	default:
		return s.Name, sameWord(name, s.Name)
	}
}

// sameWord reports whether a typed word is one of Java's, in any case and with - for _.
func sameWord(typed, word string) bool {
	return len(typed) == len(word) && strings.EqualFold(strings.ReplaceAll(typed, "-", "_"), word)
}

// isByPartition reports whether a kind of record names its lists, or its maps, for partitions.
func isByPartition(kind RecordKind, shape Shape) bool {
	return slices.ContainsFunc(settingsOf(kind), func(s Setting) bool {
		return s.Name == anyPartition && s.Shape == shape
	})
}

// checkCustomName refuses a name that is no setting of this kind of record, but was probably meant for one.
func checkCustomName(kind RecordKind, name string) *SettingError {
	if strings.HasPrefix(name, CustomPrefix) {
		return nil
	}
	const escape = "(for a field of your own, write " + CustomPrefix + "%s)"
	for _, other := range RecordKinds() {
		// A single word, such as "domain", may well be an application's own in another record.
		s, isSetting := settingNamed(other, name, SimpleField)
		if isSetting && other != kind && s.Treatment != NoBearing && strings.Contains(s.Name, "_") {
			return refuse("it is a setting of the %s, and not of the %s "+escape, other, kind, name).
				suggest(counterparts[s.Name].in(kind))
		}
	}
	nearest, near := shortNames[kind][separators.Replace(strings.ToLower(name))]
	if !near {
		nearest, near = spelling.Nearest(name, plainNames(kind))
	}
	if near {
		return refuse("the %s has no such setting "+escape, kind, name).suggest(nearest)
	}
	return nil
}

// shortNames holds the settings that the command's flags and the manual call by another name, which
// is here in lower case and without [separators].
var shortNames = map[RecordKind]map[string]string{
	ClusterConfig: {
		"autojoin":        field.AutoJoin,
		"capacitykeys":    field.CapacityKeys,
		"defaultcapacity": field.DefaultCapacity,
		"defaultweight":   field.DefaultWeight,
		"delay":           field.DelayTime,
		"throttle":        field.Throttles,
		"throttles":       field.Throttles,
	},
	IdealState: {
		"delay":     field.RebalanceDelay,
		"grouptag":  field.GroupTag,
		"minactive": field.MinActiveReplicas,
		"timeout":   "FROM-TO" + timeoutSuffix,
		"warmup":    field.WarmUp,
	},
}

var separators = strings.NewReplacer("_", "", "-", "")

// A counterpart is the name of a setting in another kind of record.
type counterpart struct {
	kind RecordKind
	name string
}

// counterparts holds the settings that Helix names differently from one record to another.
var counterparts = map[string]counterpart{
	field.DelayTime:      {IdealState, field.RebalanceDelay},
	field.RebalanceDelay: {ClusterConfig, field.DelayTime},
}

func (c counterpart) in(kind RecordKind) string {
	if c.kind != kind {
		return ""
	}
	return c.name
}

// plainNames returns the names that a misspelling is compared with. Too many words lie within
// one letter of a name as short as "Dag".
func plainNames(kind RecordKind) []string {
	const shortest = 4
	var names []string
	for _, s := range settingsOf(kind) {
		if s.Shape != InnerKey && len(s.Name) >= shortest && !strings.Contains(s.Name, "*") {
			names = append(names, s.Name)
		}
	}
	return names
}
