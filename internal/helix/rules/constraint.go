package rules

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/strand/strand/helix"
)

// A Constraint is one of Helix's message constraints, which limit the messages of
// resources in any mode. It applies where all its patterns match, and counts apart for
// each set of values that they match.
type Constraint struct {
	Name     string
	Patterns map[Scope]*regexp.Regexp
	Limit    int
}

// constraintLimit is the one key of a constraint that is not a pattern.
const constraintLimit = "CONSTRAINT_VALUE"

// constraintScopes are the keys that Java knows. It reads a constraint as if it had no others.
var constraintScopes = []Scope{PerResource, PerPartition, PerInstance, PerTransition, PerMessageType, PerState}

// ParseConstraints reads the record MESSAGE_CONSTRAINT. The error names the constraints
// that were passed over, or are applied more widely than written; the result is usable even so.
func ParseConstraints(r *helix.Record) ([]Constraint, error) {
	var constraints []Constraint
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(r.Maps)) {
		constraint, err := parseConstraint(name, r.Maps[name])
		if err != nil {
			errs = append(errs, fmt.Errorf("%w: message constraint %q: %w", helix.ErrBadRecord, name, err))
		}
		if constraint != nil {
			constraints = append(constraints, *constraint)
		}
	}
	return constraints, errors.Join(errs...)
}

// parseConstraint returns nil for a constraint that limits nothing. It may return both
// a constraint and an error.
func parseConstraint(name string, stored map[string]string) (*Constraint, error) {
	attributes := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(stored)) {
		attributes[strings.ToUpper(key)] = stored[key]
	}
	if attributes[constraintLimit] == "ANY" {
		return nil, nil
	}
	limit, err := strconv.Atoi(strings.TrimSpace(attributes[constraintLimit]))
	if err != nil {
		return nil, errors.New(constraintLimit + " is not a number")
	}

	// Under Java a negative limit lets nothing through.
	c := &Constraint{Name: name, Patterns: map[Scope]*regexp.Regexp{}, Limit: max(limit, 0)}
	var widened error
	for _, scope := range constraintScopes {
		text, given := attributes[string(scope)]
		if !given {
			continue
		}
		pattern, err := compileSmall("^(?:" + text + ")$") // Java matches the whole value.
		if mayBeJavaSyntax(err) || errors.Is(err, errLargePattern) {
			// To hold back too much is safer than to let through what Java would not.
			pattern = anything
			widened = fmt.Errorf("its %s is taken to match everything: %w", scope, err)
		} else if err != nil {
			return nil, err
		}
		c.Patterns[scope] = pattern
	}
	if len(c.Patterns) == 0 {
		return nil, errors.New("it has no attribute that Helix knows")
	}
	return c, widened
}

var errLargePattern = errors.New("the pattern is too long, or repeats too much")

// The most bytes of a pattern, and the most steps in its program beside a few for each byte.
const (
	maxPatternText   = 32 << 10
	freePatternSteps = 600
)

// compileSmall compiles a pattern whose program is in proportion to its text. Go spells out each
// counted repeat, so a few kilobytes of those would take over a hundred megabytes.
func compileSmall(text string) (*regexp.Regexp, error) {
	if len(text) > maxPatternText {
		return nil, errLargePattern
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, err
	}
	if patternSteps(tree) > freePatternSteps+4*len(text) {
		return nil, errLargePattern
	}
	return regexp.Compile(text)
}

// patternSteps returns about how long a pattern's program is. The parser has bounded that, and its depth.
func patternSteps(tree *syntax.Regexp) int {
	steps := 1 + len(tree.Rune)/4
	for _, sub := range tree.Sub {
		steps += patternSteps(sub) * max(tree.Min, tree.Max, 1)
	}
	return steps
}

var anything = regexp.MustCompile("")

// mayBeJavaSyntax reports whether a pattern was refused for something that Java's have and
// Go's lack, such as a look-ahead, a back-reference or a possessive repeat.
func mayBeJavaSyntax(err error) bool {
	var refusal *syntax.Error
	return errors.As(err, &refusal) && slices.Contains([]syntax.ErrorCode{
		syntax.ErrInvalidPerlOp, syntax.ErrInvalidNamedCapture, syntax.ErrInvalidEscape,
		syntax.ErrInvalidCharRange, syntax.ErrInvalidRepeatOp, syntax.ErrInvalidRepeatSize,
	}, refusal.Code)
}
