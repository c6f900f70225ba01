package rules

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

// parseField returns the stored form of a field that was typed for the setting. The entries that
// the record before has too are kept as they are.
func (s Setting) parseField(f typedField, before *helix.Record) (typedField, *SettingError) {
	var err *SettingError
	switch {
	case f.shape == SimpleField && s.Shape == ListField:
		f.list, err = splitItems(f.text)
	case f.shape == SimpleField && s.Shape == MapField:
		f.entries, err = splitEntries(f.text)
	case f.shape != s.Shape:
		err = s.wrongShape(f)
	}
	if err != nil {
		return typedField{}, err
	}
	stored := typedField{name: s.Name, shape: s.Shape}
	switch s.Shape {
	case ListField:
		stored.list, err = s.parseList(f.list, before.Lists[s.Name])
	case MapField:
		stored.entries, err = s.parseMap(f.entries, before.Maps[s.Name])
	default:
		stored.text, err = s.parse(f.text)
	}
	if err != nil {
		return typedField{}, err
	}
	return stored, s.checkAllRead(stored, before)
}

// checkAllRead refuses a list or a map of which Java would pass over an entry, unless it did so before.
func (s Setting) checkAllRead(f typedField, before *helix.Record) *SettingError {
	old := s.unreadEntries(before.Lists[s.Name], before.Maps[s.Name])
	for _, unread := range s.unreadEntries(f.list, f.entries) {
		if !slices.ContainsFunc(old, func(e *SettingError) bool { return e.Reason == unread.Reason }) {
			return unread
		}
	}
	return nil
}

// unreadEntries says which entries Java would pass over, however good their values.
func (s Setting) unreadEntries(list []string, entries map[string]string) []*SettingError {
	if s.Name == field.Throttles {
		return repeatedThrottles(list)
	}
	if len(s.Keys) == 0 {
		return nil
	}
	var unread []*SettingError
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if !slices.Contains(s.Keys, key) {
			unread = append(unread, noneOf(key, s.Keys))
		}
	}
	_, hasEvenness := entries[evenness]
	_, hasLessMovement := entries[lessMovement]
	if s.Name == field.RebalancePreference && hasEvenness != hasLessMovement {
		unread = append(unread, refuse("%s and %s are read only if both are given", evenness, lessMovement))
	}
	return unread
}

func (s Setting) wrongShape(f typedField) *SettingError {
	return refuse("it is a %s field here, and is read only as a %s field", f.shape, s.Shape)
}

func (s Setting) parseList(typed, kept []string) ([]string, *SettingError) {
	list := make([]string, len(typed))
	for i, item := range typed {
		if slices.Contains(kept, item) {
			list[i] = item
			continue
		}
		stored, err := s.parse(item)
		if err != nil {
			return nil, err
		}
		list[i] = stored
	}
	return list, nil
}

func (s Setting) parseMap(typed, kept map[string]string) (map[string]string, *SettingError) {
	entries := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(typed)) {
		value := typed[key]
		if old, found := kept[key]; !found || old != value {
			var err *SettingError
			if value, err = s.parse(value); err != nil {
				return nil, err.inEntry(key)
			}
			key = s.storedKey(key)
		}
		if _, twice := entries[key]; twice {
			return nil, refuse("the key %.80q is given twice", key)
		}
		entries[key] = value
	}
	return entries, nil
}

// storedKey returns the spelling that Java reads of a map's key, or the typed one if it has no other.
func (s Setting) storedKey(typed string) string {
	if s.Name == field.Timeouts {
		// Helix writes a transition as FROM-TO everywhere else, and no state has a hyphen.
		return strings.ReplaceAll(typed, "-", ".")
	}
	if i := slices.IndexFunc(s.Keys, func(key string) bool { return sameWord(typed, key) }); i >= 0 {
		return s.Keys[i]
	}
	return typed
}

// checkField says why Java would not read a stored field as the setting. It passes over the
// entries that the record before has too.
func (s Setting) checkField(f typedField, before *helix.Record) *SettingError {
	if f.shape != s.Shape {
		return s.wrongShape(f)
	}
	var values []string
	if f.shape == SimpleField {
		values = append(values, f.text)
	}
	for _, item := range f.list {
		if !slices.Contains(before.Lists[s.Name], item) {
			values = append(values, item)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(f.entries)) {
		if old, had := before.Maps[s.Name][key]; had && old == f.entries[key] {
			continue
		}
		if err := s.check(f.entries[key]); err != nil {
			return err.inEntry(key)
		}
	}
	for _, value := range values {
		if err := s.check(value); err != nil {
			return err
		}
	}
	return s.checkAllRead(f, before)
}

// splitItems reads a list that is typed on one line: "A,B", a JSON array, or JSON objects with
// commas between. It also takes the first in brackets, as the command shows a list.
func splitItems(text string) ([]string, *SettingError) {
	text = unwrap(text, "[", "]")
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, `"`) {
		return splitAtCommas(text), nil
	}
	var values []jsontext.Value
	if err := json.Unmarshal([]byte("["+text+"]"), &values); err != nil {
		return nil, refuse("%.80q is not a list in JSON", text)
	}
	items := make([]string, len(values))
	for i, value := range values {
		items[i] = textOf(value)
	}
	return items, nil
}

// splitEntries reads a map that is typed on one line: "KEY=A,KEY=B" or a JSON object. It also takes
// the first in braces, as the command shows a map.
func splitEntries(text string) (map[string]string, *SettingError) {
	text = unwrap(text, "{", "}")
	entries := map[string]string{}
	if strings.HasPrefix(text, `"`) {
		var values map[string]jsontext.Value
		if err := json.Unmarshal([]byte("{"+text+"}"), &values); err != nil {
			return nil, refuse("%.80q is not an object in JSON", "{"+text+"}")
		}
		for key, value := range values {
			entries[key] = textOf(value)
		}
		return entries, nil
	}
	for _, pair := range splitAtCommas(text) {
		key, value, isPair := strings.Cut(pair, "=")
		key = strings.TrimSpace(key)
		if !isPair || key == "" {
			return nil, refuse("%.80q is not KEY=VALUE", pair)
		}
		if _, twice := entries[key]; twice {
			return nil, refuse("the key %.80q is given twice", key)
		}
		entries[key] = strings.TrimSpace(value)
	}
	return entries, nil
}

// unwrap drops the blanks around a text, and one pair of brackets if it has both.
func unwrap(text, open, shut string) string {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, open) && strings.HasSuffix(text, shut) {
		return strings.TrimSpace(text[1 : len(text)-1])
	}
	return text
}

func splitAtCommas(text string) []string {
	items := []string{}
	for item := range strings.SplitSeq(text, ",") {
		if trimmed := strings.TrimSpace(item); trimmed != "" {
			items = append(items, trimmed)
		}
	}
	return items
}

// textOf returns what a JSON string says, and any other JSON value as it is written.
func textOf(value jsontext.Value) string {
	var text string
	if value.Kind() != '"' || json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
