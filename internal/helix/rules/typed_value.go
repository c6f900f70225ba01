package rules

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/strand/strand/internal/helix/roster"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/spelling"
)

// parse returns what Java reads for one value that a person typed. Both take a blank one for none.
func (s Setting) parse(typed string) (string, *SettingError) {
	text := strings.TrimSpace(typed)
	switch {
	case s.Type == Text && s.Treatment == NoBearing: // A note or a label, which is its writer's.
		return typed, nil
	case text == "" && s.Shape == SimpleField:
		return "", nil
	case s.Name == field.Throttles:
		return parseTypedThrottle(text)
	case s.Name == field.Topology:
		return parseLevels(text)
	case s.Name == field.RequiredCapabilities:
		if _, err := ParseRequired(text); err != nil {
			return "", refuse("%.80q is not NAME=REVISION,NAME=REVISION", text)
		}
		return text, nil
	}
	if i := slices.IndexFunc(s.Choices, func(choice string) bool { return sameWord(text, choice) }); i >= 0 {
		return s.Choices[i], nil
	}
	switch s.Type {
	case Flag:
		return parseTypedFlag(text)
	case Count:
		return s.parseCount(text)
	case Milliseconds:
		return s.parseMillis(text)
	case Instant:
		return parseInstant(text)
	case Port:
		return parsePort(text)
	case Choice:
		return "", noneOf(text, s.Choices)
	case ClassName:
		return s.parseClass(text)
	case JSON:
		if !jsontext.Value(text).IsValid() {
			return "", refuse("%.80q is not JSON", text)
		}
	case Weight:
		return parseTypedWeight(text)
	case Pairs:
		if _, err := roster.ParseDomain(text); err != nil && s.Shape == SimpleField {
			return "", refuse("%.80q is not KEY=VALUE,KEY=VALUE", text)
		}
	case Text:
	}
	return text, nil
}

// check says why Java would not read a stored value as it was meant.
func (s Setting) check(stored string) *SettingError {
	isAmount := s.Type == Weight || (s.Type == Count && s.Shape == MapField) // Java fails on a blank one.
	if stored == "" && !isAmount {
		return nil
	}
	meant, err := s.parse(stored)
	if err != nil || s.readsAs(stored, meant) {
		return err
	}
	return refuse("%.80q is not in the form that a controller reads", stored).suggest(meant)
}

// readsAs reports whether whoever reads the setting takes a stored text for the normal one.
func (s Setting) readsAs(stored, normal string) bool {
	if s.Origin == Strand {
		stored = strings.TrimSpace(stored)
	}
	switch {
	case s.Name == field.Throttles:
		_, err := parseThrottle(stored)
		return err == nil
	case s.Type == Weight:
		_, err := ParseWeight(stored)
		return err == nil
	case s.Type == Flag, s.Origin == Strand, normal == defaultStrategy:
		return strings.EqualFold(stored, normal)
	case s.Type == Count, s.Type == Milliseconds, s.Type == Instant, s.Type == Port:
		_, err := strconv.ParseInt(stored, 10, 64)
		return err == nil || stored == normal
	case s.Type == Choice, s.Type == ClassName:
		return stored == normal
	default:
		return true
	}
}

// readable returns a stored value as a person would write it, if that is parsed back to the same.
func (s Setting) readable(stored string) string {
	text := stored
	millis, err := strconv.ParseInt(stored, 10, 64)
	isTime := err == nil && millis > 0
	switch {
	case s.Name == field.Throttles:
		text = readableThrottle(stored)
	case s.Type == Milliseconds && isTime:
		text = readableSpan(millis)
	case s.Type == Instant && isTime:
		text = time.UnixMilli(millis).UTC().Format(time.RFC3339Nano)
	}
	if again, err := s.parse(text); err != nil || again != stored {
		return stored
	}
	return text
}

// Choose returns the one of some words that a person typed, in any letter case and with - for _.
// The error names the choices, and the nearest.
func Choose(typed string, choices []string) (string, error) {
	word, err := chooseWord(typed, choices)
	if err != nil {
		return "", errors.New(err.explanation())
	}
	return word, nil
}

func chooseWord(typed string, choices []string) (string, *SettingError) {
	text := strings.TrimSpace(typed)
	if i := slices.IndexFunc(choices, func(choice string) bool { return sameWord(text, choice) }); i >= 0 {
		return choices[i], nil
	}
	return "", noneOf(text, choices)
}

// noneOf refuses a word that is not among the choices.
func noneOf(text string, choices []string) *SettingError {
	named := slices.DeleteFunc(slices.Clone(choices), func(choice string) bool { return choice == "" })
	nearest, _ := spelling.Nearest(text, named)
	return refuse("%.80q is not one of %s", text, strings.Join(named, ", ")).suggest(nearest)
}

// ParseFlag reads true or false as people write them, in any case. It reports false for any other text.
func ParseFlag(text string) (value, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "t", "yes", "y", "on", "1":
		return true, true
	case "false", "f", "no", "n", "off", "0":
		return false, true
	default:
		return false, false
	}
}

