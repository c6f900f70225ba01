package cli

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/strand/strand/cmd/strand/internal/console"
)

// mostRows is how many rows of a long list people are shown. JSON has them all.
const mostRows = 20

// count returns "1 instance" or "2 instances".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// listOr joins names for a message, or returns none.
func listOr(names []string, none string) string { return cmp.Or(strings.Join(names, ", "), none) }

// abridge lists the first few names. JSON has them all.
func abridge(names []string) string {
	const most = 8
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

var plainWord = regexp.MustCompile(`^\w[\w.:/@,-]*$`)

// shellWord quotes a name, so that a suggested command is safe to paste.
func shellWord(name string) string {
	if plainWord.MatchString(name) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func toneIf(condition bool, tone console.Tone) console.Tone {
	if condition {
		return tone
	}
	return console.Plain
}

func yesNo(condition bool) string {
	if condition {
		return "yes"
	}
	return "no"
}

func firstRows[T any](rows []T) []T { return rows[:min(len(rows), mostRows)] }

// printMore says how many rows firstRows left out.
func (a *app) printMore(rows int) {
	if rows > mostRows {
		a.out.Linef("... and %d more, which --json lists.", rows-mostRows)
	}
}
