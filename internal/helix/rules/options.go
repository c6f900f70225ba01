package rules

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

const optionsFormat = "1"

// Placement is the [field.Placement] of a leader whose placement is the planner's.
// By it others can tell whether a resource is as that leader will leave it. Raise it
// with any change to where the planner puts a replica or a state.
const Placement = "3"

// Options is what a resource asks of Strand's controller. It is all in simple
// fields of the ideal state, which Java Helix keeps and ignores.
type Options struct {
	// Required holds, by capability name, the least revision that an instance
	// needs to be given a new replica.
	Required map[string]int
	// WarmUp asks that a replica warms up before a top state moves to it.
	WarmUp bool
	// Storage, unless it is Undeclared, overrules what each instance declares.
	Storage Storage
}

// ParseOptions reads an ideal state's options. Its errors are [helix.ErrBadRecord].
func ParseOptions(ideal Fields) (Options, error) {
	format := strings.TrimSpace(ideal(field.OptionsFormat))
	if format != "" && format != optionsFormat {
		return Options{}, fmt.Errorf("%w: %s is %q, and this build reads %s",
			helix.ErrBadRecord, field.OptionsFormat, format, optionsFormat)
	}
	required, err := ParseRequired(ideal(field.RequiredCapabilities))
	if err != nil {
		return Options{}, fmt.Errorf("%w: %s: %w", helix.ErrBadRecord, field.RequiredCapabilities, err)
	}
	warmUp := flag(strings.TrimSpace(ideal(field.WarmUp)), false)
	storage, err := ParseStorage(ideal(field.Storage))
	if err != nil {
		return Options{}, fmt.Errorf("%w: %s: %w", helix.ErrBadRecord, field.Storage, err)
	}
	return Options{Required: required, WarmUp: warmUp, Storage: storage}, nil
}

// Capabilities tells what instances advertise. A capability.Reading is one.
type Capabilities interface {
	// Revision returns an instance's revision of a capability, or 0 if it is unknown.
	Revision(instance, capability string) int
}

// Capable reports whether an instance has all that is required.
func (o Options) Capable(instance string, advertised Capabilities) bool {
	for name, revision := range o.Required {
		if advertised.Revision(instance, name) < revision {
			return false
		}
	}
	return true
}

// ParseRequired reads "NAME=REV,NAME=REV". It returns nil for an empty list.
func ParseRequired(text string) (map[string]int, error) {
	var required map[string]int
	for pair := range strings.SplitSeq(text, ",") {
		pair = strings.TrimSpace(pair)
		if pair == "" {
			continue
		}
		name, number, _ := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		revision, err := strconv.Atoi(strings.TrimSpace(number))
		if err != nil {
			return nil, fmt.Errorf("%w: %q is not NAME=REVISION", helix.ErrInvalid, pair)
		}
		if err := checkRequired(name, revision); err != nil {
			return nil, err
		}
		if required == nil {
			required = map[string]int{}
		}
		required[name] = max(required[name], revision)
	}
	return required, nil
}

// checkRequired also refuses a name that the stored list could not hold.
func checkRequired(name string, revision int) error {
	if strings.ContainsAny(name, ",=") || strings.ContainsFunc(name, unicode.IsSpace) {
		return fmt.Errorf("%w: capability name %q holds a comma, an equals sign or a space", helix.ErrInvalid, name)
	}
	return CheckCapability(name, revision)
}

// Write replaces the options in an ideal state's record. The zero Options leave
// none of Strand's fields. On an error the record is unchanged.
func (o Options) Write(ideal *helix.Record) error {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(o.Required)) {
		if err := checkRequired(name, o.Required[name]); err != nil {
			return err
		}
		pairs = append(pairs, name+"="+strconv.Itoa(o.Required[name]))
	}
	delete(ideal.Simple, field.RequiredCapabilities)
	delete(ideal.Simple, field.WarmUp)
	delete(ideal.Simple, field.Storage)
	delete(ideal.Simple, field.OptionsFormat)
	if len(pairs) > 0 {
		ideal.Simple[field.RequiredCapabilities] = strings.Join(pairs, ",")
		ideal.Simple[field.OptionsFormat] = optionsFormat
	}
	if o.WarmUp {
		ideal.Simple[field.WarmUp] = "true"
		ideal.Simple[field.OptionsFormat] = optionsFormat
	}
	if o.Storage != Undeclared {
		ideal.Simple[field.Storage] = string(o.Storage)
		ideal.Simple[field.OptionsFormat] = optionsFormat
	}
	return nil
}
