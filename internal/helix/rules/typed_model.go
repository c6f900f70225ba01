package rules

import (
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

// NormalizeModel returns a state model's definition, as a person wrote it, in the form that Java
// reads: with no blanks around a name or a count, and with the counts R and N in upper case.
func NormalizeModel(typed *helix.Record) *helix.Record {
	definition := helix.NewRecord(strings.TrimSpace(typed.ID))
	for name, text := range typed.Simple {
		definition.Simple[name] = strings.TrimSpace(text)
	}
	for name, list := range typed.Lists {
		for _, item := range list {
			definition.Lists[name] = append(definition.Lists[name], strings.TrimSpace(item))
		}
	}
	for name, entries := range typed.Maps {
		for key, text := range entries {
			if strings.HasSuffix(name, field.MetaSuffix) && key == field.CountKey {
				text = strings.ToUpper(text)
			}
			definition.SetEntry(name, strings.TrimSpace(key), strings.TrimSpace(text))
		}
	}
	return definition
}