func parseTypedFlag(text string) (string, *SettingError) {
	value, ok := ParseFlag(text)
	if !ok {
		return "", noneOf(text, []string{"true", "false"})
	}
	return strconv.FormatBool(value), nil
}

// parseLevels refuses a topology that is written like a DOMAIN, which could have none of its levels.
func parseLevels(text string) (string, *SettingError) {
	if !strings.ContainsAny(text, ",=") {
		return text, nil
	}
	var meant strings.Builder
	for _, pair := range splitAtCommas(text) {
		level, _, _ := strings.Cut(pair, "=")
		meant.WriteString("/" + strings.Trim(level, "/ "))
	}
	return "", refuse("%.80q is not /LEVEL/LEVEL", text).suggest(meant.String())
}

// parseCount keeps to Java's int, since Java takes a greater number for none.
func (s Setting) parseCount(text string) (string, *SettingError) {
	least, most := int64(Unset), int64(math.MaxInt32)
	if s.Shape == MapField { // There Java takes -1 for a number like any other.
		least = 0
	}
	if s.Name == field.RebalancePreference {
		most = mostPreference
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least || n > most {
		nearest, _ := spelling.Nearest(text, s.Choices)
		return "", refuse("%.80q is not a whole number of %s, from 0 to %d", text, s.Unit, most).
			suggest(nearest)
	}
	return strconv.FormatInt(n, 10), nil
}

func parsePort(text string) (string, *SettingError) {
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil || n == 0 {
		return "", refuse("%.80q is not a port, from 1 to %d", text, math.MaxUint16)
	}
	return strconv.FormatUint(n, 10), nil
}

func (s Setting) parseMillis(text string) (string, *SettingError) {
	millis, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		span, ok := ParseSpan(text)
		if !ok {
			return "", refuse("%.80q is not a length of time, such as 500ms, 30s, 10m, 1h30m or 2d", text)
		}
		millis = span.Milliseconds()
	}
	// Java reads a transition's timeout as an int, and every other time as a long.
	isTransitions := s.Name == field.Timeouts || (s.Origin == HelixString && strings.HasSuffix(s.Name, timeoutSuffix))
	switch {
	case millis < Unset:
		return "", refuse("%.80q is negative, and only -1 stands for none", text)
	case isTransitions && millis > math.MaxInt32:
		return "", refuse("%.80q is longer than Java can read, which is about 24d", text)
	default:
		return strconv.FormatInt(millis, 10), nil
	}
}

// parseInstant takes a time with no zone for UTC.
func parseInstant(text string) (string, *SettingError) {
	if millis, err := strconv.ParseInt(text, 10, 64); err == nil && millis >= Unset {
		return strconv.FormatInt(millis, 10), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if t, err := time.Parse(layout, strings.ToUpper(text)); err == nil && t.UnixMilli() >= 0 {
			return strconv.FormatInt(t.UnixMilli(), 10), nil
		}
	}
	return "", refuse("%.80q is not a time, such as 2026-01-31T09:00:00Z or milliseconds since 1970", text)
}

// defaultStrategy stands for Helix's own choice, in place of a strategy's class.
const defaultStrategy = "DEFAULT"

// helixClasses holds, by setting, the classes that Helix brings for it.
var helixClasses = map[string][]string{
	field.RebalancerClass: {
		helixRebalancers + "DelayedAutoRebalancer",
		helixRebalancers + "AutoRebalancer",
		helixRebalancers + "SemiAutoRebalancer",
		helixRebalancers + "CustomRebalancer",
		helixRebalancers + "MaintenanceRebalancer",
		helixRebalancers + "ConditionBasedRebalancer",
		helixRebalancers + "waged.ReadOnlyWagedRebalancer",
		wagedRebalancer,
	},
	field.RebalanceStrategy: append([]string{
		defaultStrategy,
		helixStrategies + "AutoRebalanceStrategy",
		helixStrategies + "GreedyRebalanceStrategy",
		helixStrategies + "StickyRebalanceStrategy",
	}, crushStrategies...),
}

var qualifiedClass = regexp.MustCompile(`^[\pL_$][\pL\pN_$]*(\.[\pL_$][\pL\pN_$]*)+$`)

// parseClass takes one of Helix's classes with or without its package, and any class of a user's.
func (s Setting) parseClass(text string) (string, *SettingError) {
	withoutPackage := func(class string) string { return class[strings.LastIndexByte(class, '.')+1:] }
	var known []string
	for _, class := range helixClasses[s.Name] {
		if strings.EqualFold(text, class) || strings.EqualFold(text, withoutPackage(class)) {
			return class, nil
		}
		known = append(known, withoutPackage(class))
	}
	nearest, near := spelling.Nearest(withoutPackage(text), known)
	switch {
	case !qualifiedClass.MatchString(text):
		return "", refuse("%.80q is not the name of a Java class, with its package", text).suggest(nearest)
	case near && strings.HasPrefix(text, helixRebalancers):
		return "", refuse("Helix has no class %.120q", text).suggest(nearest)
	default:
		return text, nil
	}
}
