// Package resourcespec reads and writes what Strand adds to an ideal state. It
// is all in simple fields, which Java Helix keeps and ignores. The package also has
// the rules of placement that the controller and the admin must agree on.
package resourcespec

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/strand/strand/helix"
)

// The simple fields of an ideal state that are Strand's.
const (
	RequiredField = "STRAND_REQUIRED_CAPABILITIES" // "NAME=REV,NAME=REV"
	WarmUpField   = "STRAND_WARM_UP"               // "true"
	VersionField  = "STRAND_FORMAT_VERSION"

	version = "1"
)

// A Spec is what a resource asks of Strand's controller.
type Spec struct {
	// Required holds, by capability name, the least revision that an instance
	// needs to be given a new replica.
	Required map[string]int
	// WarmUp asks that a replica warms up before a top state moves to it.
	WarmUp bool
}

// Parse reads a spec through field, which returns an ideal state's simple field
// or "". Its errors are [helix.ErrBadRecord].
func Parse(field func(name string) string) (Spec, error) {
	if v := strings.TrimSpace(field(VersionField)); v != "" && v != version {
		return Spec{}, fmt.Errorf("%w: %s is %q, and this build reads %s", helix.ErrBadRecord, VersionField, v, version)
	}
	required, err := ParseRequired(field(RequiredField))
	if err != nil {
		return Spec{}, fmt.Errorf("%w: %s: %w", helix.ErrBadRecord, RequiredField, err)
	}
	return Spec{Required: required, WarmUp: strings.EqualFold(strings.TrimSpace(field(WarmUpField)), "true")}, nil
}

// ParseRequired reads "NAME=REV,NAME=REV". It returns nil for an empty list.
func ParseRequired(text string) (map[string]int, error) {
	var required map[string]int
	for pair := range strings.SplitSeq(text, ",") {
		if pair = strings.TrimSpace(pair); pair == "" {
			continue
		}
		name, number, _ := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		revision, err := strconv.Atoi(strings.TrimSpace(number))
		if err != nil {
			return nil, fmt.Errorf("%w: %q is not NAME=REVISION", helix.ErrInvalid, pair)
		}
		if err := check(name, revision); err != nil {
			return nil, err
		}
		if required == nil {
			required = map[string]int{}
		}
		required[name] = max(required[name], revision)
	}
	return required, nil
}

func check(name string, revision int) error {
	if name == "" || strings.ContainsAny(name, ",=") || strings.ContainsFunc(name, unicode.IsSpace) {
		return fmt.Errorf("%w: capability name %q is empty or holds a comma, an equals sign or a space", helix.ErrInvalid, name)
	}
	if revision < 1 {
		return fmt.Errorf("%w: revision %d of capability %s is below 1", helix.ErrInvalid, revision, name)
	}
	return nil
}

// Write replaces the spec in an ideal state's record. The zero Spec leaves none
// of Strand's fields. On an error the record is unchanged.
func (s Spec) Write(r *helix.Record) error {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(s.Required)) {
		if err := check(name, s.Required[name]); err != nil {
			return err
		}
		pairs = append(pairs, name+"="+strconv.Itoa(s.Required[name]))
	}
	for _, field := range []string{RequiredField, WarmUpField, VersionField} {
		delete(r.Simple, field)
	}
	if len(pairs) > 0 {
		r.Simple[RequiredField], r.Simple[VersionField] = strings.Join(pairs, ","), version
	}
	if s.WarmUp {
		r.Simple[WarmUpField], r.Simple[VersionField] = "true", version
	}
	return nil
}
