package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// A value is a flag that is checked as it is parsed, so that a bad one is wrong usage.
type value struct {
	kind, initial string
	set           func(string) error
}

func (v *value) Type() string   { return v.kind }
func (v *value) String() string { return v.initial }

// Set leaves [helix.ErrInvalid] out of its error, since the flags' parser begins with the same words.
func (v *value) Set(text string) error {
	err := v.set(text)
	if errors.Is(err, helix.ErrInvalid) {
		return errors.New(strings.Replace(err.Error(), helix.ErrInvalid.Error()+": ", "", 1))
	}
	return err
}

// one is a flag that keeps its last value.
func one[T any](to *T, kind string, parse func(string) (T, error)) *value {
	return &value{kind: kind, set: func(text string) (err error) {
		*to, err = parse(strings.TrimSpace(text))
		return err
	}}
}

// repeated is a flag that keeps every value, commas and all.
func repeated[T any](to *[]T, kind string, parse func(string) (T, error)) *value {
	return &value{kind: kind, set: func(text string) error {
		item, err := parse(text)
		*to = append(*to, item)
		return err
	}}
}

// list is a repeated flag that also takes several values with commas between.
func list[T any](to *[]T, kind string, parse func(string) (T, error)) *value {
	return &value{kind: kind, set: func(text string) error {
		items, err := parseAll(splitList(text), parse)
		*to = append(*to, items...)
		return err
	}}
}

// names is a list of plain words.
func names(to *[]string, kind string) *value {
	return list(to, kind, verbatim)
}

// option is a repeated flag whose values are parsed, and then made into options.
func option[T, O any](to *[]O, kind string, parse func(string) (T, error), with func(T) O) *value {
	return repeated(to, kind, func(text string) (O, error) {
		parsed, err := parse(text)
		return with(parsed), err
	})
}

func verbatim(text string) (string, error) { return text, nil }

func parseCount(text string) (int, error) {
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
	if err != nil {
		return 0, errors.New("want a whole number from 0 up")
	}
	return int(n), nil
}

// positive is a duration above zero.
func positive(to *time.Duration, initial time.Duration) *value {
	*to = initial
	v := one(to, "DURATION", func(text string) (time.Duration, error) {
		d, err := time.ParseDuration(text)
		if err != nil || d <= 0 {
			return 0, errors.New("want a duration above zero, such as 500ms, 10s or 5m")
		}
		return d, nil
	})
	v.initial = initial.String()
	return v
}

// parseSize reads a number of bytes with its unit. As for a JVM, each unit is a power of 1024.
func parseSize(text string) (int64, error) {
	unit := strings.TrimLeft(text, "0123456789")
	n, err := strconv.ParseUint(strings.TrimSuffix(text, unit), 10, 31)
	for i, prefix := range []string{"K", "M", "G"} {
		spellings := []string{prefix, prefix + "B", prefix + "IB"}
		if err == nil && n > 0 && slices.Contains(spellings, strings.ToUpper(strings.TrimSpace(unit))) {
			return int64(n) << (10 * (i + 1)), nil
		}
	}
	return 0, errors.New("want a size above zero with its unit, such as 512KiB, 256MiB or 2GiB")
}

// choice adds a flag that takes one of a few words.
func choice[T ~string](cmd *cobra.Command, to *T, name, usage string, allowed ...T) {
	v := one(to, strings.ToUpper(name), oneOf(allowed...))
	v.initial = string(*to)
	cmd.Flags().Var(v, name, usage+": "+strings.Join(words(allowed), ", "))
	choices(cmd, name, words(allowed)...)
}

// oneOf parses one of a few words, in any case and with - for _.
func oneOf[T ~string](allowed ...T) func(string) (T, error) {
	return func(text string) (T, error) {
		word, err := rules.Choose(text, words(allowed))
		return T(word), err
	}
}

func parseBool(text string) (bool, error) {
	value, ok := rules.ParseFlag(text)
	if !ok {
		return false, errors.New("want true or false")
	}
	return value, nil
}

func parseSpan(text string) (time.Duration, error) {
	span, ok := rules.ParseSpan(text)
	if !ok {
		return 0, errors.New("want a length of time with its unit, such as 30s, 10m or 1h30m")
	}
	return span, nil
}

func words[T ~string](typed []T) []string {
	plain := make([]string, len(typed))
	for i, word := range typed {
		plain[i] = string(word)
	}
	return plain
}

// A pair is a NAME=VALUE.
type pair struct{ name, value string }

func parsePair(text string) (pair, error) {
	name, value, ok := strings.Cut(text, "=")
	name = strings.TrimSpace(name)
	if !ok || name == "" {
		return pair{}, fmt.Errorf("%q is not NAME=VALUE", text)
	}
	return pair{name: name, value: value}, nil
}

func parseAll[T any](texts []string, parse func(string) (T, error)) ([]T, error) {
	items := make([]T, len(texts))
	for i, text := range texts {
		item, err := parse(text)
		if err != nil {
			return nil, usageError{err}
		}
		items[i] = item
	}
	return items, nil
}

// splitList splits at commas, and drops spaces and empty items.
func splitList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if trimmed := strings.TrimSpace(item); trimmed != "" {
			items = append(items, trimmed)
		}
	}
	return items
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// takes accepts from least to most arguments, or any number from least if most is many.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		usage := cmd.Parent().CommandPath() + " " + cmd.Use
		if len(args) < least {
			return usagef("too few arguments for: %s", usage)
		}
		if most != many && len(args) > most {
			return usagef("unexpected argument %q for: %s", args[most], usage)
		}
		return nil
	}
}

const many = -1
